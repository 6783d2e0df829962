#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/stored/edge_records.h>
#include <hindsight/io/stored/matrix_shape.h>
#include <hindsight/io/stored/stored_array.h>

namespace hindsight {

/// An edge as the bytes of its ids, its weight if it has one, and its attributes.
struct EdgeRecord {
  static constexpr int64_t kIdWords = sizeof(PlainEdge) / sizeof(float);

  static int64_t words_for(const MatrixShape& shape) {
    return kIdWords + (shape.valued ? 1 : 0) + shape.attribute_width;
  }

  std::span<const float> words;
  bool weighted = false;

  PlainEdge ids() const {
    PlainEdge edge{};
    std::memcpy(&edge, words.data(), sizeof(edge));
    return edge;
  }
  float weight() const { return weighted ? words[kIdWords] : 0; }
  std::span<const float> attributes() const { return words.subspan(kIdWords + (weighted ? 1 : 0)); }

  bool operator<(const EdgeRecord& other) const {
    if (ids().key() != other.ids().key()) return ids() < other.ids();
    const std::weak_ordering order = compare_attributes(attributes(), other.attributes());
    return std::is_lt(std::is_eq(order) ? std::strong_order(weight(), other.weight()) : order);
  }
};

/// Turns sorted records back into chunks.
class RecordOutlet {
 public:
  RecordOutlet(const TakeEdges& take, int64_t width)
      : take_(take), most_(std::min<int64_t>(edges_per_piece(width), 8192)) {}

  void put(const EdgeRecord& record) {
    sources_.push_back(static_cast<NodeId>(record.ids().source));
    targets_.push_back(static_cast<NodeId>(record.ids().target));
    if (record.weighted) weights_.push_back(record.weight());
    attributes_.insert(attributes_.end(), record.attributes().begin(), record.attributes().end());
    if (std::ssize(sources_) == most_) flush();
  }

  void flush() {
    take_({sources_, targets_, weights_, attributes_});
    sources_.clear();
    targets_.clear();
    weights_.clear();
    attributes_.clear();
  }

 private:
  const TakeEdges& take_;
  int64_t most_;
  std::vector<NodeId> sources_;
  std::vector<NodeId> targets_;
  std::vector<float> weights_;
  std::vector<float> attributes_;
};

/// One run of the scratch file, read through its share of the memory. All is counted in words.
struct RecordRun {
  std::span<float> buffer;
  int64_t next = 0;
  int64_t end = 0;
  std::span<float> unread;

  bool refill(const StoredArray& file) {
    if (!unread.empty()) return true;
    unread = buffer.first(std::min(std::ssize(buffer), end - next));
    file.read(std::exchange(next, next + std::ssize(unread)), unread);
    return !unread.empty();
  }
};

}  // namespace hindsight
