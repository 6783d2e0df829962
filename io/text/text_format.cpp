#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/array_graph.h>
#include <hindsight/io/formats.h>
#include <hindsight/io/text/text_folder.h>
#include <hindsight/io/text/text_graph.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

struct GraphPaths {
  fs::path edges;
  fs::path features;
  fs::path labels;
};

std::string joined_file_names(const std::vector<fs::path>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const fs::path& path : paths) names.push_back(path.filename().string());
  return fmt::to_string(fmt::join(names, ", "));
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code missing;
  return fs::equivalent(first, second, missing);
}

void fill_from_folder(const fs::path& folder, GraphPaths& paths, const Reporter& reporter) {
  text::FolderFiles found = text::find_folder_files(folder);
  for (auto* part : {&found.edges, &found.features, &found.labels, &found.others}) {
    std::erase_if(*part, [&](const fs::path& path) {
      return is_same_file(path, paths.edges) || is_same_file(path, paths.features) ||
             is_same_file(path, paths.labels);
    });
  }
  const auto fill = [&](fs::path& path, const std::vector<fs::path>& files, const char* part) {
    if (!path.empty() || files.empty()) return;
    if (files.size() > 1) {
      throw InputError("{}: any of {} may hold the {}; choose one with --{}", folder.string(),
                       joined_file_names(files), part, part);
    }
    path = files.front();
  };
  fill(paths.edges, found.edges, "edges");
  fill(paths.features, found.features, "features");
  fill(paths.labels, found.labels, "labels");
  if (found.others.empty() || paths.edges.empty()) return;
  reporter.notice(
      fmt::format("{}: not used: {}", folder.string(), joined_file_names(found.others)));
}

// Either file of a LINQS dataset stands for both.
void fill_from_file(const fs::path& file, GraphPaths& paths) {
  if (!paths.edges.empty()) {
    throw InputError("both {} and --edges name the edges; give one", file.string());
  }
  const bool content = file.extension() == ".content";
  paths.edges = content ? fs::path(file).replace_extension(".cites") : file;
  const fs::path features = fs::path(file).replace_extension(".content");
  if (paths.features.empty() && paths.edges.extension() == ".cites" && fs::exists(features)) {
    paths.features = features;
  }
}

GraphPaths find_graph_paths(const fs::path& source, const LoadOptions& options) {
  GraphPaths paths{options.tables.edges, options.tables.features, options.tables.labels};
  if (fs::is_directory(source)) {
    fill_from_folder(source, paths, options.reporter);
  } else if (!source.empty()) {
    fill_from_file(source, paths);
  }
  if (paths.edges.empty()) {
    throw InputError("--features and --labels need an edge list as text; name it with --edges");
  }
  if (is_same_file(paths.features, paths.labels)) paths.labels.clear();
  return paths;
}

// All that decides which edges and features the files give, beside what the graph's stamp covers.
std::string origin_of_tables(const GraphPaths& paths, const TableOptions& given) {
  const auto place = [](const fs::path& path) {
    return path.empty() ? "" : fs::canonical(path).string();
  };
  const auto choice = [](std::optional<bool> header) {
    return header.has_value() ? fmt::to_string(*header) : "found";
  };
  const auto list = [](const std::vector<std::string>& columns) {
    return fmt::to_string(fmt::join(columns, ","));
  };
  return fmt::format(
      "{}\n{}\n{}\nheaders {} {}, triples {}", place(paths.edges), place(paths.features),
      fmt::join(std::vector{given.id_column, given.label_column, given.source_column,
                            given.target_column, given.weight_column, given.separator,
                            given.decimal, list(given.feature_columns), list(given.id_features),
                            list(given.attribute_columns)},
                "\n"),
      choice(given.edge_header), choice(given.node_header), given.feature_triples);
}

Source read_text_files(const fs::path& source, const LoadOptions& options) {
  chosen_split(source.empty() ? options.tables.edges : source.string(), 1, options);
  const GraphPaths paths = find_graph_paths(source, options);
  Source found;
  found.files.add(paths.edges);
  if (!paths.features.empty()) found.files.add(paths.features);
  if (!paths.labels.empty() && !options.tables.feature_columns.empty()) {
    found.files.add(paths.labels);
  }
  found.graph =
      text::read_text_graph({text::text_file(paths.edges), text::text_file(paths.features),
                             text::text_file(paths.labels)},
                            options);
  if (!source.empty()) found.graph.name = source.string();
  found.graph.origin = origin_of_tables(paths, options.tables);
  return found;
}

bool holds_text_graph(const fs::path& path) {
  if (fs::is_directory(path)) return !text::find_folder_files(path).edges.empty();
  if (!fs::is_regular_file(path)) return false;
  // A recipe in the wrong place would pass for edges from each key to "=".
  if (path.extension() == ".toml") return false;
  // Zero bytes after every letter are UTF-16 without its mark, which the reader names.
  const std::string start = text::text_file(path).beginning();
  return start.find(std::string(2, '\0')) == std::string::npos && !start.starts_with("\x93NUMPY");
}

}  // namespace

Format text_format() {
  return {.description =
              "an edge list, a Matrix Market file, or a folder with files such as edges.csv and "
              "nodes.csv",
          .recognizes = holds_text_graph,
          .read = read_text_files};
}

}  // namespace hindsight
