#include <algorithm>
#include <utility>

#include <hindsight/core/memory.h>
#include <hindsight/engine/defaults.h>
#include <hindsight/engine/ranks/rank_sizes.h>
#include <hindsight/engine/sample_sizes.h>
#include <hindsight/engine/source_plan.h>

namespace hindsight {
namespace {

std::vector<const GraphSource*> separate_graphs(const GraphSource& source) {
  std::vector graphs{source.val_data.get(), source.test_data.get()};
  std::erase(graphs, nullptr);
  return graphs;
}

Workload with_graphs(Workload work, const GraphSource& source, const TrainOptions& options) {
  work.graph = size_of(source, options);
  work.training_nodes = std::ssize(source.splits.train);
  if (options.method == Method::kNeighbor)
    work.samples = estimated_samples(work.graph, options.sampling);
  for (const GraphSource* other : separate_graphs(source)) {
    work.scored.push_back(
        size_of(*other, options).scored_beside(work.graph, options.standardize_features));
  }
  return work;
}

TrainOptions with_parts_of(const std::optional<Cut>& cut, TrainOptions options) {
  if (cut) options.parts = cut->parts;
  return options;
}

std::shared_ptr<const Topology> topology_of(const StoredDataset& stored,
                                            const std::optional<GraphDivision>& division,
                                            bool on_disk) {
  if (on_disk) return stored.topology();
  return division ? division->load_own_edges(*stored.topology())
                  : std::make_shared<const Graph>(stored.graph());
}

}  // namespace

void renumber_split(std::vector<NodeId>& split, const std::vector<NodeId>& user_ids) {
  std::vector<bool> member(user_ids.size());
  for (const NodeId node : split) member[node] = true;
  split.clear();
  for (NodeId node = 0; node < std::ssize(user_ids); ++node) {
    if (member[user_ids[node]]) split.push_back(node);
  }
}

GraphSize size_of(const GraphSource& source, const TrainOptions& options) {
  const GraphSize size{.nodes = source.num_nodes,
                       .edges = source.listed_edges,
                       .weighted = source.weighted,
                       .feature_width = source.feature_width,
                       .feature_entries = source.feature_entries,
                       .feature_type = options.storage.feature_type.value_or(RowType::kFp32),
                       .label_bytes = label_bytes(source.labels, source.splits),
                       .attribute_width = source.attribute_width,
                       .id_width = source.id_features.width,
                       .fetched = static_cast<bool>(source.feature_lookup),
                       .standardized = options.standardize_features == true};
  return size.with_table(options.embedding.dim);
}

SourcePlan::SourcePlan(const GraphSource& source, Workload work, TrainOptions options,
                       const Resources& resources, const std::optional<Cut>& cut)
    : source_(&source),
      resources_(&resources),
      work_(with_graphs(std::move(work), source, options)),
      options_(with_parts(with_parts_of(cut, std::move(options)), work_, resources.memory)),
      preparation_(source,
                   cut.value_or(Cut{options_.parts, options_.partitioner, options_.partition_seed}),
                   options_, resources, source_bytes(source)) {
  options_.partitioner = preparation_.cut().method;
  options_.storage.disk.method = resources.disk->method();
}

Preparation::Needs SourcePlan::estimate() {
  work_.graph.edges = preparation_.edges();
  if (work_.samples) work_.samples = estimated_samples(work_.graph, options_.sampling);
  choice_ = estimated_choice(work_, options_, resources_->memory);
  Preparation::Needs needs = preparation_.needs();
  const TrainedBatches trained{
      std::max<int64_t>(source_->num_nodes / options_.parts, 1),
      most_whole_nodes(choice_.batches.largest.own * work_.ranks, work_.model.batch_statistics)};
  for (const GraphSource* other : separate_graphs(*source_)) {
    needs.add(Preparation(*other, scoring_cut(other->num_nodes, trained, options_), options_,
                          *resources_, source_bytes(*source_))
                  .needs());
  }
  return needs;
}

PlacedDataset SourcePlan::surveyed(const std::shared_ptr<const StoredDataset>& stored,
                                   bool topology_on_disk) const {
  const Clusters& clusters = stored->clusters();
  std::optional<GraphDivision> division;
  if (options_.ranks.several())
    division = GraphDivision::of(*stored->topology(), clusters, options_.ranks, options_.reporter);
  const auto topology = topology_of(*stored, division, topology_on_disk);
  return {.stored = stored,
          .topology = topology,
          .plan = division ? BatchPlan(*topology, clusters, {}, division->clusters)
                           : BatchPlan(*topology, clusters, {}),
          .stats = division ? division->stats : partition_stats(*topology, clusters),
          .division = division};
}

// Real samples need every node's edges, so the first rank draws them from the disk.
SampleSizes SourcePlan::sample_sizes(const PlacedDataset& placed,
                                     std::vector<NodeId> training) const {
  SampleSizes sizes;
  if (options_.ranks.first()) {
    sizes =
        measured_samples(placed.division ? placed.stored->topology() : placed.topology, work_.graph,
                         std::move(training), options_.sampling, resources_->memory);
  }
  return largest_on_any(options_.ranks, std::move(sizes), std::ssize(options_.sampling.fanout));
}

PlacedDataset SourcePlan::measure(const std::shared_ptr<const StoredDataset>& stored) {
  release_free_heap();
  work_.graph.edges = stored->facts().edges;
  // The survey reads the edges twice, so they come in now if they are sure to fit.
  const bool surveyed_on_disk =
      work_.graph.topology_bytes() / work_.ranks > resources_->memory / 16;
  PlacedDataset placed = surveyed(stored, surveyed_on_disk);
  if (preparation_.cut().whole_graphs > 0 && placed.stats.cut_edges == 0) options_.batch_size = 1;

  std::vector<NodeId> training = source_->splits.train;
  if (!training.empty()) renumber_split(training, stored->user_ids());
  CutSizes cut = largest_on_any(options_.ranks, measured_cut(placed.plan, placed.stats, training));
  {
    Workload work = work_;  // A copy, so that the sampler's memory goes with it.
    if (work.samples) work.samples = sample_sizes(placed, std::move(training));
    choice_ = choose_placement(work, options_, resources_->memory, [&](int64_t) { return cut; });
  }
  measured_ = true;
  Placement& placement = choice_.placement;
  resources_->require_memory(choice_.footprint.total().ram_bytes);
  if (placement.topology_on_disk != surveyed_on_disk) {
    placed.topology = topology_of(*stored, placed.division, placement.topology_on_disk);
  }
  placed.plan = placed.plan.with({placement.batch_size, placement.batching, options_.seed});
  if (placement.rows_on_disk()) {
    placed.stores = std::make_shared<const DiskStores>(
        resources_->disk, placed.plan,
        CacheOptions{disk_cache_policy(options_), placement.cached_rows});
    placement.file_rows = options_.ranks.max_of(placed.stores->file_rows());
    choice_.footprint = footprint(work_, options_, cut, choice_.batches, placement);
  }
  placed.placement = placement;
  if (placement.seeds > 0 || work_.graph.fetched)
    placed.sampled_cache = {sampled_cache_policy(options_), placement.cached_rows};
  require_disk(disk_needs(choice_.footprint, 0, options_, *resources_));
  return placed;
}

void SourcePlan::require_room(const Preparation::Needs& preparing) const {
  // Without its cache, which only takes what is left over.
  const Footprint& run = choice_.footprint;
  resources_->require_memory(
      std::max(preparing.least_memory, run.total().ram_bytes - run.cache_bytes));
  const auto needs_of = [&](const Footprint& footprint) {
    std::vector<DiskNeed> needs =
        disk_needs(footprint, preparing.scratch_bytes, options_, *resources_);
    needs.push_back({preparation_.folder(), preparing.dataset_bytes});
    return needs;
  };
  // Outboxes may prove far smaller than estimated, so only what no cut could fit is refused now.
  Placement best_case = choice_.placement;
  best_case.file_rows =
      (work_.graph.nodes / work_.ranks) - (work_.ranks > 1 ? 0 : best_case.cached_rows);
  require_disk(
      needs_of(footprint(work_, options_, estimated_cut(work_.graph, options_.parts, work_.ranks),
                         choice_.batches, best_case)),
      needs_of(run));
}

PlacedDataset SourcePlan::place() {
  if (options_.ranks.any(!preparation_.done())) {
    preparation_.remove_leftovers();
    require_room(estimate());
  }
  return measure(preparation_.open());
}

PlacedDataset SourcePlan::place_beside(const GraphSource& other,
                                       const PlacedDataset& trained) const {
  const Cut cut = scoring_cut(
      other.num_nodes, TrainedBatches::of(trained.plan, work_.model.batch_statistics), options_);
  const int64_t held = std::max<int64_t>(resident_bytes() - resources_->program_bytes, 0);
  PlacedDataset placed = surveyed(Preparation(other, cut, options_, *resources_, held).open(),
                                  trained.placement.topology_on_disk);
  placed.placement = trained.placement;
  placed.placement.cached_remote_rows = 0;
  if (placed.stats.cut_edges == 0) placed.placement.batch_size = 1;
  placed.plan = placed.plan.with({placed.placement.batch_size, Batching::kInOrder});
  if (placed.placement.features_on_disk) {
    placed.stores =
        std::make_shared<const DiskStores>(resources_->disk, placed.plan, CacheOptions());
  }
  return placed;
}

// The same clusters as the dataset will have, without the features and without a trace.
std::shared_ptr<const StoredDataset> SourcePlan::cut_edges_alone() const {
  const GraphSource edges{.name = source_->name,
                          .num_nodes = source_->num_nodes,
                          .edges = source_->edges,
                          .listed_edges = source_->listed_edges,
                          .weighted = source_->weighted,
                          .attribute_width = source_->attribute_width,
                          .directed = source_->directed,
                          .features = [](const auto&) {}};
  return Preparation(edges, preparation_.cut(), options_, *resources_, source_bytes(*source_))
      .open();
}

RunPlan SourcePlan::forecast(Forecast kind) {
  const bool prepared = !options_.ranks.any(!preparation_.done());
  RunPlan plan{.memory = resources_->memory,
               .estimated = !prepared && kind == Forecast::kEstimated};
  const Preparation::Needs preparing =
      prepared ? Preparation::Needs{.dataset_bytes = preparation_.needs().dataset_bytes}
               : estimate();
  try {
    if (!prepared) require_room(preparing);
    if (!plan.estimated) measure(prepared ? preparation_.open() : cut_edges_alone());
  } catch (const TooSmall& refusal) {
    plan.refusal = refusal.what();
    plan.estimated = plan.estimated || !measured_;
  }
  plan.options = options();
  plan.training = choice_.footprint.items;
  plan.preparation = {"preparation", 0, preparing.memory, preparing.scratch_bytes};
  plan.dataset = {.name = "dataset", .disk_bytes = preparing.dataset_bytes};
  const PlanItem run = choice_.footprint.total();
  plan.peak = {"peak", run.device_bytes, std::max(run.ram_bytes, preparing.memory),
               preparing.dataset_bytes + std::max(run.disk_bytes, preparing.scratch_bytes)};
  return plan;
}

}  // namespace hindsight
