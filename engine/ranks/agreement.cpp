#include <set>

#include <hindsight/core/error.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

std::string sizes_of(const GraphSource* source) {
  if (source == nullptr) return "none";
  return fmt::format("{} nodes, {} edges, {} features, {} ids, {} classes and {} training nodes",
                     source->num_nodes, source->listed_edges, source->feature_width,
                     source->id_features.width, source->labels.num_classes,
                     source->splits.train.size());
}

}  // namespace

void require_same(const Ranks& ranks, std::string_view what, std::string_view description) {
  if (ranks.together().agree(description)) return;
  throw InputError("the ranks' {} differ, but all must be the same; rank {} has {}", what,
                   ranks.rank(), description);
}

void require_same_work(const TrainOptions& options, const GraphSource& source) {
  const Ranks& ranks = options.ranks;
  if (!ranks.several()) return;
  const std::set<std::string> machines_own{"memory", "threads", "io", "scratch"};
  const Recipe recipe{.train = options};
  for (const RecipeKey& key : run_keys()) {
    if (machines_own.contains(key.name)) continue;
    require_same(ranks, "settings", fmt::format("{} = {}", key.name, key.get(recipe)));
  }
  require_same(ranks, "settings", options.checkpoint.empty() ? "no checkpoint" : "a checkpoint");
  require_same(ranks, "devices", options.accelerator ? "a GPU" : "no GPU");
  require_same(ranks, "graphs", sizes_of(&source));
  require_same(ranks, "validation graphs", sizes_of(source.val_data.get()));
  require_same(ranks, "test graphs", sizes_of(source.test_data.get()));
}

void require_same_checkpoint(const Ranks& ranks, const Checkpoint* found) {
  const double loss = found != nullptr && !found->epochs.empty() ? found->epochs.back().loss : 0;
  if (ranks.together().agree(found != nullptr ? fmt::format("{} {}", found->epochs.size(), loss)
                                              : ""))
    return;
  throw InputError(
      "the ranks do not see the same checkpoint; keep the run on a file system that all of them "
      "share");
}

}  // namespace hindsight
