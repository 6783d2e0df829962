#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/ids.h>

namespace hindsight {

/// The user's id for each node, in the source's numbering. That numbering sorts the ids, so it does
/// not depend on the order of any file, and finding one needs no index.
class NodeNames {
 public:
  /// Natural numbers come first, by value. Other text follows by bytes, with ASCII letter case
  /// breaking only ties.
  static bool before(std::string_view first, std::string_view second);

  /// `text` is each name followed by a zero byte. Throws InputError unless they rise.
  explicit NodeNames(std::string text);

  NodeId size() const { return static_cast<NodeId>(starts_.size() - 1); }
  std::string_view name(NodeId node) const {
    return std::string_view(text_).substr(starts_[node], starts_[node + 1] - starts_[node] - 1);
  }
  std::optional<NodeId> find(std::string_view wanted) const;

  // Internal.

  const std::string& text() const { return text_; }
  int64_t held_bytes() const { return std::ssize(text_) + (8 * std::ssize(starts_)); }

 private:
  std::string text_;
  std::vector<int64_t> starts_;
};

}  // namespace hindsight
