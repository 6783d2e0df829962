#include <string>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/source_checks.h>
#include <hindsight/io/stored/import_edges.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/text_graph.h>
#include <hindsight/tests/io/text/fuzz_targets.h>

namespace hindsight::test {
namespace {

text::TextFile file_holding(const std::string& name, std::span<const std::byte> bytes) {
  const std::string copy(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return {.name = name, .open = [=] { return stream_of_bytes(name, copy); }};
}

text::TextFile fixed_edges() {
  return file_holding("edges", std::as_bytes(std::span(std::string_view("0,1\n1,2\n"))));
}

// Whatever the reader accepts must be a sound graph, so these checks must never be what refuses it.
void require_sound(const GraphSource& graph, int64_t feature_rows) {
  try {
    stream_checked_edges(graph, [](const EdgeChunk&) {});
    GraphSource unsplit = graph;
    unsplit.splits = {};
    validate_nodes(unsplit);
  } catch (const InputError& fault) {
    throw Error("the reader let through: {}", fault.what());
  }
  if (feature_rows != (graph.feature_width > 0 ? graph.num_nodes : 0)) {
    throw Error("got {} feature rows for {} nodes", feature_rows, graph.num_nodes);
  }
}

void read_text_or_refuse(const text::GraphFiles& files) {
  try {
    const GraphSource graph = text::read_text_graph(files, {.disk = {.method = IoMethod::kPread}});
    int64_t rows = 0;
    if (graph.features) {
      graph.features(
          [&](std::span<const NodeId> nodes, const Features&) { rows += std::ssize(nodes); });
    }
    require_sound(graph, rows);
  } catch (const InputError&) {
    return;
  }
}

template <typename T>
void read_numbers_or_refuse(std::span<const std::byte> bytes) {
  try {
    text::LineReader lines(file_holding("rows", bytes).open());
    std::vector<T> row;
    while (text::append_row(lines, row) > 0) row.clear();
  } catch (const InputError&) {
    return;
  }
}

}  // namespace

void fuzz_number_rows(std::span<const std::byte> bytes) {
  read_numbers_or_refuse<int64_t>(bytes);
  read_numbers_or_refuse<float>(bytes);
}

void fuzz_edge_list(std::span<const std::byte> bytes) {
  read_text_or_refuse({.edges = file_holding("edges", bytes)});
}

void fuzz_node_table(std::span<const std::byte> bytes) {
  read_text_or_refuse({.edges = fixed_edges(), .features = file_holding("nodes", bytes)});
  read_text_or_refuse({.edges = fixed_edges(), .labels = file_holding("nodes", bytes)});
}

void fuzz_json_features(std::span<const std::byte> bytes) {
  read_text_or_refuse({.edges = fixed_edges(), .features = file_holding("x.json", bytes)});
}

}  // namespace hindsight::test
