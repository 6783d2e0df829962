#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include <hindsight/core/budget.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/table/edge_list.h>
#include <hindsight/io/table/node_table.h>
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

// What a graph's tables hold, by the codes of their ids.
struct ReadTables {
  IdDictionary ids;
  std::optional<ListedFeatures> sparse;
  std::vector<NodeTable> tables;
  IdSet with_rows;
  std::string edge_name;
  ListedEdges edges{.edges = EdgeSpool(false, {})};

  std::string first_outside(const IdSet& some, const IdSet& others) const {
    return printable(ids.text(some.without(others).first()));
  }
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

ReadTables read_all_tables(const GraphTables& given, const ChosenColumns& chosen, bool exact_ids,
                           const LoadOptions& options) {
  ReadTables read{.ids = IdDictionary(options.memory, exact_ids),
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

void require_overlap(const ReadTables& read, const std::string& name, const IdSet& nodes,
                     bool chosen) {
  const IdSet& in_edges = read.edges.nodes;
  const int64_t shared = nodes.size() - nodes.without(in_edges).size();
  if (2 * shared >= std::min(nodes.size(), in_edges.size()) || (chosen && shared > 0)) return;
  throw InputError(
      "{} and {} share only {} ids: the first has '{}' and the second '{}'; if the ids are in "
      "another column, pass --id-column, or --id-column none if the rows are the nodes 0, 1, 2",
      name, read.edge_name, shared, read.first_outside(nodes, in_edges),
      read.first_outside(in_edges, nodes));
}

// A header that is read as a row adds the node 0, or without ids a last node.
void check_first_row(const ReadTables& read, const NodeTable& own) {
  const Columns& table = own.columns.table;
  const IdSet& in_edges = read.edges.nodes;
  if (table.text.first_row_in_doubt && (!own.columns.id || !in_edges.contains(own.rows[0]))) {
    table.refuse_doubtful_header("--node-header");
  }
  const IdCode added = own.columns.id ? own.rows.front() : own.rows.back();
  const auto confirms = [&](const NodeTable& other) {
    return !other.columns.table.text.first_row_counts && other.nodes.contains(added);
  };
  if (table.text.first_row_counts && !in_edges.contains(added) &&
      std::ranges::none_of(read.tables, confirms) &&
      !(read.sparse && read.sparse->nodes.contains(added))) {
    table.refuse_doubtful_header("--node-header", fmt::format("no other file has node '{}'",
                                                              printable(read.ids.text(added))));
  }
}

// Where one file counts from 0 and another from 1, every row would go to its node's neighbour.
void check_first_id(const ReadTables& read, const NodeTable& own, const TableOptions& given) {
  const IdSet& in_edges = read.edges.nodes;
  const std::string& name = own.columns.table.name;
  const int64_t rows = std::ssize(own.rows);
  const int64_t rowless = in_edges.without(own.nodes).size();
  const auto has = [](const IdSet& ids, int64_t id) {
    return id < kSmallIds && ids.contains(code_of_small(id));
  };
  if (own.counts_rows() && !given.first_id && has(own.nodes, 0) && !has(in_edges, 0) &&
      rowless < in_edges.size()) {
    throw InputError(
        "{} has no ids but the numbers of its rows, and {} does not name node 0, so its ids may be "
        "1-based; pass --first-id 1{} if the first row is node 1, or else --first-id 0",
        name, read.edge_name, own.columns.table.text.first_row_counts ? " --node-header no" : "");
  }
  if (!own.columns.id && rowless > 0) {
    throw InputError(
        "{} has no ids, and no row for node '{}' of {}; add a column of ids, or if they are "
        "1-based, pass --first-id 1",
        name, read.first_outside(in_edges, own.nodes), read.edge_name);
  }
  const auto lacks_last = [&](const IdSet& from_0, const IdSet& from_1) {
    return has(from_0, 0) && !has(from_0, rows) && has(from_1, rows) && !has(from_1, 0);
  };
  if (given.id_column.empty() && !given.first_id && rowless == 1 &&
      (lacks_last(own.nodes, in_edges) || lacks_last(in_edges, own.nodes))) {
    throw InputError(
        "one of {} and {} seems to count its nodes from 0, and the other from 1; number them "
        "alike, or if the ids are right as they are, pass --id-column",
        name, read.edge_name);
  }
}

// An id without what spreadsheets and typists change: letter case, leading zeros and separators.
std::string loose_spelling(std::string id) {
  if (text::groups_thousands(id) && id.find('.') == std::string::npos) {
    std::erase_if(id, [](char letter) { return !text::is_digit(letter); });
  }
  std::ranges::transform(id, id.begin(), text::lower);
  return id.substr(std::min(id.find_first_not_of('0'), id.size()));
}

// A node whose edges spell its id in one way, and whose row in another, would fall into two.
void refuse_two_spellings(const ReadTables& read) {
  constexpr size_t kMostCompared = size_t{1} << 16U;
  const IdSet rowless = read.edges.nodes.without(read.with_rows);
  if (read.ids.words() == 0 || rowless.size() == 0) return;
  std::unordered_map<size_t, IdCode> edgeless;
  const auto key = [&](IdCode id) {
    return std::hash<std::string>()(loose_spelling(read.ids.text(id)));
  };
  read.with_rows.without(read.edges.nodes).for_each([&](IdCode id) {
    if (edgeless.size() < kMostCompared) edgeless.emplace(key(id), id);
  });
  rowless.for_each([&](IdCode id) {
    const auto other = edgeless.empty() ? edgeless.end() : edgeless.find(key(id));
    if (other == edgeless.end()) return;
    throw InputError(
        "{} has node '{}', which has no row, while '{}' has a row but no edge; spell them alike, "
        "or if they are two nodes, pass --id-column",
        read.edge_name, printable(read.ids.text(id)), printable(read.ids.text(other->second)));
  });
}

// An end such as NULL, or the one negative number, would join all the nodes that have no partner.
void refuse_missing_ends(const ReadTables& read) {
  const auto negative = [](std::string_view id) {
    return id.starts_with('-') && text::is_number(id);
  };
  const bool lone = std::ranges::count_if(read.ids.all_words(), negative) == 1;
  read.edges.nodes.without(read.with_rows).for_each([&](IdCode code) {
    const std::string_view id = is_small(code) ? "0" : read.ids.word(code / 2);
    if (!text::is_missing(id) && id != "None" && !(lone && negative(id))) return;
    throw InputError(
        "{} has the id '{}', which may stand for a missing value; remove its rows, or if it is a "
        "node, give it a row in a node table",
        read.edge_name, id);
  });
}

// Holds the ids of the node tables against those of the edges, and returns them all.
IdSet compare_ids(const ReadTables& read, const LoadOptions& options) {
  const Reporter& reporter = options.reporter;
  const IdSet& in_edges = read.edges.nodes;
  IdSet all = read.with_rows;
  all.insert(in_edges);
  const auto report_outside = [&](const std::string& name, const char* what, const IdSet& nodes) {
    if (const int64_t count = all.without(nodes).size(); count > 0) {
      reporter.notice(fmt::format("{}: {}: {}, such as '{}'", name, what, count,
                                  read.first_outside(all, nodes)));
    }
  };
  for (const NodeTable& own : read.tables) {
    const std::string& name = own.columns.table.name;
    check_first_row(read, own);
    check_first_id(read, own, options.tables);
    require_overlap(read, name, own.nodes, !options.tables.id_column.empty());
    if (!own.columns.inputs().empty()) report_outside(name, "nodes without a row", own.nodes);
  }
  if (read.sparse) {
    require_overlap(read, read.sparse->name, read.sparse->nodes, true);
    report_outside(read.sparse->name, "nodes without a row", read.sparse->nodes);
  }
  if (!read.tables.empty() && options.tables.id_column.empty() &&
      DataRules(options).refuses_doubtful_data) {
    refuse_two_spellings(read);
  }
  report_outside(read.edge_name, "nodes that no edge names", in_edges);

  if (std::ranges::count(read.ids.all_words(), "{}") > 0) {
    throw InputError(
        "{} looks like NetworkX's multiline adjacency list, which is not read; save it with "
        "write_edgelist(data=False)",
        read.edge_name);
  }
  if (read.ids.words() > 0 && DataRules(options).refuses_doubtful_data) refuse_missing_ends(read);
  if (!read.ids.respelling().empty()) {
    reporter.notice(fmt::format("{}: ids that were saved as floats count as integers: {}",
                                read.edge_name, read.ids.respelling()));
  }
  return all;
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
  if (read.edges.edges.size() == 0) {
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
    warn_of_odd_names(*graph.node_names, graph.name, "ids", options.reporter);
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

}  // namespace

GraphSource read_table_graph(const GraphTables& tables, const LoadOptions& options) {
  const ChosenColumns chosen = choose_columns(tables, options);
  const int64_t before = resident_bytes();
  try {
    return read_graph(tables, chosen, options);
  } catch (const IdsOutgrowMemory&) {
    throw InputError(
        "memory is {}, which is too little for the ids, and {} would do to read them; raise "
        "--memory, or give the nodes shorter ids or numbers",
        readable_bytes(options.memory.value_or(0)),
        readable_bytes(before + memory_for_ids(tables, chosen)));
  }
}

}  // namespace hindsight::table
