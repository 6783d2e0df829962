// The search for features that give the labels away.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/label_checks.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/io/source/pieces.h>

namespace hindsight {
namespace {

// A row's non-zeros, as columns and values.
using RowEntries = std::vector<std::pair<int32_t, float>>;

// Follows the columns that have had one value within each class of one label. They are a copy of
// it if they tell all its classes apart, as a renamed or one-hot label does.
class CopyTrace {
 public:
  CopyTrace(int64_t label, int64_t width) : label_(label), varies_(width) {}

  int64_t label() const { return label_; }

  void add(int32_t of_class, const RowEntries& row) {
    Members& members = classes_[of_class];
    if (members.count++ == 0) members.first_row = row;
    differences_.clear();
    std::ranges::set_symmetric_difference(row, members.first_row, std::back_inserter(differences_));
    for (const auto& [column, value] : differences_) varies_[column] = true;
  }

  // No later row can change that.
  bool refuted() const {
    std::set<RowEntries> distinct;
    return std::ranges::count(varies_, false) == 0 ||
           std::ranges::any_of(classes_, [&](const auto& entry) {
             return !distinct.insert(steady_entries(entry.second)).second;
           });
  }

  // Among few nodes, some column may follow the labels by chance.
  bool beyond_chance() const {
    constexpr double kOdds = 1e6;
    double log_arrangements = 0;
    int64_t nodes = 0;
    for (const auto& [label, members] : classes_) {
      for (int64_t member = 1; member <= members.count; ++member) {
        ++nodes;
        if (member > 1) log_arrangements += std::log(nodes) - std::log(member);
      }
    }
    return log_arrangements > std::log(kOdds * static_cast<double>(varies_.size()));
  }

  std::vector<int32_t> telling_columns() const {
    std::map<RowEntries::value_type, size_t> classes_with;
    for (const auto& [label, members] : classes_) {
      for (const auto& entry : steady_entries(members)) ++classes_with[entry];
    }
    std::set<int32_t> columns;
    for (const auto& [entry, count] : classes_with) {
      if (count < classes_.size()) columns.insert(entry.first);
    }
    return {columns.begin(), columns.end()};
  }

 private:
  struct Members {
    int64_t count = 0;
    RowEntries first_row;
  };

  RowEntries steady_entries(const Members& members) const {
    RowEntries steady = members.first_row;
    std::erase_if(steady, [&](const auto& entry) { return varies_[entry.first]; });
    return steady;
  }

  int64_t label_;  // Its column among the labels.
  std::vector<bool> varies_;
  std::map<int32_t, Members> classes_;
  RowEntries differences_;
};

RowEntries entries_of(const Features& rows, int64_t row) {
  const int64_t begin = rows.sparse() ? rows.offsets[row] : row * rows.width;
  const int64_t end = rows.sparse() ? rows.offsets[row + 1] : begin + rows.width;
  RowEntries entries;
  for (int64_t at = begin; at < end; ++at) {
    const auto column = rows.sparse() ? rows.columns[at] : static_cast<int32_t>(at - begin);
    // What is not finite is refused later, by name.
    if (rows.values[at] != 0 && std::isfinite(rows.values[at]))
      entries.emplace_back(column, rows.values[at]);
  }
  return entries;
}

void stream_found_features(const Source& source, const TakeFeatures& take) {
  const GraphSource& graph = source.graph;
  if (source.held) {
    stream_rows(source.held->features, graph.num_nodes, take);
  } else if (!graph.feature_lookup) {
    graph.features(take);
  } else {
    for (NodeRange rows; rows.end < graph.num_nodes;) {
      rows = next_dense_piece(graph.num_nodes, graph.feature_width, rows.end);
      std::vector<NodeId> nodes = ids_in(rows);
      std::erase_if(nodes, [&](NodeId node) { return !graph.labels.labeled(node); });
      if (!nodes.empty()) take(nodes, graph.feature_lookup(nodes));
    }
  }
}

// A trace for each label that varies, since any other would never be refuted.
std::vector<CopyTrace> start_traces(const GraphSource& graph) {
  const Labels& labels = graph.labels;
  const std::vector<int64_t> sizes = class_sizes(labels);
  const int64_t labelled =
      graph.num_nodes - (std::ranges::count(labels.values, Labels::kUnlabeled) / labels.width());
  const auto varies = [&](int64_t size) { return size > 0 && size < labelled; };
  std::vector<CopyTrace> traces;
  for (int64_t label = 0; label < labels.width(); ++label) {
    if (labels.multi_label ? varies(sizes[label]) : std::ranges::any_of(sizes, varies))
      traces.emplace_back(label, graph.feature_width);
  }
  return traces;
}

[[noreturn]] void refuse_label_copy(const GraphSource& graph, const CopyTrace& trace) {
  constexpr size_t kMostShown = 8;
  const auto names = graph.column_names.find("feature-columns");
  const std::vector<int32_t> columns = trace.telling_columns();
  std::vector<std::string> shown;
  for (const int32_t column : std::span(columns).first(std::min(columns.size(), kMostShown))) {
    const bool named = names != graph.column_names.end() && column < std::ssize(names->second);
    shown.push_back(named ? fmt::format("'{}'", printable(names->second[column]))
                          : std::to_string(column));
  }
  const bool one = columns.size() == 1;
  throw InputError(
      "{}: feature column{} {}{} {} a copy of the label{}, so any score would be false; leave {} "
      "out of the features (for tables, with --feature-columns), or pass --allow-label-copy",
      graph.name, one ? "" : "s", fmt::join(shown, ", "),
      shown.size() < columns.size() ? " and more" : "", one ? "is" : "are",
      graph.labels.multi_label
          ? fmt::format(" '{}'", printable(name_of_class(graph.labels, trace.label())))
          : "",
      one ? "it" : "them");
}

}  // namespace

void require_no_label_copy(const Source& source) {
  struct AllRefuted : std::exception {};
  const GraphSource& graph = source.graph;
  const Labels& labels = graph.labels;
  if (graph.feature_width == 0 || labels.values.empty()) return;
  std::vector<CopyTrace> traces = start_traces(graph);
  if (traces.empty()) return;
  try {
    stream_found_features(source, [&](std::span<const NodeId> nodes, const Features& rows) {
      for (int64_t row = 0; row < std::ssize(nodes); ++row) {
        const NodeId node = nodes[row];
        // An import refuses a stream that names other nodes.
        if (node < 0 || node >= graph.num_nodes) throw AllRefuted();
        if (!labels.labeled(node) || std::ranges::binary_search(graph.rowless, node)) continue;
        const RowEntries entries = entries_of(rows, row);
        for (CopyTrace& trace : traces)
          trace.add(labels.values[(node * labels.width()) + trace.label()], entries);
      }
      std::erase_if(traces, [](const CopyTrace& trace) { return trace.refuted(); });
      if (traces.empty()) throw AllRefuted();
    });
  } catch (const AllRefuted&) {
    return;
  }
  for (const CopyTrace& trace : traces) {
    if (trace.beyond_chance()) refuse_label_copy(graph, trace);
  }
}

}  // namespace hindsight
