#include <algorithm>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/embeddings/vocabulary.h>
#include <hindsight/history/stores.h>

namespace hindsight {
namespace {

int64_t bytes_of_one_copy(const EmbeddingShape& shape) { return 4 * shape.rows * shape.dim; }

int64_t moments_in(const Workload& work, const TrainOptions& options) {
  return work.trains ? optimizer_moments(options) : 0;
}

}  // namespace

int64_t optimizer_moments(const TrainOptions& options) {
  if (options.optimizer == Optimizer::kAdam) return 2;
  return options.momentum > 0 ? 1 : 0;
}

Place embedding_place_in_memory(const Workload& work, const TrainOptions& options) {
  if (!work.free_device_bytes || work.embedding.rows == 0) return Place::kRam;
  const Place asked = options.embedding.place;
  const int64_t bytes =
      bytes_of_one_copy(work.embedding) * (1 + moments_in(work, options)) / work.ranks;
  const int64_t free = *work.free_device_bytes;
  if (asked == Place::kDevice && bytes > free) {
    throw InputError(
        "the learned vectors need {}, but the device has {} free; set embedding-store to ram",
        readable_bytes(bytes), readable_bytes(free));
  }
  if (asked != Place::kAuto) return asked;
  // Histories may take half, and batches need the rest.
  return bytes <= free / 4 ? Place::kDevice : Place::kRam;
}

EmbeddingNeeds embedding_needs(const Sizing& run) {
  const auto& [work, options, cut, batches, placement] = run;
  EmbeddingNeeds needs{.item = {.name = "learned vectors"}};
  const EmbeddingShape& shape = work.embedding;
  if (shape.rows == 0) return needs;
  const int64_t moments = moments_in(work, options);
  const int64_t copy = run.held(bytes_of_one_copy(shape));
  const int64_t live = copy * (1 + moments);
  const int64_t best = work.trains && options.eval_every > 0 ? copy : 0;
  const int64_t vocabulary = Vocabulary::held_bytes(shape, work.embedding_name_bytes);
  needs.saved_bytes = vocabulary + (bytes_of_one_copy(shape) * ((live + best) / copy));

  PlanItem& item = needs.item;
  const bool on_device = placement.embedding_place == Place::kDevice;
  item.ram_bytes = vocabulary + std::min(live, 2 * kEmbeddingBufferBytes);
  if (work.free_device_bytes && !on_device)
    item.ram_bytes += kEmbeddingBuffers * kEmbeddingBufferBytes;
  if (!placement.embedding_on_disk()) {
    (on_device ? item.device_bytes : item.ram_bytes) += live;
    item.ram_bytes += best;
    return needs;
  }
  item.disk_bytes = live + best;
  item.ram_bytes += BlockFile::index_bytes(item.disk_bytes);
  const CacheOptions cache{.rows = placement.cached_embedding_rows};
  needs.cache_bytes = cache_bytes(cache, shape.rows, 4 * shape.dim);
  if (moments > 0) needs.cache_bytes += cache_bytes(cache, shape.rows, 4 * shape.dim * moments);
  return needs;
}

StepBytes embedding_step_bytes(const Sizing& run, int64_t nodes) {
  const Workload& work = run.work;
  if (work.embedding.rows == 0) return {};
  const Schema& graph = work.graph;
  const int64_t touched =
      4 * work.embedding.dim * std::min(work.embedding.rows, nodes * graph.node_ids());
  const int64_t learned = 4 * nodes * graph.learned_width;
  // Sparse features are made dense, and then joined.
  const int64_t joined = graph.feature_width == 0 ? 0 : learned + (8 * nodes * graph.feature_width);
  // The rows, and a copy with one of zeros.
  const int64_t input = (2 * touched) + learned + joined;
  // The gradients of the vectors and of the rows, the moments, and the update.
  return {.training = input + learned + (touched * (3 + optimizer_moments(run.options))),
          .inference = input};
}

}  // namespace hindsight
