#include <algorithm>
#include <sstream>

#include <hindsight/io/stored/graph_source.h>
#include <hindsight/tests/fuzz/targets.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::fuzz {
namespace {

constexpr NodeId kMostNodesToLoad = 1'000'000;

// No option that names a path or a dataset is among these.
void set_option(const std::string& key, const std::string& value, LoadOptions& options) {
  TableOptions& tables = options.tables;
  if (key == "directed") options.directed = true;
  if (key == "normalize-features") options.normalize_features = true;
  if (key == "no-labels") options.read_labels = false;
  if (key == "split") options.split = value.empty() ? 0 : value.front() - '0';
  if (key == "id-column") tables.id_column = value;
  if (key == "label-column") tables.label_column = value;
  if (key == "feature-columns") tables.feature_columns = words_in(value);
  if (key == "id-features") tables.id_features = words_in(value);
  if (key == "split-column") tables.split_column = value;
  if (key == "source-column") tables.source_column = value;
  if (key == "target-column") tables.target_column = value;
  if (key == "weight-column") tables.weight_column = value;
  if (key == "attribute-columns") tables.attribute_columns = words_in(value);
  if (key == "edge-header") tables.edge_header = value == "yes";
  if (key == "node-header") tables.node_header = value == "yes";
  if (key == "separator") tables.separator = value;
  if (key == "decimal") tables.decimal = value;
  if (key == "encoding") tables.encoding = value;
  if (key == "sparse-column") tables.sparse_column = value;
  if (key == "first-id") tables.first_id = value == "1" ? 1 : 0;
  if (key == "feature-triples") tables.feature_triples = true;
}

LoadOptions options_in(const std::string& text) {
  LoadOptions options{.allow_split_overlap = true};  // A seed may bring its own graph twice.
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const size_t equals = std::min(line.find('='), line.size());
    set_option(line.substr(0, equals), line.substr(std::min(equals + 1, line.size())), options);
  }
  return options;
}

void require_streams_of(const GraphSource& source, const Dataset& data) {
  require(source.num_nodes == data.num_nodes(), "both ways find the same nodes");
  const auto is_node = [&](NodeId node) { return node >= 0 && node < source.num_nodes; };
  EdgeId edges = 0;
  source.edges([&](const EdgeChunk& chunk) {
    require(
        std::ranges::all_of(chunk.sources, is_node) && std::ranges::all_of(chunk.targets, is_node),
        "edges join nodes");
    require(std::ssize(chunk.attributes) == std::ssize(chunk.sources) * source.attribute_width,
            "each edge has a row of attributes");
    edges += std::ssize(chunk.sources);
  });
  require(edges == source.listed_edges, "there are as many edges as were announced");
  if (source.feature_width == 0) return;
  std::vector<int> rows(source.num_nodes);
  source.features([&](std::span<const NodeId> nodes, const Features&) {
    for (const NodeId node : nodes) ++rows.at(node);
  });
  require(std::ranges::count(rows, 1) == source.num_nodes, "each node has one row of features");
}

// A lone file is opened as a file.
std::filesystem::path source_in(const std::filesystem::path& folder) {
  const std::vector<std::filesystem::path> entries(std::filesystem::directory_iterator(folder), {});
  return entries.size() == 1 && is_regular_file(entries.front()) ? entries.front() : folder;
}

}  // namespace

bool read_dataset(const Files& files, const std::vector<Format>& formats) {
  const test::ScratchFolder folder;
  Files data_files = files;
  LoadOptions options = options_in(data_files["options"]);
  options.disk.scratch = folder / "scratch";
  data_files.erase("options");
  if (data_files.empty() || !lay_out(data_files, folder / "data")) return false;

  const std::string path = source_in(folder / "data");
  if (std::ranges::none_of(formats,
                           [&](const Format& format) { return format.recognizes(path); })) {
    return false;
  }
  std::optional<GraphSource> opened;
  try {
    opened = open_source(path, options);
  } catch (const InputError& fault) {
    load_dataset(path, options);
    throw Error("it loads, but does not open: {}", fault.what());
  }
  const GraphSource& source = *opened;
  // A few edges may name node 9,999,999. Building such a graph outlasts a sanitizer's time limit.
  if (source.num_nodes > kMostNodesToLoad) {
    source.edges([](const EdgeChunk&) {});
    return true;
  }
  const Dataset data = load_dataset(path, options);
  try {
    require_streams_of(source, data);
    if (data.val_data) require_streams_of(*source.val_data, *data.val_data);
    if (data.test_data) require_streams_of(*source.test_data, *data.test_data);
  } catch (const InputError& fault) {
    throw Error("it loads, but does not stream: {}", fault.what());
  }
  return true;
}

}  // namespace hindsight::fuzz
