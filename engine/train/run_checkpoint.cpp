#include <span>
#include <utility>

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/train/run_checkpoint.h>
#include <hindsight/engine/embeddings/vocabulary.h>

namespace hindsight {

TrainedGraph describe_trained_graph(const TrainingData& data) {
  const ClusteredGraph& graph = *data.loader.graph();
  uint64_t hash = 0;
  for (const std::string& text : data.checksums)
    hash = XXH3_64bits_withSeed(text.data(), text.size(), hash);
  std::vector settings{static_cast<int32_t>(data.loader.plan().options().batch_size),
                       static_cast<int32_t>(data.options.history.type)};
  if (data.options.method == Method::kNeighbor)
    settings.push_back(static_cast<int32_t>(data.options.batch_size));
  // Gradient histories are laid out by the batching.
  if (data.options.history.gradients == true)
    settings.push_back(redraws_groups(data.loader.options().batching) ? -1 : -2);
  for (const auto* values :
       {&std::as_const(settings), &graph.clusters.offsets, &graph.user_ids, &graph.labels.values,
        &graph.splits.train, &graph.splits.val, &graph.splits.test}) {
    hash = XXH3_64bits_withSeed(values->data(), std::span(*values).size_bytes(), hash);
  }
  if (graph.table) {
    const ByteSink add = [&](std::span<const std::byte> bytes) {
      hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
    };
    graph.table->vocabulary().save(add);
    add(std::as_bytes(std::span(graph.table_rows)));
  }
  return {.nodes = graph.num_nodes(),
          .feature_width = graph.features->width(),
          .column_names = data.column_names,
          .classes = graph.labels.num_classes,
          .multi_label = graph.labels.multi_label,
          .label_names = graph.labels.names,
          .batches = data.batches,
          .checksum = data.checksums.empty() ? "" : data.checksums.front(),
          .fingerprint = fmt::format("{:016x}", hash),
          .attribute_width = graph.topology->attribute_width(),
          .table = graph.table ? graph.table->shape() : EmbeddingShape(),
          .feature_scale = data.inputs.scale,
          .weighted = graph.topology->weighted()};
}

}  // namespace hindsight
