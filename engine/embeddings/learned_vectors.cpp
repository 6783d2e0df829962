#include <algorithm>

#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/engine/embeddings/learned_vectors.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/engine/ranks/saved_rows.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>

namespace hindsight {
namespace {

constexpr double kInitialDeviation = 0.1;

at::Tensor places_on_device(const Rows::Ids& places, const std::shared_ptr<Uploader>& uploader) {
  const at::Tensor on_host = device::tensor_of(places);
  return uploader ? device::uploaded(on_host, uploader) : on_host;
}

at::Tensor after_features(const Rows& features, const at::Tensor& vectors) {
  return features.width() == 0 ? vectors : at::cat({features.peek(), vectors}, 1);
}

}  // namespace

LearnedVectors::LearnedVectors(Vocabulary vocabulary, std::shared_ptr<const Shard> shard,
                               int64_t dim, EmbeddingHome home)
    : vocabulary_(std::move(vocabulary)),
      shard_(std::move(shard)),
      home_(std::move(home)),
      rows_(home_.make(shard_->own_rows(), dim)) {}

EmbeddingShape LearnedVectors::shape() const {
  return {.rows = vocabulary_.size(), .dim = rows_.width(), .id_width = vocabulary_.id_width()};
}

void LearnedVectors::initialize(uint64_t seed, const Reporter& reporter) {
  std::vector<NodeId> entries = vocabulary_.entries_by_row();
  for (NodeId row = 0; row < shard_->rows(); ++row) {
    if (shard_->owns(row)) entries[shard_->place_of(row)] = entries[row];
  }
  const RandomKey key = RandomKey(seed).with("embedding table");
  const int64_t dim = rows_.width();
  for_each_row_range(rows_.size(), dim, "drawing learned vectors", reporter, [&](NodeRange range) {
    const at::Tensor values = at::empty({range.size(), dim}, at::kFloat);
    auto* first = values.data_ptr<float>();
    parallel_for(range.size(), 64, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        Random random(key.with(vocabulary_.text_of(entries[range.begin + row])));
        std::generate_n(first + (row * dim), dim,
                        [&] { return static_cast<float>(kInitialDeviation * random.normal()); });
      }
    });
    rows_.write(ids_in(range), values);
  });
}

// at::embedding sums a row's gradients in a fixed order on every device, as index_select does not.
at::Tensor LearnedVectors::look_up(LearnedRows& learned) {
  const int64_t count = std::ssize(*learned.ids);
  learned.values = pull_rows(*shard_, *learned.ids, [&](auto places) {
                     return rows_.pull(places);
                   }).requires_grad_(at::GradMode::is_enabled());
  learned.version = rows_.version();
  const at::Tensor places = places_on_device(learned.places, home_.uploader());
  if (std::ranges::find(*learned.places, count) == learned.places->end()) {
    return at::embedding(learned.values, places).view({-1, shape().columns()});
  }
  const at::Tensor padded = at::cat({learned.values, learned.values.new_zeros({1, shape().dim})});
  return at::embedding(padded, places, /*padding_idx=*/count).view({-1, shape().columns()});
}

void LearnedVectors::complete(Batch& batch) {
  const at::Device device = batch.graph.device();
  const auto& uploader = home_.uploader();
  if (device != device::tensor_device(uploader ? &uploader->accelerator() : nullptr)) {
    throw InputError(
        "the batch is on {}, but its learned vectors are not; give both one accelerator",
        device.str());
  }
  const std::vector<at::Tensor> parts =
      look_up(batch.transit->learned)
          .split_with_sizes({batch.graph.num_own(), batch.graph.num_halo()});
  batch.x = {after_features(batch.x.own_rows(), parts[0]),
             after_features(batch.x.halo_rows(), parts[1])};
}

void LearnedVectors::hand_to_owners(Batch& batch) {
  if (!shard_->divided()) return;
  const at::Tensor gradient = batch.transit->learned.values.grad();
  const auto route =
      shard_->route(gradient.defined() ? *batch.transit->learned.ids : std::span<const NodeId>());
  SharedSum sum(route, gradient.defined() ? gradient : at::empty({0, shape().dim}, at::kFloat));
  batch.transit->learned = {.ids = {route, &route->places},
                            .values = rows_.pull(route->places).requires_grad_(),
                            .version = rows_.version()};
  const at::Tensor total = at::zeros(batch.transit->learned.values.sizes(), at::kFloat);
  sum.add_to(matrix_of(total));
  batch.transit->learned.values.mutable_grad() = total.to(batch.graph.device());
}

}  // namespace hindsight
