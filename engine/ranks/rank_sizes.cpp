#include <utility>

#include <hindsight/engine/ranks/rank_sizes.h>

namespace hindsight {
namespace {

template <typename Step>
Step largest_step(const Ranks& ranks, Step step) {
  return [ranks, step = std::move(step)](const auto& shape) {
    StepBytes bytes = step(shape);
    ranks.max_each({&bytes.training, &bytes.inference});
    return bytes;
  };
}

}  // namespace

ModelSize largest_on_any(const Ranks& ranks, ModelSize model) {
  model.step = largest_step(ranks, std::move(model.step));
  model.sampled_step = largest_step(ranks, std::move(model.sampled_step));
  return model;
}

CutSizes largest_on_any(const Ranks& ranks, CutSizes cut) {
  cut.batches = [ranks, own = std::move(cut.batches)](int64_t batch_size, Batching batching) {
    BatchSizes sizes = own(batch_size, batching);
    BatchShape& most = sizes.largest;
    ranks.max_each({&most.own, &most.halo, &most.edges, &sizes.all_halos, &sizes.largest_transfer});
    return sizes;
  };
  return cut;
}

SampleSizes largest_on_any(const Ranks& ranks, SampleSizes sizes, int64_t layers) {
  return [ranks, sizes = std::move(sizes), layers](int64_t seeds) {
    std::vector<BatchShape> shapes = sizes ? sizes(seeds) : std::vector<BatchShape>(layers);
    for (BatchShape& shape : shapes) ranks.max_each({&shape.own, &shape.halo, &shape.edges});
    return shapes;
  };
}

}  // namespace hindsight
