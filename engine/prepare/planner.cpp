#include <algorithm>
#include <utility>

#include <hindsight/core/memory.h>
#include <hindsight/core/reorder.h>
#include <hindsight/engine/plan/method_needs.h>
#include <hindsight/engine/prepare/planner.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

namespace {

Workload with_graphs(Workload work, const GraphSource& source, const TrainOptions& options) {
  // A training graph stays sparse, but one that is predicted may get a dense one's scale.
  work.graph.standardized = !work.trains && options.standardize_features == true;
  work.batches_open = options.parts == 0 && options.batch_size == 0 && !batches_show(work, options);
  work.training_nodes = std::ssize(source.splits.train);
  // They stay while the dataset is loaded, and a prediction writes them at its end.
  if (source.node_names) work.program_bytes += source.node_names->held_bytes();
  work.samples = work.method->sample_sizes(work, options, nullptr);
  for (const GraphSource* other : separate_graphs(source))
    work.scored.push_back(
        schema_of(*other, options).scored_beside(work.graph, options.standardize_features));
  return work;
}

TrainOptions with_parts_of(const std::optional<Cut>& cut, TrainOptions options) {
  if (cut) options.parts = cut->parts;
  return options;
}

// It gives the same clusters as `source`. It has no origin, so the cache keeps no dataset of it.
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

bool batches_show(const Workload& work, const TrainOptions& options) {
  return work.model.batch_statistics || options.history.type != RowType::kFp32;
}

Planner::Planner(const GraphSource& source, Workload work, TrainOptions options,
                 const Resources& resources, const std::optional<Cut>& cut)
    : source_(&source),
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

int64_t Planner::estimate() {
  measured_.reset();
  work_.graph.edges = preparation_.edges();
  work_.samples = work_.method->sample_sizes(work_, options_, nullptr);
  choice_ = estimated_choice(work_, options_, resources_->memory);
  count_preparation();
  return std::max(preparing_.least_memory, chosen_bytes());
}

Preparation::Needs Planner::preparation_needs(bool in_ram) const {
  Preparation::Needs needs = in_ram ? preparation_.needs_in_ram() : preparation_.needs();
  const TrainedBatches trained{
      std::max<int64_t>(source_->num_nodes / options_.parts, 1),
      most_whole_nodes(choice_.batches.largest.own * work_.ranks, work_.model.batch_statistics)};
  // A training graph in RAM stays there while the others are prepared.
  const int64_t held = in_ram ? work_.graph.topology_bytes() + work_.graph.feature_bytes() : 0;
  for (const GraphSource* other : separate_graphs(*source_)) {
    const Preparation beside(*other, scoring_cut(other->num_nodes, trained, options_), options_,
                             *resources_, source_bytes(*source_) + held);
    needs.add(beside.suits_ram(choice_.placement) ? beside.needs_in_ram() : beside.needs());
  }
  return needs;
}

void Planner::count_preparation() {
  in_ram_ = preparation_.suits_ram(choice_.placement) &&
            !options_.ranks.together().any(!resources_->fits(preparation_needs(true).least_memory));
  preparing_ = preparation_needs(in_ram_);
}

// The run's RAM without the row cache, which takes what is left over; or planning's, if more.
int64_t Planner::chosen_bytes() const {
  const int64_t probes = work_.model.probe_bytes ? work_.model.probe_bytes() : 0;
  return std::max(choice_.footprint.total().ram_bytes - choice_.footprint.cache_bytes,
                  resources_->held_bytes + options_.ranks.together().max_of(probes));
}

void Planner::require_memory(int64_t bytes, int64_t likely) const {
  if (resources_->fits(bytes)) return;
  resources_->require_memory(bytes + std::min(work_.output_growth_bytes, bytes / 15), likely);
}

PlacedGraph Planner::survey(OrderedDataset dataset) {
  release_free_heap();
  work_.graph.edges = dataset.num_edges();
  // The survey reads the edges twice, so they come in now if they are sure to fit.
  const bool on_disk = dataset.stored() != nullptr &&
                       work_.graph.topology_bytes() / work_.ranks > resources_->memory / 16;
  PlacedGraph placed(std::move(dataset), on_disk, options_);
  if (preparation_.cut().whole_graphs > 0 && placed.stats.cut_edges == 0) options_.batch_size = 1;

  SurveyedEdges edges{placed.division ? placed.dataset.edges() : placed.topology,
                      source_->splits.train, resources_->allowance};
  if (!edges.training.empty()) edges.training = renumbered(edges.training, placed.dataset.order());
  CutSizes cut =
      largest_on_any(options_.ranks, measured_cut(placed.batches, placed.stats, edges.training));
  Workload work = work_;  // A copy, so that the memory of measuring goes with it.
  work.samples = work.method->sample_sizes(work, options_, &edges);
  choice_ = choose_placement(work, options_, resources_->memory, [&](int64_t) { return cut; });
  measured_ = cut;
  return placed;
}

void Planner::settle(PlacedGraph& placed) {
  placed.settle(choice_.placement, options_, resources_->disk);
  if (placed.stores && measured_) {
    choice_.placement.file_rows = options_.ranks.together().max_of(placed.stores->file_rows());
    choice_.footprint =
        footprint({work_, options_, *measured_, choice_.batches, choice_.placement});
  }
  require_disk(disk_needs(choice_.footprint, 0, options_, *resources_));
}

void Planner::require_disk_to_prepare() const {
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
      needs_of(footprint({work_, options_, estimated_cut(work_.graph, options_.parts, work_.ranks),
                          choice_.batches, best_case})),
      needs_of(choice_.footprint));
}

// A survey holds ids and lists of halo nodes. No usual cut makes those smaller than this.
bool Planner::can_survey_now() const {
  const int64_t lists = work_.graph.edges + (16 * work_.graph.nodes);
  return prepared() &&
         resources_->held_bytes - resources_->absent_bytes + lists <= resources_->allowance;
}

bool Planner::turn_to_last_resort() {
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
void Planner::require_memory_for_cut(bool may_cut) {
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
  const int64_t to_cut = options_.ranks.together().max_of(
      std::max(trial.needs().least_memory, resources_->held_bytes + halo_lists));
  const int64_t least = std::max(to_cut, preparing_.least_memory);
  if (may_cut && to_cut <= lenient.memory &&
      (graph.edges <= kQuickToCut || resources_->fits(estimated))) {
    survey(trial.open(/*in_ram=*/false));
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

std::optional<PlacedGraph> Planner::survey_if_wanted(Cutting cutting) {
  if (prepared()) return survey(preparation_.open(/*in_ram=*/false));
  count_preparation();
  require_disk_to_prepare();
  if (cutting == Cutting::kNever) return std::nullopt;
  if (in_ram_) {
    PlacedGraph placed = survey(preparation_.open(/*in_ram=*/true));
    // The real halos may drive to disk what the estimate had in RAM.
    count_preparation();
    if (in_ram_ || !resources_->fits(chosen_bytes())) return placed;
    require_disk_to_prepare();
  }
  if (cutting == Cutting::kForRun) return survey(preparation_.open(/*in_ram=*/false));
  const GraphSource edges = edges_alone(*source_);
  return survey(
      Preparation(edges, preparation_.cut(), options_, *resources_, source_bytes(*source_))
          .open(/*in_ram=*/false));
}

std::optional<PlacedGraph> Planner::fit(Cutting cutting) {
  if (can_survey_now() || resources_->fits(estimate())) {
    std::optional<PlacedGraph> found = survey_if_wanted(cutting);
    if (resources_->fits(chosen_bytes())) return found;
  }
  const bool cuts_anew = turn_to_last_resort();
  if (measured_ && !cuts_anew) require_memory(chosen_bytes());
  if (!can_survey_now()) require_memory_for_cut(cutting != Cutting::kNever);
  std::optional<PlacedGraph> found = survey_if_wanted(cutting);
  require_memory(chosen_bytes());
  return found;
}

PlacedGraph Planner::place() {
  if (!prepared()) preparation_.remove_leftovers();
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): if it may cut, it surveys or throws
  PlacedGraph placed = *fit(Cutting::kForRun);
  settle(placed);
  placed.dataset.read_features(*source_, options_);
  return placed;
}

RunPlan Planner::forecast(Forecast kind) {
  std::string refusal;
  try {
    if (auto found = fit(kind == Forecast::kMeasured ? Cutting::kEdgesAlone : Cutting::kNever))
      settle(*found);
  } catch (const TooSmall& too_small) {
    refusal = too_small.what();
  }
  if (prepared()) preparing_ = {.dataset_bytes = preparation_.needs().dataset_bytes};
  RunPlan foreseen = plan();
  foreseen.refusal = refusal;
  return foreseen;
}

RunPlan Planner::plan() const {
  const PlanItem run = choice_.footprint.total();
  return {.options = with_choice(options_, work_, choice_),
          .memory = resources_->memory,
          .estimated = !measured_,
          .training = choice_.footprint.items,
          .preparation = {"preparation", 0, preparing_.memory, preparing_.scratch_bytes},
          .dataset = {.name = "dataset", .disk_bytes = preparing_.dataset_bytes},
          .peak = {"peak", run.device_bytes, std::max(run.ram_bytes, preparing_.memory),
                   preparing_.dataset_bytes + std::max(run.disk_bytes, preparing_.scratch_bytes)}};
}

PlacedGraph place_beside(const GraphSource& other, const Cut& cut, Placement placement, bool held,
                         const TrainOptions& options, const Resources& resources) {
  if (held) placement.features_on_disk = placement.topology_on_disk = false;
  const Preparation preparation(other, cut, options, resources,
                                std::max<int64_t>(resident_bytes() - resources.program_bytes, 0));
  PlacedGraph placed(preparation.open(held || preparation.suits_ram(placement)),
                     placement.topology_on_disk, options);
  // It is read in order and has no cache. Its histories are made when it is scored.
  placed.settle({.features_on_disk = placement.features_on_disk,
                 .topology_on_disk = placement.topology_on_disk,
                 .batch_size = placed.stats.cut_edges == 0 ? 1 : placement.batch_size,
                 .batching = Batching::kInOrder,
                 .embedding_place = placement.embedding_place},
                options, resources.disk);
  placed.placement.histories_on_disk = placement.histories_on_disk;
  placed.dataset.read_features(other, options);
  return placed;
}

}  // namespace hindsight
