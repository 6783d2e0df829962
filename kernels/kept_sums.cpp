#include <c10/core/InferenceMode.h>

#include <hindsight/kernels/kept_sums.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {
namespace {

std::pair<int64_t, int64_t> versions_of(const Embeddings& x) {
  return {x.own_rows().form().changes(), x.halo_rows().form().changes()};
}

}  // namespace

at::Tensor KeptSums::rows(const Rows::Ids& nodes, Reduce reduce, bool weighted) {
  if (!kind_) {
    const c10::InferenceMode for_training_too(false);
    sums_ = compute_({.reduce = reduce, .weighted = weighted});
    kind_ = {reduce, weighted};
  }
  if (kind_ != std::pair(reduce, weighted)) return {};
  return Rows::in_place(sums_, nodes).tensor();
}

FeatureSums::FeatureSums(std::shared_ptr<KeptSums> kept, Rows::Ids nodes, const Embeddings& x,
                         Subgraph graph)
    : kept_(std::move(kept)),
      nodes_(std::move(nodes)),
      graph_(std::move(graph)),
      versions_(versions_of(x)) {}

const FeatureSums* FeatureSums::of(const Embeddings& x, const Subgraph& graph) {
  const FeatureSums* sums = x.feature_sums();
  if (sums == nullptr || &graph.blocks() != &sums->graph_.blocks()) return nullptr;
  return versions_of(x) == sums->versions_ ? sums : nullptr;
}

}  // namespace hindsight
