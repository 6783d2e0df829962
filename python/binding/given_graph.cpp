#include <cstring>
#include <map>

#include <hindsight/core/error.h>
#include <hindsight/io/array_fields.h>
#include <hindsight/io/array_graph.h>
#include <hindsight/io/attributes.h>
#include <hindsight/python/binding/given_graph.h>

namespace hindsight::python {
namespace {

using Arrays = std::map<std::string, Array>;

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
template <typename Convert, typename Take>
void for_each_chunk(const Held& chunks, const Convert& convert, const Take& take) {
  const py::gil_scoped_acquire gil;
  for (const py::handle chunk : chunks->attr("read")()) {
    const auto converted = convert(chunk);
    const py::gil_scoped_release others_may_run;
    take(converted);
  }
}

void stream_edge_chunks(GraphSource& graph, const py::object& chunks) {
  graph.listed_edges = chunks.attr("count").cast<EdgeId>();
  graph.weighted = chunks.attr("weighted").cast<bool>() && graph.listed_edges > 0;
  graph.attribute_width = chunks.attr("attribute_width").cast<int64_t>();
  graph.edges = [held = hold(chunks), nodes = graph.num_nodes](const TakeEdges& take) {
    for_each_chunk(held, arrays_in_place, [&](const Arrays& chunk) {
      ArraySet arrays("edges", chunk);
      EdgeStream edges =
          stream_edges(arrays.require("edge_index"), arrays.take({"edge_weight"}), nodes);
      if (const auto attributes = arrays.take({"edge_attr"}))
        edges = with_attributes(std::move(edges), *attributes);
      edges(take);
    });
  };
}

Features to_features(const py::handle& array, int64_t rows, int64_t width) {
  const auto values = array.cast<Contiguous<float>>();
  if (values.size() != rows * width) {
    throw InputError("{} rows of {} features were expected, but {} values came", rows, width,
                     values.size());
  }
  return {.width = width, .values = {values.data(), values.data() + values.size()}};
}

void stream_feature_chunks(GraphSource& graph, const py::object& chunks) {
  const int64_t width = graph.feature_width = chunks.attr("width").cast<int64_t>();
  const auto convert = [width](const py::handle& chunk) {
    const auto [nodes, rows] = chunk.cast<std::pair<Contiguous<NodeId>, py::object>>();
    return std::pair{std::vector(nodes.data(), nodes.data() + nodes.size()),
                     to_features(rows, nodes.size(), width)};
  };
  graph.features = [held = hold(chunks), convert](const TakeFeatures& take) {
    for_each_chunk(held, convert, [&](const auto& chunk) { take(chunk.first, chunk.second); });
  };
  if (chunks.attr("fetch").is_none()) return;
  graph.feature_lookup = [fetch = hold(chunks.attr("fetch")),
                          width](std::span<const NodeId> nodes) {
    const py::gil_scoped_acquire gil;
    return to_features((*fetch)(to_numpy(std::vector<int64_t>(nodes.begin(), nodes.end()))),
                       std::ssize(nodes), width);
  };
}

void name_nodes_and_classes(GraphSource& graph, const py::object& given) {
  if (const py::object names = given.attr("node_names"); !names.is_none()) {
    graph.node_names = names.cast<std::shared_ptr<NodeNames>>();
    graph.held_bytes += graph.node_names->held_bytes();
  }
  if (graph.labels.values.empty()) return;
  graph.labels.names = given.attr("class_names").cast<std::vector<std::string>>();
}

Source read_given(const Held& held, const LoadOptions& options) {
  const py::gil_scoped_acquire gil;
  const py::object& given = *held;
  Source source;
  for (const auto& file : given.attr("files").cast<std::vector<std::string>>())
    source.files.add(file);
  ArraySet arrays(given.attr("name").cast<std::string>(), arrays_in_place(given.attr("arrays")));
  std::optional<NodeId> nodes;
  if (const auto count = given.attr("num_nodes").cast<std::optional<int64_t>>())
    nodes = checked_node_count(*count);
  GraphSource& graph = source.graph;
  {
    const py::gil_scoped_release others_may_run;
    graph = read_array_graph(std::move(arrays), options, nodes);
  }
  graph.origin = given.attr("origin").cast<std::string>();
  if (!given.attr("edges").is_none()) stream_edge_chunks(graph, given.attr("edges"));
  if (!given.attr("features").is_none()) stream_feature_chunks(graph, given.attr("features"));
  name_nodes_and_classes(graph, given);

  LoadOptions separate = options;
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
