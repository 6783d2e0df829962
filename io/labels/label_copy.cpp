// The search for features, and for separate graphs, that give the labels away.

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/label_checks.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/text/words.h>

namespace hindsight {
namespace {

// A row's non-zeros, as columns and values.
using RowEntries = std::vector<std::pair<int32_t, double>>;

// A copy may be wrong in one of this many rows.
constexpr int64_t kRowsPerMistake = 50;

// Follows the columns that have had one value within each class of one label, but for a few
// mistakes. They are a copy of it if they tell all its classes apart, as a renamed or one-hot label
// does. Mistakes are held against the `contested` nodes, those outside the largest class, so that a
// strong sign of a rare class is no copy.
class CopyTrace {
 public:
  CopyTrace(int64_t label, int64_t width, int64_t contested)
      : label_(label),
        width_(width),
        contested_(contested),
        most_mistakes_(contested / kRowsPerMistake) {}

  int64_t label() const { return label_; }
  int64_t contested() const { return contested_; }

  void add(int32_t of_class, const RowEntries& row) {
    ++rows_;
    if (const auto known = classes_.find(of_class); known != classes_.end()) {
      compare(row, known->second);
      return;
    }
    // A class's first row may be a mistake, so its first three vote.
    std::vector<RowEntries>& voters = voters_[of_class];
    voters.push_back(row);
    if (voters.size() < (most_mistakes_ > 0 ? 3 : 1)) return;
    std::map<RowEntries::value_type, size_t> votes;
    for (const RowEntries& voter : voters) {
      for (const auto& entry : voter) ++votes[entry];
    }
    Members& members = classes_[of_class];
    for (const auto& [entry, count] : votes) {
      if (2 * count > voters.size()) members.usual.push_back(entry);
    }
    for (const RowEntries& voter : std::exchange(voters, {})) compare(voter, members);
  }

  // Whether the rows so far have so many mistakes that the rest need not be read.
  bool refuted() const {
    const int64_t allowed = std::min(most_mistakes_, 4 + (2 * rows_ / kRowsPerMistake));
    const auto steady = [&](int32_t column) { return mistakes_in(column) <= allowed; };
    const auto varies = [&](const auto& entry) { return !steady(entry.first); };
    return std::ranges::count_if(mistakes_, varies) == width_ || !tells_classes_apart(steady);
  }

  // After the last row: the columns of the copy, or none.
  std::set<int32_t> copies() const {
    std::map<int32_t, int64_t> filled;
    std::map<RowEntries::value_type, size_t> classes_with;
    for (const auto& [label, members] : classes_) {
      for (const auto& entry : members.usual) {
        filled[entry.first] += members.count;
        ++classes_with[entry];
      }
    }
    const auto steady = [&](int32_t column) {
      return mistakes_in(column) <= std::min(most_mistakes_, filled[column] / kRowsPerMistake);
    };
    if (!tells_classes_apart(steady) || !beyond_chance()) return {};
    std::set<int32_t> columns;
    for (const auto& [entry, count] : classes_with) {
      if (count < classes_.size() && steady(entry.first)) columns.insert(entry.first);
    }
    return columns;
  }

 private:
  struct Members {
    int64_t count = 0;
    RowEntries usual;
  };

  void compare(const RowEntries& row, Members& members) {
    ++members.count;
    RowEntries differences;
    std::ranges::set_symmetric_difference(row, members.usual, std::back_inserter(differences));
    int32_t last = -1;
    for (const auto& [column, value] : differences) {
      if (std::exchange(last, column) != column) ++mistakes_[column];
    }
  }

  int64_t mistakes_in(int32_t column) const {
    const auto found = mistakes_.find(column);
    return found == mistakes_.end() ? 0 : found->second;
  }

  bool tells_classes_apart(const std::function<bool(int32_t column)>& steady) const {
    std::set<RowEntries> distinct;
    for (auto [label, members] : classes_) {
      std::erase_if(members.usual, [&](const auto& entry) { return !steady(entry.first); });
      if (!distinct.insert(std::move(members.usual)).second) return false;
    }
    return true;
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
    return log_arrangements > std::log(kOdds * static_cast<double>(width_));
  }

  int64_t label_;  // Its column among the labels.
  int64_t width_;
  int64_t contested_;
  int64_t most_mistakes_;
  int64_t rows_ = 0;
  std::map<int32_t, Members> classes_;
  std::map<int32_t, std::vector<RowEntries>> voters_;
  std::unordered_map<int32_t, int64_t> mistakes_;
};

// Follows the columns of whole numbers that rise or fall from each row to the next, as a serial
// number does. Where the rows are sorted by a label, such a column tells it.
class SerialTrace {
 public:
  SerialTrace(const GraphSource& graph, const std::vector<CopyTrace>& labels) : graph_(&graph) {
    // In any other order, the label changes at about every contested node.
    for (const CopyTrace& trace : labels) changes_left_[trace.label()] = trace.contested() / 4;
  }

  void add(NodeId node, const RowEntries& row) {
    if (refuted()) return;
    if (++rows_ <= 2) {
      for (const auto& [column, value] : row) {
        if (column < graph_->feature_width) steps_[column] = 0;
      }
    }
    if (rows_ > 1) compare_with_last(node, row);
    last_node_ = node;
    last_row_ = row;
  }

  bool refuted() const { return changes_left_.empty() || (rows_ > 1 && steps_.empty()); }

  // After the last row.
  std::optional<int32_t> serial_column() const {
    constexpr int64_t kFewestRows = 50;
    const auto found = std::ranges::find_if(steps_, [](auto& step) { return step.second != 0; });
    if (refuted() || rows_ < kFewestRows || found == steps_.end()) return std::nullopt;
    return found->first;
  }

 private:
  static double value_in(const RowEntries& row, int32_t column) {
    const auto found = std::ranges::lower_bound(row, column, {}, &RowEntries::value_type::first);
    return found != row.end() && found->first == column ? found->second : 0;
  }

  // From 1989 to 2039, in seconds or any finer unit. Labels may honestly follow the time.
  bool is_unix_time(int32_t column, double value) const {
    const auto names = graph_->column_names.find("feature-columns");
    if (names != graph_->column_names.end() && column < std::ssize(names->second)) {
      const std::string& name = names->second[column];
      if (name.ends_with("Id") || text::has_word(name, {"id", "no", "number", "key"})) return false;
    }
    if (column < std::ssize(graph_->feature_bases)) value += graph_->feature_bases[column];
    while (value > 1e11) value /= 1000;
    return value > 6e8 && value < 2.2e9;
  }

  void compare_with_last(NodeId node, const RowEntries& row) {
    constexpr double kLastExactInteger = 1 << 24;
    const Labels& labels = graph_->labels;
    for (auto at = changes_left_.begin(); at != changes_left_.end();) {
      const auto label = [&](NodeId of) {
        return labels.values[(of * labels.width()) + at->first];
      };
      const bool spent = label(node) != label(last_node_) && --at->second < 0;
      at = spent ? changes_left_.erase(at) : std::next(at);
    }
    for (auto at = steps_.begin(); at != steps_.end();) {
      auto& [column, step] = *at;
      const double value = value_in(row, column);
      const double change = value - value_in(last_row_, column);
      if (step == 0) step = change;
      // Float32 may have rounded two large numbers to one.
      const bool goes_on = change == 0 ? std::abs(value) >= kLastExactInteger : change * step > 0;
      const bool serial =
          goes_on && value == std::floor(value) && (rows_ != 2 || !is_unix_time(column, value));
      at = serial ? std::next(at) : steps_.erase(at);
    }
  }

  const GraphSource* graph_;
  std::map<int64_t, int64_t> changes_left_;  // For each label by which the rows may be sorted.
  std::map<int32_t, double> steps_;          // Each column's first change.
  int64_t rows_ = 0;
  NodeId last_node_ = 0;
  RowEntries last_row_;
};

// The id features follow the other columns.
RowEntries entries_of(const GraphSource& graph, NodeId node, const Features& rows, int64_t row) {
  const int64_t begin = rows.sparse() ? rows.offsets[row] : row * rows.width;
  const int64_t end = rows.sparse() ? rows.offsets[row + 1] : begin + rows.width;
  RowEntries entries;
  for (int64_t at = begin; at < end; ++at) {
    const auto column = rows.sparse() ? rows.columns[at] : static_cast<int32_t>(at - begin);
    // What is not finite is refused later, by name.
    if (rows.values[at] != 0 && std::isfinite(rows.values[at]))
      entries.emplace_back(column, rows.values[at]);
  }
  const IdFeatures& ids = graph.id_features;
  for (int64_t column = 0; column < ids.width; ++column)
    entries.emplace_back(graph.feature_width + column, ids.values[(node * ids.width) + column]);
  return entries;
}

void stream_found_features(const GraphSource& graph, const TakeFeatures& take) {
  if (!graph.feature_lookup && graph.feature_width > 0) {
    graph.features(take);
  } else {
    for (NodeRange rows; rows.end < graph.num_nodes;) {
      rows = next_dense_piece(graph.num_nodes, graph.feature_width + graph.id_features.width,
                              rows.end);
      std::vector<NodeId> nodes = ids_in(rows);
      std::erase_if(nodes, [&](NodeId node) { return !graph.labels.labeled(node); });
      if (!nodes.empty())
        take(nodes, graph.feature_width > 0 ? graph.feature_lookup(nodes) : Features());
    }
  }
}

// A trace for each label that varies, since any other would never be refuted.
std::vector<CopyTrace> start_traces(const GraphSource& graph) {
  const Labels& labels = graph.labels;
  const std::vector<int64_t> sizes = class_sizes(labels);
  const int64_t width = graph.feature_width + graph.id_features.width;
  const int64_t labelled = count_labeled(labels);
  std::vector<CopyTrace> traces;
  for (int64_t label = 0; label < labels.width() && width > 0 && labelled > 0; ++label) {
    const int64_t largest = labels.multi_label ? std::max(sizes[label], labelled - sizes[label])
                                               : std::ranges::max(sizes);
    if (largest < labelled) traces.emplace_back(label, width, labelled - largest);
  }
  return traces;
}

std::string shown_column(const GraphSource& graph, int64_t column) {
  const bool id = column >= graph.feature_width;
  const auto names = graph.column_names.find(id ? "id-features" : "feature-columns");
  if (id) column -= graph.feature_width;
  if (names != graph.column_names.end() && column < std::ssize(names->second))
    return fmt::format("'{}'", printable(names->second[column]));
  return fmt::format("{}{}", column, id ? " of the id features" : "");
}

void refuse_if_copied(const GraphSource& graph, const CopyTrace& trace) {
  constexpr size_t kMostShown = 8;
  const std::set<int32_t> columns = trace.copies();
  if (columns.empty()) return;
  std::vector<std::string> shown;
  for (const int32_t column : std::views::take(columns, kMostShown))
    shown.push_back(shown_column(graph, column));
  const bool one = columns.size() == 1;
  throw InputError(
      "{}: feature column{} {}{} {} a copy of the label{} in all or nearly all rows, so any score "
      "would be false; leave {} out (for tables, of --feature-columns or --id-features), or pass "
      "--allow-label-copy",
      graph.name, one ? "" : "s", fmt::join(shown, ", "),
      shown.size() < columns.size() ? " and more" : "", one ? "is" : "are",
      graph.labels.multi_label
          ? fmt::format(" '{}'", printable(name_of_class(graph.labels, trace.label())))
          : "",
      one ? "it" : "them");
}

// Of the features of the sorted `nodes`, in whatever order and form they are streamed.
uint64_t inputs_hash(const GraphSource& graph, const std::vector<NodeId>& nodes) {
  uint64_t sum = 0;
  stream_found_features(graph, [&](std::span<const NodeId> some, const Features& rows) {
    for (int64_t row = 0; row < std::ssize(some); ++row) {
      if (!std::ranges::binary_search(nodes, some[row])) continue;
      const uint64_t weight = std::hash<double>()(some[row] + 1) | 1U;
      for (const auto& [column, value] : entries_of(graph, some[row], rows, row))
        sum += weight * std::hash<double>()(column + 1) * std::hash<double>()(value);
    }
  });
  return sum;
}

// It tells graphs apart, and stays the same when an import reverses and merges edges.
std::vector<NodeId> highest_neighbors(const GraphSource& graph) {
  std::vector<NodeId> highest(graph.num_nodes, -1);
  graph.edges([&](const EdgeChunk& edges) {
    for (size_t at = 0; at < edges.sources.size(); ++at) {
      const NodeId source = edges.sources[at];
      const NodeId target = edges.targets[at];
      highest.at(source) = std::max(highest.at(source), target);
      highest.at(target) = std::max(highest.at(target), source);
    }
  });
  return highest;
}

}  // namespace

void require_no_label_copy(const Source& source) {
  struct AllRefuted : std::exception {};
  const GraphSource& graph = source.graph;
  const Labels& labels = graph.labels;
  if (labels.values.empty()) return;
  std::vector<CopyTrace> traces = start_traces(graph);
  if (traces.empty()) return;
  SerialTrace serial(graph, traces);
  const auto all_refuted = [&] { return traces.empty() && serial.refuted(); };
  try {
    stream_found_features(graph, [&](std::span<const NodeId> nodes, const Features& rows) {
      for (int64_t row = 0; row < std::ssize(nodes); ++row) {
        const NodeId node = nodes[row];
        // An import refuses a stream that names other nodes.
        if (node < 0 || node >= graph.num_nodes || all_refuted()) throw AllRefuted();
        if (!labels.labeled(node) || std::ranges::binary_search(graph.rowless, node)) continue;
        const RowEntries entries = entries_of(graph, node, rows, row);
        serial.add(node, entries);
        for (CopyTrace& trace : traces)
          trace.add(labels.values[(node * labels.width()) + trace.label()], entries);
        if (std::has_single_bit(static_cast<uint64_t>(row)))
          std::erase_if(traces, std::mem_fn(&CopyTrace::refuted));
      }
      std::erase_if(traces, std::mem_fn(&CopyTrace::refuted));
      if (all_refuted()) throw AllRefuted();
    });
  } catch (const AllRefuted&) {
    return;
  }
  for (const CopyTrace& trace : traces) refuse_if_copied(graph, trace);
  if (const std::optional<int32_t> column = serial.serial_column()) {
    throw InputError(
        "{}: feature column {} numbers the rows, which are sorted by label, so any score would be "
        "false; leave it out (for tables, of --feature-columns), or pass --allow-label-copy",
        graph.name, shown_column(graph, *column));
  }
}

void require_other_graph(const GraphSource& training, const GraphSource& other) {
  const Labels& labels = training.labels;
  if (training.num_nodes != other.num_nodes || training.feature_width != other.feature_width ||
      labels.values.size() != other.labels.values.size())
    return;
  std::vector<NodeId> shared;
  for (const NodeId node : training.splits.train) {
    if (!other.labels.labeled(node)) continue;
    const auto own = std::span(labels.values).subspan(node * labels.width(), labels.width());
    if (!std::equal(own.begin(), own.end(), &other.labels.values[node * labels.width()])) return;
    shared.push_back(node);
  }
  if (shared.empty() || inputs_hash(training, shared) != inputs_hash(other, shared) ||
      highest_neighbors(training) != highest_neighbors(other))
    return;
  throw InputError(
      "{} is the training graph again, so {} training nodes would be scored, which flatters the "
      "scores; give another graph, or one that labels only other nodes, or pass "
      "--allow-split-overlap",
      other.name, shared.size());
}

}  // namespace hindsight
