#include <algorithm>
#include <utility>

#include <hindsight/core/memory.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/plan/degree_bound.h>
#include <hindsight/engine/ranks/rank_sizes.h>
#include <hindsight/engine/methods/sample_sizes.h>
#include <hindsight/engine/prepare/planner.h>

namespace hindsight {
namespace {

std::vector<const GraphSource*> separate_graphs(const GraphSource& source) {
  std::vector graphs{source.val_data.get(), source.test_data.get()};
  std::erase(graphs, nullptr);
  return graphs;
}

Workload with_graphs(Workload work, const GraphSource& source, const TrainOptions& options) {
  work.graph = size_of(source, options);
  // A training graph stays sparse, but one that is predicted may get a dense one's scale.
  work.graph.standardized = !work.trains && options.standardize_features == true;
  work.training_nodes = std::ssize(source.splits.train);
  // They stay while the dataset is loaded, and a prediction writes them at its end.
  if (source.node_names) work.program_bytes += source.node_names->held_bytes();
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

// Otherwise inference is exact, and any cut gives the same predictions.
bool batches_show(const Workload& work, const TrainOptions& options) {
  return work.model.batch_statistics || options.history.type != RowType::kFp32;
}

// It gives the same clusters as `source`, without the features and without a trace.
GraphSource edges_alone(const GraphSource& source) {
  return {.name = source.name,
          .num_nodes = source.num_nodes,
          .edges = source.edges,
          .listed_edges = source.listed_edges,
          .weighted = source.weighted,
          .attribute_width = source.attribute_width,
          .directed = source.directed,
          .features = [](const auto&) {}};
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

Schema size_of(const GraphSource& source, const TrainOptions& options) {
  const Schema size{.nodes = source.num_nodes,
                       .edges = source.listed_edges,
                       .weighted = source.weighted,
                       .feature_width = source.feature_width,
                       .feature_entries = source.feature_entries,
                       .feature_type = options.storage.feature_type.value_or(RowType::kFp32),
                       .label_bytes = label_bytes(source.labels, source.splits),
                       .attribute_width = source.attribute_width,
                       .id_width = source.id_features.width,
                       .fetched = static_cast<bool>(source.feature_lookup)};
  return size.with_table(options.embedding.dim);
}

SourcePlan::SourcePlan(const GraphSource& source, Workload work, TrainOptions options,
                       const Resources& resources, const std::optional<Cut>& cut)
    : source_(&source),
      val_source_(source.val_data.get()),
      resources_(&resources),
      parts_open_(!cut && options.parts == 0),
      partitioner_open_(work.trains ? options.partitioner == Partitioner::kAuto
                                    : !batches_show(work, options)),
      work_(with_graphs(std::move(work), source, options)),
      options_(with_parts(with_parts_of(cut, std::move(options)), work_, resources.memory)),
      preparation_(source, cut.value_or(training_cut(options_)), options_, resources,
                   source_bytes(source)) {
  options_.partitioner = preparation_.cut().method;
  options_.storage.disk.method = resources.disk->method();
}

int64_t SourcePlan::estimate() {
  measured_ = false;
  work_.graph.edges = preparation_.edges();
  if (work_.samples) work_.samples = estimated_samples(work_.graph, options_.sampling);
  choice_ = estimated_choice(work_, options_, resources_->memory);
  preparing_ = preparation_.needs();
  const TrainedBatches trained{
      std::max<int64_t>(source_->num_nodes / options_.parts, 1),
      most_whole_nodes(choice_.batches.largest.own * work_.ranks, work_.model.batch_statistics)};
  for (const GraphSource* other : separate_graphs(*source_)) {
    preparing_.add(Preparation(*other, scoring_cut(other->num_nodes, trained, options_), options_,
                               *resources_, source_bytes(*source_))
                       .needs());
  }
  return std::max(preparing_.least_memory, chosen_bytes());
}

// Without the cache, which only takes what is left over; and no less than planning has taken.
int64_t SourcePlan::chosen_bytes() const {
  const int64_t probes = work_.model.probe_bytes ? work_.model.probe_bytes() : 0;
  return std::max(choice_.footprint.total().ram_bytes - choice_.footprint.cache_bytes,
                  resources_->held_bytes + options_.ranks.max_of(probes));
}

void SourcePlan::require_memory(int64_t bytes, int64_t likely) const {
  if (resources_->fits(bytes)) return;
  resources_->require_memory(bytes + std::min(work_.output_growth_bytes, bytes / 15), likely);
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
          .plan = division ? ClusterBatches(*topology, clusters, {}, division->clusters)
                           : ClusterBatches(*topology, clusters, {}),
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
                         std::move(training), options_.sampling, resources_->allowance);
  }
  return largest_on_any(options_.ranks, std::move(sizes), std::ssize(options_.sampling.fanout));
}

SourcePlan::Survey SourcePlan::survey(const std::shared_ptr<const StoredDataset>& stored) {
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
  return {std::move(placed), std::move(cut), surveyed_on_disk};
}

PlacedDataset SourcePlan::placed_as_chosen(Survey found) {
  PlacedDataset placed = std::move(found.placed);
  Placement& placement = choice_.placement;
  if (placement.topology_on_disk != found.edges_on_disk) {
    placed.topology = topology_of(*placed.stored, placed.division, placement.topology_on_disk);
  }
  placed.plan = placed.plan.with({placement.batch_size, placement.batching, options_.seed});
  if (placement.rows_on_disk()) {
    placed.stores = std::make_shared<const DiskStores>(
        resources_->disk, placed.plan,
        CacheOptions{disk_cache_policy(options_), placement.cached_rows});
    placement.file_rows = options_.ranks.max_of(placed.stores->file_rows());
    choice_.footprint = footprint(work_, options_, found.cut, choice_.batches, placement);
  }
  placed.placement = placement;
  if (placement.seeds > 0 || work_.graph.fetched)
    placed.sampled_cache = {sampled_cache_policy(options_), placement.cached_rows};
  require_disk(disk_needs(choice_.footprint, 0, options_, *resources_));
  return placed;
}

void SourcePlan::require_disk_to_prepare() const {
  const auto needs_of = [&](const Footprint& footprint) {
    std::vector<DiskNeed> needs =
        disk_needs(footprint, preparing_.scratch_bytes, options_, *resources_);
    needs.push_back({preparation_.folder(), preparing_.dataset_bytes});
    return needs;
  };
  // Outboxes may prove far smaller than estimated, so only what no cut could fit is refused now.
  Placement best_case = choice_.placement;
  best_case.file_rows =
      (work_.graph.nodes / work_.ranks) - (work_.ranks > 1 ? 0 : best_case.cached_rows);
  require_disk(
      needs_of(footprint(work_, options_, estimated_cut(work_.graph, options_.parts, work_.ranks),
                         choice_.batches, best_case)),
      needs_of(choice_.footprint));
}

// A survey holds ids and lists of halo nodes. No usual cut makes those smaller than this.
bool SourcePlan::can_survey_now() const {
  const int64_t lists = work_.graph.edges + (16 * work_.graph.nodes);
  return prepared() &&
         resources_->held_bytes - resources_->absent_bytes + lists <= resources_->allowance;
}

bool SourcePlan::turn_to_last_resort() {
  Cut cut = preparation_.cut();
  if (parts_open_) cut.parts = finest_parts(source_->num_nodes);
  if (partitioner_open_ && cut.parts > 1) cut.method = Partitioner::kPropagation;
  if (cut.record() == preparation_.cut().record()) return false;
  options_.parts = cut.parts;
  options_.partitioner = cut.method;
  preparation_ = Preparation(*source_, cut, options_, *resources_, source_bytes(*source_));
  return true;
}

// Only the cut tells what a run needs. Where that cannot be made within the allowance, or would
// take minutes for a budget that looks hopeless, the refusal allows for the worst one.
void SourcePlan::require_memory_for_cut(bool may_cut) {
  constexpr EdgeId kQuickToCut = 50'000'000;
  const int64_t estimated = estimate();
  const Schema& graph = work_.graph;
  if (!may_cut && resources_->fits(estimated)) return;

  Resources lenient = *resources_;
  lenient.memory = lenient.allowance + lenient.absent_bytes;
  const GraphSource edges = edges_alone(*source_);
  TrainOptions quiet = options_;
  quiet.reporter = quiet.reporter.progress_only();
  const Preparation trial(edges, preparation_.cut(), quiet, lenient, source_bytes(*source_));
  const int64_t halo_lists = (8 * graph.edges) + (32 * graph.nodes);
  const int64_t to_cut = options_.ranks.max_of(
      std::max(trial.needs().least_memory, resources_->held_bytes + halo_lists));
  const int64_t least = std::max(to_cut, preparing_.least_memory);
  if (may_cut && to_cut <= lenient.memory &&
      (graph.edges <= kQuickToCut || resources_->fits(estimated))) {
    survey(trial.open());
    require_memory(std::max(least, chosen_bytes()));
    return;
  }
  const auto most_edges = most_edges_of(*source_, graph.edges, options_.reporter);
  const Choice worst = choose_placement(work_, options_, 0, [&](int64_t parts) {
    return worst_cut(graph, parts, work_.ranks, most_edges);
  });
  const int64_t likely = std::max({least, estimated, chosen_bytes()});
  require_memory(std::max(likely, worst.footprint.total().ram_bytes), likely);
}

std::optional<SourcePlan::Survey> SourcePlan::fit(const OpenCut& open) {
  const auto survey_if_wanted = [&]() -> std::optional<Survey> {
    if (prepared()) return survey(preparation_.open());
    require_disk_to_prepare();
    return open ? std::optional(survey(open())) : std::nullopt;
  };
  if (can_survey_now() || resources_->fits(estimate())) {
    std::optional<Survey> found = survey_if_wanted();
    if (resources_->fits(chosen_bytes())) return found;
  }
  const bool cuts_anew = turn_to_last_resort();
  if (measured_ && !cuts_anew) require_memory(chosen_bytes());
  if (!can_survey_now()) require_memory_for_cut(open != nullptr);
  std::optional<Survey> found = survey_if_wanted();
  require_memory(chosen_bytes());
  return found;
}

PlacedDataset SourcePlan::place() {
  if (!prepared()) preparation_.remove_leftovers();
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): given a way to cut, it surveys or throws
  return placed_as_chosen(*fit([&] { return preparation_.open(); }));
}

PlacedDataset SourcePlan::place_beside(const GraphSource& other,
                                       const PlacedDataset& trained) const {
  const Cut cut =
      separate_cut(&other == val_source_ ? "val" : "test", other.num_nodes,
                   TrainedBatches::of(trained.plan, work_.model.batch_statistics), options_);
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

RunPlan SourcePlan::forecast(Forecast kind) {
  RunPlan plan{.memory = resources_->memory};
  const OpenCut cut_without_a_trace = [&] {
    const GraphSource edges = edges_alone(*source_);
    return Preparation(edges, preparation_.cut(), options_, *resources_, source_bytes(*source_))
        .open();
  };
  try {
    if (auto found = fit(kind == Forecast::kMeasured ? cut_without_a_trace : nullptr))
      placed_as_chosen(*std::move(found));
  } catch (const TooSmall& refusal) {
    plan.refusal = refusal.what();
  }
  plan.estimated = !measured_;
  const Preparation::Needs preparing =
      prepared() ? Preparation::Needs{.dataset_bytes = preparation_.needs().dataset_bytes}
                 : preparing_;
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
