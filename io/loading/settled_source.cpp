#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/label_checks.h>
#include <hindsight/io/labels/splits.h>
#include <hindsight/io/loading/settled_source.h>
#include <hindsight/io/source/column_names.h>
#include <hindsight/io/source/source_checks.h>

namespace hindsight {
namespace {

void require_readable_as_asked(const GraphSource& graph, bool directed, bool normalized) {
  if (graph.num_nodes == 0) throw InputError("{} has no nodes", graph.name);
  if (directed && !graph.stored.empty() && !graph.directed) {
    throw InputError(
        "{} was made undirected when it was imported; import its source again as directed",
        graph.name);
  }
  if (normalized && !graph.feature_bases.empty()) {
    throw InputError(
        "{} has features as large as Unix times, which were imported as differences; import its "
        "source again with --normalize-features",
        graph.name);
  }
}

// The graph that the user named, or else the source's own, if there is either.
std::optional<Source> read_separate_graph(const std::string& named,
                                          const std::function<Source()>& read_own,
                                          const SettledSource& beside, const LoadOptions& options) {
  if (named.empty() && !read_own) return std::nullopt;
  LoadOptions own_files = for_separate_graph(options, beside.training.graph);
  own_files.normalize_features = beside.normalized;
  Source source = named.empty() ? read_own() : read_source(named, own_files);
  source.read_val_data = source.read_test_data = nullptr;
  GraphSource& graph = source.graph;
  require_readable_as_asked(graph, beside.directed, beside.normalized);
  compare_column_names(graph.name, graph.column_names, beside.training.graph.column_names);
  if (graph.normalized && !beside.normalized) {
    throw InputError(
        "{} was imported with normalised features; normalise those of the training graph too",
        graph.name);
  }
  return source;
}

void score_all_labelled_nodes(GraphSource& graph, const Reporter& reporter) {
  std::vector<NodeId> scored = labeled_nodes(graph.labels);
  if (!graph.split_seed && !graph.splits.empty() && graph.splits.train.size() < scored.size()) {
    reporter.notice(fmt::format(
        "{}: its splits are not used, since all {} labelled nodes of a separate graph are scored",
        graph.name, scored.size()));
  }
  graph.splits = {.train = std::move(scored)};
  graph.split_seed.reset();
}

// A split that an import drew stands until the user asks for what would have changed it.
uint64_t reconsider_drawn_splits(GraphSource& graph, const LoadOptions& options) {
  if (!graph.split_seed) return options.split_seed;
  const uint64_t seed = options.split_seed != 0 ? options.split_seed : *graph.split_seed;
  if (seed != *graph.split_seed || !options.val_data.empty() || !options.test_data.empty()) {
    graph.splits = {};
    graph.split_seed.reset();
  }
  return seed;
}

void settle_nodes(SettledSource& settled, const LoadOptions& options) {
  GraphSource& graph = settled.training.graph;
  GraphSource* const val = settled.val ? &settled.val->graph : nullptr;
  GraphSource* const test = settled.test ? &settled.test->graph : nullptr;
  std::vector<GraphSource*> graphs = {&graph, val, test};
  std::erase(graphs, nullptr);
  const bool checked = is_checked_on_reading(graph, options);
  drop_missing_classes(graphs, options);
  share_class_names(graphs);
  if (checked) join_one_hot_labels(graphs, options.reporter);
  share_class_count(graphs);
  if (checked || !options.missing_labels.empty())
    require_classes(graphs, options, settled.training.label_place);
  refuse_stray_class(graphs);
  for (GraphSource* separate : std::span(graphs).subspan(1))
    score_all_labelled_nodes(*separate, options.reporter);

  // The separate graphs are attached without ownership, for these three calls alone.
  graph.val_data = {std::shared_ptr<void>(), val};
  graph.test_data = {std::shared_ptr<void>(), test};
  settle_splits(graph, reconsider_drawn_splits(graph, options), options);
  validate_nodes(graph);
  check_trained_classes(graph, options.reporter);
  graph.val_data = graph.test_data = nullptr;
  if (checked && !options.allow_label_copy) require_no_label_copy(settled.training);
  if (options.allow_split_overlap || !DataRules(options).refuses_doubtful_data) return;
  // The graphs that an import brings were checked then.
  if (val != nullptr && (checked || !options.val_data.empty())) require_other_graph(graph, *val);
  if (test != nullptr && (checked || !options.test_data.empty())) require_other_graph(graph, *test);
}

}  // namespace

SettledSource settle_source(const SourceReader& read, const LoadOptions& options) {
  require_range<int64_t>("data-rules", options.data_rules, 1, LoadOptions().data_rules);
  try {
    SettledSource settled{.training = read(options)};
    Source& training = settled.training;
    require_readable_as_asked(training.graph, options.directed, options.normalize_features);
    settled.directed = options.directed || training.graph.directed;
    settled.normalized = options.normalize_features || training.graph.normalized;
    if (!options.read_labels) {
      training.graph.labels = {};
      training.graph.splits = {};
      return settled;
    }
    settled.val = read_separate_graph(options.val_data, std::exchange(training.read_val_data, {}),
                                      settled, options);
    settled.test = read_separate_graph(
        options.test_data, std::exchange(training.read_test_data, {}), settled, options);
    settle_nodes(settled, options);
    return settled;
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError("cannot read {}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace hindsight
