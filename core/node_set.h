#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include <hindsight/core/ids.h>

namespace hindsight {

/// A set of nodes that lists and numbers its members in order, without a sort.
class NodeSet {
 public:
  explicit NodeSet(NodeId num_nodes) : words_((int64_t{num_nodes} + 63) / 64) {}

  void insert(NodeId node) { words_[node / 64] |= bit(node); }
  void erase(NodeId node) { words_[node / 64] &= ~bit(node); }
  bool contains(NodeId node) const { return (words_[node / 64] & bit(node)) != 0; }

  std::vector<NodeId> members() const {
    std::vector<NodeId> nodes;
    for (int64_t word = 0; word < std::ssize(words_); ++word) {
      for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        nodes.push_back(static_cast<NodeId>((word * 64) + std::countr_zero(bits)));
      }
    }
    return nodes;
  }

  /// Makes `place_of` answer, until the set changes. Returns the number of members.
  NodeId number() {
    before_.resize(words_.size());
    NodeId count = 0;
    for (size_t word = 0; word < words_.size(); ++word) {
      before_[word] = count;
      count += std::popcount(words_[word]);
    }
    return count;
  }
  /// A member's index in `members()`.
  NodeId place_of(NodeId node) const {
    return before_[node / 64] + std::popcount(words_[node / 64] & (bit(node) - 1));
  }

 private:
  static uint64_t bit(NodeId node) { return uint64_t{1} << (static_cast<uint32_t>(node) % 64U); }

  std::vector<uint64_t> words_;
  std::vector<NodeId> before_;
};

}  // namespace hindsight
