
#include <hindsight/core/error.h>
#include <hindsight/engine/probes/model_inputs.h>
#include <hindsight/engine/probes/step_probe.h>

namespace hindsight {

void require_same_inputs(ScalableGNN& model, std::string_view name, const Schema& found,
                         const Schema& trained) {
  const auto require = [&](std::string_view what, int64_t has, int64_t needs) {
    if (has == needs) return;
    throw InputError("{} has {} {}, but the model was trained on {}", name, has, what, needs);
  };
  require("features", found.feature_width, trained.feature_width);
  require("id features", found.id_width, trained.id_width);
  if (model.edge_rules().attributes)
    require("edge attributes", found.attribute_width, trained.attribute_width);
  if (found.weighted == trained.weighted || found.edges == 0 || !reads_edge_weights(model, found))
    return;
  if (trained.weighted) {
    throw InputError(
        "{} has no edge weights, but the model was trained with them; name their column with "
        "--weight-column, or give them as edge_weight",
        name);
  }
  throw InputError(
      "{} has edge weights, but the model was trained without them; pass --weight-column none, "
      "or leave out edge_weight",
      name);
}

}  // namespace hindsight
