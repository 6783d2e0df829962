#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include <hindsight/core/budget.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/table/read_tables.h>
#include <hindsight/io/table/row_reader.h>
#include <hindsight/io/table/table_graph.h>

namespace hindsight::table {
namespace {

// What is to be taken from a graph's tables.
struct ChosenColumns {
  std::optional<EdgeColumns> edges;
  bool triples = false;
  std::vector<NodeColumns> nodes;
};

ChosenColumns choose_columns(const GraphTables& tables, const LoadOptions& options) {
  const TableOptions& given = options.tables;
  ChosenColumns chosen{.triples = tables.features && holds_triples(*tables.features, given)};
  bool text_ids = false;
  if (tables.edges && tables.edges->width > 0) {
    chosen.edges = choose_edge_columns(*tables.edges, options);
    text_ids = tables.edges->all(chosen.edges->source, text::is_word);
  }
  chosen.nodes = choose_node_columns(chosen.triples ? std::nullopt : tables.features, tables.labels,
                                     tables.labels_named, text_ids, options);
  const bool dense = !given.feature_columns.empty() || !given.sparse_column.empty();
  if (dense && (tables.json || chosen.triples)) {
    throw InputError("{} holds sparse features, which --feature-columns cannot choose from",
                     tables.features ? tables.features->name : tables.json.name);
  }
  const bool labels = !given.label_column.empty() || !given.split_column.empty();
  if (chosen.nodes.empty() &&
      ((labels && options.read_labels) || dense || !given.id_features.empty())) {
    throw InputError(
        "columns are named, but there is no node table; pass --features or --labels, or for a "
        "separate graph, name a folder that holds its tables");
  }
  return chosen;
}

ReadTables read_all_tables(const GraphTables& given, const ChosenColumns& chosen, bool exact,
                           const LoadOptions& options) {
  ReadTables read{.ids = IdDictionary(options, exact),
                  .edge_name = given.edges ? given.edges->name : given.matrix.name};
  if (given.json) read.sparse = read_json_features(given.json, read.ids, options);
  if (given.features && chosen.triples)
    read.sparse = read_feature_triples(*given.features, read.ids, options);
  if (read.sparse) read.with_rows = read.sparse->nodes;
  for (const NodeColumns& columns : chosen.nodes) {
    read.tables.push_back(read_node_table(columns, read.ids, options));
    read.with_rows.insert(read.tables.back().nodes);
  }
  if (given.matrix) read.edges = read_matrix_market(given.matrix, options);
  if (given.edges && chosen.edges)
    read.edges = read_edge_list(*given.edges, *chosen.edges, read.with_rows, read.ids, options);
  return read;
}

// Beside an id such as 1.5, 1.0 is no integer that was saved as a float.
ReadTables read_as_spelt(const GraphTables& given, const ChosenColumns& chosen,
                         LoadOptions options) {
  const auto has_decimals = [](std::string_view id) {
    return id.find_first_of(".,") != std::string_view::npos && text::is_number(id);
  };
  {
    ReadTables read = read_all_tables(given, chosen, false, options);
    if (read.ids.respelling().empty() || std::ranges::none_of(read.ids.all_words(), has_decimals))
      return read;
  }
  options.reporter = options.reporter.progress_only();
  return read_all_tables(given, chosen, true, options);
}

// What reading all ids and class names takes at most. Those with the lowest hashes are a fair
// sample of them, and how low their hashes are tells its share.
int64_t memory_for_ids(const GraphTables& given, const ChosenColumns& chosen) {
  constexpr size_t kSampled = 4096;
  constexpr int64_t kBytesPerId = 96;
  constexpr int64_t kBuffers = 32 * kMiB;
  std::map<size_t, int64_t> sample;
  const auto add = [&](const Columns& table, size_t column) {
    for (RowReader reader(table, {column}, Reporter()); reader.next();) {
      const std::string_view id = reader.text(column);
      const size_t hash = std::hash<std::string_view>()(id);
      if (sample.size() == kSampled && hash >= sample.rbegin()->first) continue;
      sample.emplace(hash, (2 * std::ssize(id)) + kBytesPerId);
      if (sample.size() > kSampled) sample.erase(sample.rbegin()->first);
    }
  };
  if (given.edges && chosen.edges) {
    for (const size_t end : {chosen.edges->source, chosen.edges->target}) add(*given.edges, end);
  }
  for (const NodeColumns& own : chosen.nodes) {
    if (own.id) add(own.table, *own.id);
    if (own.labels.size() == 1) add(own.table, own.labels.front());
  }
  double bytes = 0;
  for (const auto& [hash, own] : sample) bytes += static_cast<double>(own);
  if (sample.size() == kSampled) bytes /= std::ldexp(sample.rbegin()->first, -64);
  return kBuffers + std::llround(1.1 * bytes);
}

void add_listed_edges(EdgeSpool listed, std::shared_ptr<const Numbering> numbering,
                      GraphSource& graph) {
  graph.listed_edges = listed.size();
  graph.weighted = listed.weighted() && graph.listed_edges > 0;
  graph.attribute_width = listed.attribute_width();
  graph.held_bytes += listed.held_bytes() + numbering->held_bytes();
  graph.edges = [spool = std::make_shared<const EdgeSpool>(std::move(listed)),
                 numbering = std::move(numbering)](const TakeEdges& take) {
    std::vector<NodeId> sources;
    std::vector<NodeId> targets;
    spool->stream([&](const EdgeChunk& edges) {
      sources.resize(edges.sources.size());
      targets.resize(edges.targets.size());
      std::ranges::transform(edges.sources, sources.begin(), std::cref(*numbering));
      std::ranges::transform(edges.targets, targets.begin(), std::cref(*numbering));
      take({sources, targets, edges.weights, edges.attributes});
    });
  };
}

void report_gaps(const GraphSource& graph, const std::string& table, const Reporter& reporter) {
  if (const int64_t count = std::ranges::count(graph.labels.values, Labels::kUnlabeled)) {
    reporter.notice(fmt::format("{}: unlabelled nodes: {} of {}", table,
                                count / graph.labels.width(), graph.num_nodes));
  }
  const std::vector<int64_t>& ids = graph.id_features.values;
  if (const int64_t count = std::ranges::count(ids, IdFeatures::kMissing)) {
    reporter.notice(
        fmt::format("{}: id features that are absent or negative, and so missing: {} of {}",
                    graph.name, count, ids.size()));
  }
}

GraphSource read_graph(const GraphTables& tables, const ChosenColumns& chosen,
                       const LoadOptions& options) {
  ReadTables read = read_as_spelt(tables, chosen, options);
  if (tables.edges && chosen.edges && !options.tables.one_node_type)
    require_one_numbering(*tables.edges, *chosen.edges, read, options);
  if (read.edges.edges.size() == 0) {
    // New nodes may have no edges yet, but a file without even a header is a failed export.
    const bool needed = options.read_labels && !options.tables.follows_training;
    if (DataRules(options).refuses_doubtful_data && (needed || (tables.edges && !chosen.edges)))
      throw InputError("{} lists no edges; save a row for each edge in it", read.edge_name);
    options.reporter.warn(fmt::format("{} lists no edges", read.edge_name));
  }
  const auto numbering =
      std::make_shared<const Numbering>(read.ids, compare_ids(read, options), options.reporter);
  read.ids = IdDictionary();
  release_free_heap();

  const int64_t with_rows = read.with_rows.size();
  GraphSource graph{.name = read.edge_name,
                    .num_nodes = numbering->size(),
                    .unknown_nodes = with_rows > 0 ? numbering->size() - with_rows : 0,
                    .column_names = std::move(read.edges.names),
                    .node_names = numbering->names(),
                    .stamp = fmt::format("{} nodes", numbering->size())};
  // Which columns of the edges are read may depend on a training graph's.
  for (const auto& [key, names] : graph.column_names) {
    for (const std::string& name : names) graph.stamp += fmt::format(", {} {}", key, name);
  }
  if (graph.node_names) {
    graph.stamp += ", named " + hash_text(graph.node_names->text());
    graph.held_bytes += graph.node_names->held_bytes();
  }
  add_listed_edges(std::move(read.edges.edges), numbering, graph);
  if (read.sparse) add_sparse_features(*read.sparse, *numbering, options, graph);
  if (read.tables.empty()) return graph;
  const std::string labelled = read.tables.back().columns.table.name;
  for (NodeTable& own : read.tables) add_node_table(std::move(own), *numbering, options, graph);
  report_gaps(graph, labelled, options.reporter);
  return graph;
}

LabelPlace place_of_labels(const ChosenColumns& chosen) {
  if (chosen.nodes.empty() || chosen.nodes.back().labels.empty()) return {};
  const NodeColumns& own = chosen.nodes.back();
  return {own.table.name, own.table.title(own.labels.front())};
}

}  // namespace

Source read_table_graph(const GraphTables& tables, const LoadOptions& options) {
  const ChosenColumns chosen = choose_columns(tables, options);
  const int64_t before = resident_bytes();
  try {
    return {.graph = read_graph(tables, chosen, options), .label_place = place_of_labels(chosen)};
  } catch (const IdsOutgrowMemory&) {
    throw InputError(
        "memory is {}, which is too little for the ids, and {} would do to read them; raise "
        "--memory, or give the nodes shorter ids or numbers",
        readable_bytes(options.memory.value_or(0)),
        readable_bytes(before + memory_for_ids(tables, chosen)));
  }
}

}  // namespace hindsight::table
