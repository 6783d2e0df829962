#include <hindsight/models/appnp.h>
#include <hindsight/models/gat.h>
#include <hindsight/models/gcn.h>
#include <hindsight/models/gcn2.h>
#include <hindsight/models/gin.h>
#include <hindsight/models/pna.h>
#include <hindsight/models/ready_models.h>
#include <hindsight/models/sage_jk.h>

namespace hindsight {

const ModelRegistry& ready_models() {
  static const ModelRegistry models = ModelRegistry()
                                          .add<Sage>("sage")
                                          .add<Gcn>("gcn")
                                          .add<Gin>("gin")
                                          .add<Gat>("gat")
                                          .add<Appnp>("appnp")
                                          .add<Gcn2>("gcn2")
                                          .add<Pna>("pna")
                                          .add<SageJk>("sage-jk");
  return models;
}

}  // namespace hindsight
