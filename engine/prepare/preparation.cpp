#include <algorithm>
#include <utility>

#include <hindsight/core/budget.h>
#include <hindsight/engine/plan/cuts.h>
#include <hindsight/engine/prepare/preparation.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/partition/footprint.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

TrainOptions with_stored_defaults(TrainOptions options, const GraphSource& source,
                                  const Resources& resources) {
  if (!source.stored.empty()) {
    const DatasetFacts facts = StoredDataset(source.stored, resources.disk).facts();
    if (options.parts == 0 && !facts.cut.method.empty()) options.parts = facts.cut.parts;
    if (!options.storage.feature_type) options.storage.feature_type = facts.feature_type;
    if (options.parts == facts.cut.parts) {
      if (options.partition_seed == 0) options.partition_seed = facts.cut.seed;
      if (options.partitioner == Partitioner::kAuto)
        options.partitioner = recorded_method(facts.cut);
    }
  }
  if (!options.storage.feature_type) options.storage.feature_type = RowType::kFp32;
  return options;
}

Preparation::Preparation(const GraphSource& source, const Cut& cut, const TrainOptions& options,
                         const Resources& resources, int64_t held_bytes)
    : source_(&source),
      options_(&options),
      resources_(&resources),
      cut_(cut),
      base_bytes_(resources.program_bytes + held_bytes),
      keep_(options.cache_partition) {
  const int64_t spare = resources.memory - base_bytes_ - Resources::kSlack;
  // Counting the edges takes a pass over them, which is spared where the count cannot matter.
  Cut with_fewest = cut;
  choose_method(with_fewest, source.num_nodes, source.listed_edges, spare);
  choose_method(cut_, source.num_nodes, 2 * source.listed_edges, spare);
  if (with_fewest.method != cut_.method) {
    cut_ = cut;
    choose_method(cut_, source.num_nodes, edges_both_ways(), spare);
  }
  import_ = {.order =
                 [cut = cut_, &options](const UnorderedGraph& graph) {
                   Partition partition = apply_cut(cut, graph, options);
                   return NodeOrder{std::move(partition.clusters), std::move(partition.old_id)};
                 },
             .cut = cut_.record(),
             .feature_type = options.storage.feature_type.value_or(RowType::kFp32),
             .memory = std::max<int64_t>(spare, 0),
             .disk = resources.disk,
             .reporter = options.reporter};
  if (cut.parts == 0) {
    import_.order = nullptr;
    import_.cut = {};
  }
  // Longer runs barely speed a sort up, so it does not take all that a large machine has.
  const int64_t least = import_needs(source, 2 * source.listed_edges, import_).least_memory;
  import_.memory = std::min(import_.memory, std::max(512 * kMiB, 4 * least));
  if (!source.stored.empty()) {
    const DatasetFacts facts = StoredDataset(source.stored, resources.disk).facts();
    is_source_ = facts.cut == import_.cut && facts.feature_type == import_.feature_type;
    edges_ = facts.edges;
  }
  if (const auto kept = kept_cut(cut_, source.num_nodes, options.storage.disk)) insist_on(*kept);
}

// Unless the usual copy has these clusters, they get one under a name that no new run looks for.
void Preparation::insist_on(const Partition& kept) {
  try {
    if (done()) {
      const StoredDataset usual(is_source_ ? source_->stored : entry().folder(), resources_->disk);
      if (usual.clusters().offsets == kept.clusters.offsets && usual.user_ids() == kept.old_id)
        return;
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a damaged copy is of no use
  }
  is_source_ = false;
  for (const std::span<const NodeId> ids :
       {std::span(kept.clusters.offsets), std::span(kept.old_id)})
    import_.order_name += hash_text({reinterpret_cast<const char*>(ids.data()), ids.size_bytes()});
}

EdgeId Preparation::edges() const {
  if (!edges_) edges_ = count_stored_edges(*source_);
  return *edges_;
}

void Preparation::Needs::add(const Needs& next) {
  least_memory = std::max(least_memory, next.least_memory);
  memory = std::max(memory, next.memory);
  dataset_bytes += next.dataset_bytes;
  scratch_bytes = std::max(scratch_bytes, next.scratch_bytes);
}

Preparation::Needs Preparation::needs() const {
  const ImportNeeds import = import_needs(*source_, edges(), import_);
  const int64_t cutting =
      partition_bytes(cut_.method, source_->num_nodes, edges_both_ways(), cut_.parts);
  return {.least_memory = base_bytes_ + std::max(import.least_memory + Resources::kSlack, cutting),
          .memory = base_bytes_ + std::max(import.memory, cutting),
          .dataset_bytes = import.dataset_bytes,
          .scratch_bytes = import.scratch_bytes};
}

// The edges are there up to four times over while they are made undirected and renumbered.
Preparation::Needs Preparation::needs_in_ram() const {
  constexpr int64_t kPiecesBytes = 4 * kMiB;
  Schema graph = schema_of(*source_, *options_);
  graph.edges = edges();
  const int64_t cutting = partition_bytes(cut_.method, graph.nodes, edges_both_ways(), cut_.parts);
  const int64_t features = graph.fetched || takes_spare_rows(*source_, graph.feature_type)
                               ? 0
                               : (graph.feature_bytes() * (graph.feature_entries ? 5 : 4) / 4) +
                                     source_->pass_bytes +
                                     ((32 + MomentsTally::kBytesPerColumn) * graph.feature_width);
  // Ranks then copy their own rows.
  const int64_t shares = resources_->ranks.several() ? graph.feature_bytes() : 0;
  const int64_t bytes = base_bytes_ + kPiecesBytes + (24 * graph.nodes) +
                        std::max((4 * graph.topology_bytes()) + cutting,
                                 (2 * graph.topology_bytes()) + features + shares);
  return {.least_memory = bytes, .memory = bytes};
}

bool Preparation::suits_ram(const Placement& placement) const {
  const Ranks& ranks = resources_->ranks;
  const bool read_from_disk = placement.topology_on_disk ||
                              (placement.features_on_disk && source_->imported_feature_width() > 0);
  const bool shared = ranks.several() && keep_ && !entry().folder().empty();
  return !ranks.together().any(done() || read_from_disk || shared ||
                               !resources_->fits(needs_in_ram().memory + Resources::kSlack));
}

OrderedDataset Preparation::open(bool in_ram) const {
  return in_ram ? OrderedDataset(*source_, cut_, *options_) : OrderedDataset(store());
}

std::filesystem::path Preparation::folder() const {
  const std::filesystem::path kept = entry().folder();
  return keep_ && !kept.empty() ? kept.parent_path() : resources_->disk->scratch_folder();
}

std::shared_ptr<const StoredDataset> Preparation::store() const {
  const auto open_now = [&] {
    if (is_source_) return std::make_shared<const StoredDataset>(source_->stored, resources_->disk);
    return entry().open_or_make(keep_);
  };
  const Ranks& ranks = resources_->ranks;
  std::shared_ptr<const StoredDataset> stored;
  if (ranks.first() || !keep_ || entry().folder().empty()) stored = open_now();
  ranks.together().barrier();
  if (!stored) stored = open_now();
  require_same(ranks, "datasets", fmt::format("the checksum {}", stored->facts().checksum));
  return stored;
}

EdgeId Preparation::write(const std::filesystem::path& folder) const {
  return write_dataset(*source_, folder, import_);
}

}  // namespace hindsight
