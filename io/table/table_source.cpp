#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/table/edge_list.h>
#include <hindsight/io/table/node_table.h>
#include <hindsight/io/table/table_graph.h>
#include <hindsight/io/table/table_path.h>
#include <hindsight/io/table/table_source.h>

namespace hindsight {
namespace table {
namespace {

namespace fs = std::filesystem;

// Where one of a graph's parts is, if anywhere.
struct Place {
  fs::path path;
  std::optional<Table> given;

  bool vacant() const { return path.empty() && !given; }
  bool is(const fs::path& other) const {
    std::error_code missing;
    return fs::equivalent(path, other, missing);
  }
};

struct Places {
  Place edges;
  Place features;
  Place labels;
  bool labels_named = false;

  bool uses(const fs::path& path) const {
    return edges.is(path) || features.is(path) || labels.is(path);
  }
};

Row file_names(const std::vector<fs::path>& paths) {
  Row names;
  for (const fs::path& path : paths) names.push_back(path.filename());
  return names;
}

text::HeaderRule header_rule(const std::string& file, bool of_edges, const TableOptions& options) {
  Row given = {options.source_column, options.target_column, options.weight_column};
  if (!of_edges)
    given = {options.id_column, options.label_column,
             options.split_column.substr(0, options.split_column.find('='))};
  const auto add = [&](const Row& more) { given.insert(given.end(), more.begin(), more.end()); };
  add(of_edges ? options.attribute_columns : options.feature_columns);
  if (!of_edges) add(options.id_features);
  std::erase(given, "none");
  const auto names_columns = [=](const Row& names) {
    const Columns row{{.name = file, .names = names}};
    if (of_edges && std::ranges::any_of(names, text::is_number)) return false;
    return (of_edges ? names_edge_columns(row) : names_node_columns(row)) ||
           std::ranges::any_of(given, std::bind_front(&Columns::has_named, &row));
  };
  std::optional<bool> present = of_edges ? options.edge_header : options.node_header;
  if (text::extension_of(file) == (of_edges ? ".cites" : ".content"))
    present = present.value_or(false);
  return {of_edges, present, names_columns};
}

Columns open_place(const Place& place, bool of_edges, const LoadOptions& options) {
  const auto open_text = [&](const fs::path& path) {
    const text::TextFile file{path, options.tables.encoding};
    // KONECT's files say so in their first line.
    if (of_edges && !options.tables.one_node_type && file.beginning().starts_with("% bip")) {
      refuse_two_node_types(file.name, "its first line, '% bip', declares");
    }
    return text::open_text_table(file, header_rule(file.name, of_edges, options.tables), options);
  };
  Columns table =
      with_sample(place.given ? *place.given : open_table(place.path, open_text, options), options);
  if (!of_edges && table.sample.empty()) {
    throw InputError("{} has no rows; give it one per node", table.name);
  }
  return table;
}

// A table of nodes that found no vacant part may hold the true labels.
void refuse_unused_labels(const std::vector<fs::path>& nodes, const Places& places,
                          const LoadOptions& options) {
  if (places.labels_named || !options.read_labels || !DataRules(options).refuses_doubtful_data)
    return;
  for (const fs::path& path : nodes) {
    if (places.uses(path)) continue;
    const Columns table = open_place({path}, false, {.tables = options.tables});
    if (const auto column = usual_label_column(table, options)) {
      refuse_two_label_sources(table, *column, places.labels.path.string());
    }
  }
}

// A file such as node_features.csv would otherwise put the features of nodes.csv out of use. The
// columns of a graph that follows training are checked by name.
void refuse_unused_features(const std::vector<fs::path>& nodes, const Places& places,
                            const LoadOptions& options) {
  if (options.tables.follows_training || !options.tables.feature_columns.empty() ||
      !DataRules(options).refuses_doubtful_data)
    return;
  for (const fs::path& path : nodes) {
    if (places.features.is(path)) continue;
    refuse_second_features(open_place({path}, false, {.tables = options.tables}),
                           places.labels.is(path), places.features.path.string(), options);
  }
}

void fill_from_folder(const fs::path& folder, Places& places, const LoadOptions& options) {
  const FolderFiles found = find_folder_files(folder);
  const auto fill = [&](Place& place, std::vector<fs::path> files, std::string_view part) {
    // The table that --labels names may hold the features too.
    const bool shares = part == "features" && DataRules(options).labels_may_hold_features;
    std::erase_if(files, [&](const fs::path& path) {
      return places.uses(path) && !(shares && places.labels.is(path));
    });
    if (!place.vacant() || files.empty()) return;
    if (files.size() > 1) {
      throw InputError("{}: any of {} may hold the {}; choose one with --{}", folder.string(),
                       fmt::join(file_names(files), ", "), part, part);
    }
    place.path = files.front();
  };
  const bool features_named = !places.features.vacant();
  fill(places.edges, found.edges, "edges");
  fill(places.features, found.features, "features");
  fill(places.labels, found.labels, "labels");
  if (places.edges.vacant()) return;
  if (!places.labels.vacant()) refuse_unused_labels(found.nodes, places, options);
  if (!features_named) refuse_unused_features(found.nodes, places, options);
  std::vector<fs::path> unused = found.all;
  std::erase_if(unused, [&](const fs::path& path) { return places.uses(path); });
  if (unused.size() == found.all.size() && !found.edges.empty()) {
    throw InputError("{} holds a graph, but --edges or the recipe names another; give one of them",
                     folder.string());
  }
  report_unused(folder.string(), file_names(unused), options.reporter);
}

// Either file of a LINQS dataset stands for both.
void fill_from_edges(const fs::path& path, Places& places) {
  if (!places.edges.vacant()) {
    throw InputError("both {} and --edges name the edges; give one", path.string());
  }
  const bool content = path.extension() == ".content";
  places.edges.path = content ? fs::path(path).replace_extension(".cites") : path;
  const fs::path features = fs::path(path).replace_extension(".content");
  if (places.features.vacant() && places.edges.path.extension() == ".cites" &&
      fs::exists(features)) {
    places.features.path = features;
  }
}

// Whether its files are the parts of one table. Text files may lack a header to be compared by, so
// their names must begin alike.
bool is_folder_of_edges(const fs::path& folder) {
  const FolderFiles found = find_folder_files(folder);
  std::set<std::string> beginnings;
  for (const fs::path& path : found.all) {
    const std::string name = path.filename().string();
    if (name.starts_with('_') || fs::is_directory(path) || is_table_path(path)) continue;
    beginnings.insert(name.substr(0, name.find_first_of("0123456789")));
  }
  return found.edges.empty() && found.features.empty() && found.labels.empty() &&
         beginnings.size() < 2 && is_table_path(folder);
}

Places find_places(const fs::path& source, const GivenTables& given, const LoadOptions& options) {
  const auto place = [](const std::string& path, const std::optional<Table>& table) {
    return Place{table ? "" : path, table};
  };
  Places places{place(options.tables.edges, given.edges),
                place(options.tables.features, given.features),
                place(options.tables.labels, given.labels)};
  places.labels_named = !places.labels.vacant();
  if (fs::is_directory(source) && !(places.edges.vacant() && is_folder_of_edges(source))) {
    fill_from_folder(source, places, options);
  } else if (!source.empty()) {
    fill_from_edges(source, places);
  }
  if (places.edges.vacant()) {
    throw InputError("--features and --labels need a table of edges; name it with --edges");
  }
  if (places.labels.is(places.features.path)) places.labels = {};
  return places;
}

GraphTables open_places(const Places& places, const LoadOptions& options) {
  const auto text_at = [&](const Place& place, bool (*is_special)(const text::TextFile&)) {
    const text::TextFile file{place.path, options.tables.encoding};
    return !place.path.empty() && !is_table_path(place.path) && is_special(file) ? file
                                                                                 : text::TextFile();
  };
  GraphTables tables{.matrix = text_at(places.edges, is_matrix_market),
                     .json = text_at(places.features, is_json),
                     .labels_named = places.labels_named};
  if (const text::TextFile json = text_at(places.labels, is_json)) {
    throw InputError("{} is JSON; save the labels as a table of id,label", json.name);
  }
  if (!tables.json && !places.features.vacant()) {
    tables.features = open_place(places.features, false, options);
  }
  if (!places.labels.vacant()) tables.labels = open_place(places.labels, false, options);
  if (!tables.matrix) tables.edges = open_place(places.edges, true, options);
  return tables;
}

// All that decides which edges and features the files give, beside what the graph's stamp covers.
std::string origin_of_tables(const Places& places, const LoadOptions& options) {
  std::string origin;
  for (const Place* place : {&places.edges, &places.features}) {
    if (place->given && place->given->files.empty()) return "";
    const fs::path& path = place->given ? place->given->files.front() : place->path;
    origin += (path.empty() ? "" : fs::canonical(path).string()) + '\n';
  }
  const TableOptions& given = options.tables;
  for (const auto answer :
       {given.edge_header, given.node_header, given.count_line, given.comment_lines}) {
    origin += answer.has_value() ? fmt::format("{} ", *answer) : "found ";
  }
  return fmt::format("{}{} {} {} {} {} {} {}", origin,
                     std::vector{given.id_column, given.label_column, given.source_column,
                                 given.target_column, given.weight_column, given.sparse_column,
                                 given.separator, given.decimal, given.encoding},
                     given.feature_columns, given.id_features, given.attribute_columns,
                     given.feature_triples, given.first_id.value_or(0), options.data_rules);
}

Source read_places(const fs::path& source, const GivenTables& given, const LoadOptions& options) {
  const Places places = find_places(source, given, options);
  const GraphTables tables = open_places(places, options);
  FileStamps files;
  const auto watch = [&](const std::optional<Columns>& table, const text::TextFile& file) {
    if (file) files.add(file.name);
    if (!table) return;
    for (const fs::path& path : table->files) files.add(path);
  };
  watch(tables.edges, tables.matrix);
  watch(tables.features, tables.json);
  // New labels alone do not outdate a prepared copy.
  const TableOptions& chosen = options.tables;
  const bool features_beside_labels =
      !tables.features && (!chosen.feature_columns.empty() || !chosen.sparse_column.empty() ||
                           !chosen.trained_columns.empty());
  if (features_beside_labels) watch(tables.labels, {});
  Source found = read_table_graph(tables, options);
  found.files = std::move(files);
  if (!source.empty()) found.graph.name = source.string();
  if (!features_beside_labels || !given.labels)
    found.graph.origin = origin_of_tables(places, options);
  return found;
}

bool holds_tables(const fs::path& path) {
  if (fs::is_directory(path))
    return !find_folder_files(path).edges.empty() || is_folder_of_edges(path);
  // A recipe in the wrong place would pass for edges from each key to "=".
  if (!fs::is_regular_file(path) || path.extension() == ".toml") return false;
  if (is_table_path(path)) return true;
  // Zero bytes after every letter are UTF-16, for which the reader names its flag.
  const std::string start = text::TextFile{path}.beginning();
  return start.find(std::string(2, '\0')) == std::string::npos && !start.starts_with("\x93NUMPY");
}

bool would_read_table(const fs::path& folder, const fs::path& relative) {
  const fs::path entry = *relative.begin();
  if (entry.string().starts_with('.')) return false;
  const bool may_be_table = entry != relative || relative.extension() != ".npy";
  return is_folder_of_edges(folder) || (may_be_table && is_named_as_a_part(folder / entry));
}

}  // namespace

Source read_tables(const fs::path& source, const GivenTables& given, const LoadOptions& options) {
  chosen_split(source.empty() ? options.tables.edges : source.string(), 1, options);
  require_range<int64_t>("first-id", options.tables.first_id.value_or(0), 0, 1);
  LoadOptions answered = options;
  TableOptions& tables = answered.tables;
  // A model that learned without weights gets none.
  const auto weights = tables.trained_columns.find("weight-column");
  if (weights != tables.trained_columns.end() && weights->second.empty() &&
      tables.weight_column.empty()) {
    tables.weight_column = "none";
  }
  if (DataRules(options).refuses_doubtful_data) return read_places(source, given, answered);
  // A run of release 0.1 goes on with the answers that it took for granted.
  tables.one_node_type = true;
  tables.count_line = tables.count_line.value_or(false);
  tables.comment_lines = tables.comment_lines.value_or(true);
  tables.first_id = tables.first_id.value_or(0);
  return read_places(source, given, answered);
}

}  // namespace table

Format text_format() {
  return {.description =
              "a table of edges, a Matrix Market file, or a folder with tables such as edges.csv "
              "and nodes.csv",
          .recognizes = table::holds_tables,
          .read = [](const std::filesystem::path& path,
                     const LoadOptions& options) { return table::read_tables(path, {}, options); },
          .would_read = table::would_read_table};
}

}  // namespace hindsight
