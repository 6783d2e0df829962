#include <map>
#include <string>
#include <utility>

#include <hindsight/engine/prepare/dataset_import.h>
#include <hindsight/engine/prepare/preparation.h>
#include <hindsight/io/files/atomic_file.h>

namespace hindsight {
namespace {

// Returns the main graph's merged edges.
EdgeId store_with_separate_graphs(const GraphSource& source, const Preparation& main,
                                  const std::filesystem::path& folder, const TrainOptions& options,
                                  const Resources& resources) {
  // A run cuts the separate graphs to suit its own batches, so here they stay in one piece.
  std::map<std::string, Preparation> separate;
  const auto add = [&](const std::string& name, const std::shared_ptr<const GraphSource>& other) {
    if (other) separate.try_emplace(name, *other, Cut(), options, resources, source_bytes(source));
  };
  add("val", source.val_data);
  add("test", source.test_data);
  Preparation::Needs all = main.needs();
  for (const auto& [name, part] : separate) all.add(part.needs());
  resources.require_memory(all.least_memory);
  remove_abandoned_drafts(std::filesystem::absolute(folder / "").parent_path().parent_path());
  require_disk(
      {{folder, all.dataset_bytes}, {resources.disk->scratch_folder(), all.scratch_bytes}});
  EdgeId merged = 0;
  write_folder_atomically(folder, [&](const std::filesystem::path& draft) {
    merged = main.write(draft);
    for (const auto& entry : separate) {
      write_folder_atomically(draft / entry.first, [&](const std::filesystem::path& inner) {
        entry.second.write(inner);
      });
    }
  });
  return merged;
}

}  // namespace

ImportResult import_dataset(const GraphSource& source, const std::filesystem::path& folder,
                            TrainOptions options) {
  validate(options);
  if (source.feature_lookup && !folder.empty())
    throw InputError("{} fetches its features, but an import must stream them", source.name);
  const Resources resources(options.storage, source_bytes(source), options.reporter);
  options = with_stored_defaults(std::move(options), source, resources);
  // Cutting takes longer than all the rest, and a run knows better how many parts it needs.
  const bool cuts =
      folder.empty() || options.partitioner != Partitioner::kAuto || options.partition_seed != 0;
  if (options.parts == 0 && cuts) options.parts = default_parts(source.num_nodes);
  const Cut cut{options.parts, options.partitioner, options.partition_seed};
  const Preparation preparation(source, cut, options, resources, source_bytes(source));
  std::shared_ptr<const StoredDataset> stored;
  EdgeId merged = 0;
  if (folder.empty()) {
    if (!preparation.done()) {
      preparation.remove_leftovers();
      const Preparation::Needs needs = preparation.needs();
      resources.require_memory(needs.least_memory);
      require_disk({{preparation.folder(), needs.dataset_bytes},
                    {resources.disk->scratch_folder(), needs.scratch_bytes}});
    }
    stored = preparation.store();
  } else {
    merged = store_with_separate_graphs(source, preparation, folder, options, resources);
    stored = std::make_shared<const StoredDataset>(folder, resources.disk);
  }
  return {stored->facts(), partition_stats(*stored->topology(), stored->clusters()), merged};
}

}  // namespace hindsight
