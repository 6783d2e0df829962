#include <cstring>
#include <map>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/table/table_source.h>
#include <hindsight/python/binding/given_data.h>

namespace hindsight::python {
namespace {

using Arrays = std::map<std::string, Array>;
using Words = std::vector<std::string>;

Array array_in_place(const std::string& name, py::array array) {
  const auto has = [&](int flag) { return (array.flags() & flag) != 0; };
  if (!has(py::array::c_style) && !has(py::array::f_style)) array = array.attr("copy")();
  ArrayLayout layout{.dtype = array.dtype().attr("str").cast<std::string>(),
                     .shape = {array.shape(), array.shape() + array.ndim()},
                     .fortran_order = !has(py::array::c_style)};
  const auto* const bytes = static_cast<const std::byte*>(array.data());
  return {name, std::move(layout), array.nbytes(),
          [bytes, owner = hold(array)](int64_t offset, std::span<std::byte> out) {
            std::memcpy(out.data(), bytes + offset, out.size());
          }};
}

Arrays arrays_in_place(const py::handle& dictionary) {
  Arrays arrays;
  for (const auto& [name, array] : dictionary.cast<std::map<std::string, py::array>>())
    arrays.emplace(name, array_in_place(name, array));
  return arrays;
}

// The GIL is held while each chunk is made and converted, but not while it is taken.
void stream_feature_chunks(GraphSource& graph, const py::object& chunks) {
  const int64_t width = graph.feature_width = chunks.attr("width").cast<int64_t>();
  graph.features = [held = hold(chunks), width](const TakeFeatures& take) {
    const py::gil_scoped_acquire gil;
    for (const py::handle chunk : held->attr("read")()) {
      const auto [nodes, values] = chunk.cast<std::pair<Contiguous<NodeId>, Contiguous<float>>>();
      const Features rows{.width = width, .values = {values.data(), values.data() + values.size()}};
      const std::span ids(nodes.data(), nodes.size());
      const py::gil_scoped_release others_may_run;
      take(ids, rows);
    }
  };
}

Source read_arrays(const py::object& given, const LoadOptions& options) {
  const auto name = given.attr("name").cast<std::string>();
  if (options.tables.names_files() || options.tables.names_columns()) {
    options.reporter.notice(fmt::format(
        "{} is no table, so the choice of files and columns has no effect on it", name));
  }
  report_unused(name, given.attr("unused").cast<Words>(), options.reporter);
  Arrays found =
      DataRules(options).amends_arrays ? arrays_in_place(given.attr("amended")) : Arrays();
  found.merge(arrays_in_place(given.attr("arrays")));
  ArraySet arrays(name, std::move(found));
  std::optional<NodeId> nodes;
  if (const auto count = given.attr("num_nodes").cast<std::optional<int64_t>>())
    nodes = checked_node_count(*count);
  Source source;
  {
    const py::gil_scoped_release others_may_run;
    source.graph = read_array_graph(std::move(arrays), options, nodes);
  }
  source.graph.labels.ranked =
      DataRules(options).follows_ogb && given.attr("scored_by_roc_auc").cast<bool>();
  if (!given.attr("features").is_none())
    stream_feature_chunks(source.graph, given.attr("features"));
  return source;
}

void choose_columns(const py::handle& dictionary, TableOptions& options) {
  const auto chosen = dictionary.cast<std::map<std::string, Words>>();
  const auto set = [&]<typename Option>(const char* key, Option& option) {
    if (!chosen.contains(key)) return;
    if constexpr (std::is_same_v<Option, Words>) {
      option = chosen.at(key);
    } else {
      option = fmt::to_string(fmt::join(chosen.at(key), ","));
    }
  };
  set("id-column", options.id_column);
  set("label-column", options.label_column);
  set("feature-columns", options.feature_columns);
  set("id-features", options.id_features);
  set("split-column", options.split_column);
  set("source-column", options.source_column);
  set("target-column", options.target_column);
  set("weight-column", options.weight_column);
  set("attribute-columns", options.attribute_columns);
}

Source read_given_tables(const py::object& given, LoadOptions options) {
  choose_columns(given.attr("columns"), options.tables);
  const py::dict parts = given.attr("tables");
  const auto place = [&](const char* part, std::optional<table::Table>& table, std::string& path) {
    if (!parts.contains(part)) return;
    if (py::isinstance<py::bytes>(parts[part])) {
      path = parts[part].cast<std::string>();
    } else {
      table = to_table(parts[part], Disk(options.disk).scratch_folder());
    }
  };
  table::GivenTables tables;
  place("edges", tables.edges, options.tables.edges);
  place("features", tables.features, options.tables.features);
  place("labels", tables.labels, options.tables.labels);
  const auto folder = given.attr("source").cast<std::string>();
  Source source;
  {
    const py::gil_scoped_release others_may_run;
    source = table::read_tables(folder, tables, options);
  }
  source.graph.name = given.attr("name").cast<std::string>();
  return source;
}

Source read_given(const Held& held, const LoadOptions& options) {
  const py::gil_scoped_acquire gil;
  const py::object& given = *held;
  Source source = py::hasattr(given, "tables") ? read_given_tables(given, options)
                                               : read_arrays(given, options);
  LoadOptions separate = for_separate_graph(options, source.graph);
  separate.split = 0;
  const auto reader_of = [&](const py::object& other) -> std::function<Source()> {
    if (other.is_none()) return nullptr;
    return std::bind_front(read_given, hold(other), separate);
  };
  source.read_val_data = reader_of(given.attr("val"));
  source.read_test_data = reader_of(given.attr("test"));
  return source;
}

}  // namespace

DataInput to_input(const py::object& data) {
  if (py::isinstance<py::bytes>(data)) return {data.cast<std::string>()};
  return {data.attr("name").cast<std::string>(), std::bind_front(read_given, hold(data))};
}

}  // namespace hindsight::python
