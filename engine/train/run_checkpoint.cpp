#include <span>
#include <utility>

#include <fmt/format.h>

#include <hindsight/engine/train/run_checkpoint.h>
#include <hindsight/runtime/rank_group.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/embeddings/vocabulary.h>
#include <hindsight/engine/plan/cuts.h>
#include <hindsight/engine/ranks/agreement.h>

namespace hindsight {

std::string RunCheckpoint::fingerprint_with(std::span<const std::string> checksums) const {
  const ClusteredGraph& graph = run_->graph();
  const HistoryOptions& history = run_->options().history;
  uint64_t hash = 0;
  for (const std::string& text : checksums)
    hash = XXH3_64bits_withSeed(text.data(), text.size(), hash);

  std::vector settings{static_cast<int32_t>(run_->loader.grouping().options().batch_size),
                       static_cast<int32_t>(history.type)};
  std::ranges::copy(method_->fixed_settings(), std::back_inserter(settings));
  // Gradient histories are laid out by the batching.
  if (history.gradients == true)
    settings.push_back(redraws_groups(run_->placement.batching) ? -1 : -2);
  for (const auto* values :
       {&std::as_const(settings), &graph.clusters.offsets, &graph.user_ids, &graph.labels.values,
        &graph.splits.train, &graph.splits.val, &graph.splits.test}) {
    hash = XXH3_64bits_withSeed(values->data(), std::span(*values).size_bytes(), hash);
  }
  if (wiring_of(graph).vectors) {
    const ByteSink add = [&](std::span<const std::byte> bytes) {
      hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
    };
    wiring_of(graph).vectors->vocabulary().save(add);
    add(std::as_bytes(std::span(wiring_of(graph).vector_rows)));
  }
  return fmt::format("{:016x}", hash);
}

const std::string& RunCheckpoint::fingerprint() {
  if (fingerprint_.empty()) fingerprint_ = fingerprint_with(run_->checksums);
  return fingerprint_;
}

std::optional<OpenCheckpoint> RunCheckpoint::resume(TrainingState& state) {
  const TrainOptions& options = run_->options();
  std::optional<OpenCheckpoint> found;
  if (options.resume && std::filesystem::exists(options.checkpoint))
    found = open_checkpoint(options.checkpoint, run_->resources.disk);
  require_same_checkpoint(options.ranks, found ? &found->contents : nullptr);
  if (!found) return found;

  // Release 0.1 took no checksum of a Dataset.
  const TrainedGraph& trained = found->contents.graph;
  if (trained.fingerprint != (trained.checksum.empty() ? fingerprint_with({}) : fingerprint())) {
    throw InputError(
        "{} was trained on other data, or with another split, partition, batch size or history "
        "type; resume it with its own, or start a new run",
        options.checkpoint.string());
  }
  state.restore(*found);
  options.reporter.notice(fmt::format("resuming after epoch {}", state.epochs_done()));
  return found;
}

void RunCheckpoint::save(const TrainingState& state, bool evaluated) {
  const TrainOptions& options = run_->options();
  Checkpoint checkpoint = state.checkpoint(run_->trained);
  checkpoint.graph.fingerprint = fingerprint();
  for (const auto& [cut, graph] : run_->cuts)
    keep_cut(checkpoint, cut, graph->clusters, graph->user_ids);
  PartWriter embedding;
  if (state.embedding() != nullptr)
    embedding = [&](const ByteSink& out) { state.embedding()->save(out); };
  const PartWriter method = method_->save(checkpoint, evaluated);

  if (options.ranks.first()) {
    write_checkpoint(options.checkpoint, run_->resources.disk, checkpoint, method, embedding);
  } else {  // In the file's order, they send their rows to the first.
    for (const PartWriter& part : {embedding, method}) {
      if (part) part([](std::span<const std::byte>) {});
    }
  }
  options.ranks.together().barrier();
}

}  // namespace hindsight
