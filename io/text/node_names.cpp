#include <algorithm>
#include <ranges>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/dataset.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/words.h>

namespace hindsight {

bool NodeNames::before(std::string_view first, std::string_view second) {
  const bool number = text::is_natural(first);
  if (number != text::is_natural(second)) return number;
  if (number) return std::pair(first.size(), first) < std::pair(second.size(), second);
  const auto folded = [](char letter) { return static_cast<unsigned char>(text::lower(letter)); };
  const auto [one, other] = std::ranges::mismatch(first, second, {}, folded, folded);
  if (other == second.end()) return one == first.end() && first < second;
  return one == first.end() || folded(*one) < folded(*other);
}

NodeNames::NodeNames(std::string text) : text_(std::move(text)) {
  if (!text_.empty() && text_.back() != '\0') throw InputError("the last node name has no end");
  starts_.reserve(checked_node_count(std::ranges::count(text_, '\0')) + size_t{1});
  starts_.push_back(0);
  for (size_t end = text_.find('\0'); end != std::string::npos; end = text_.find('\0', end + 1)) {
    starts_.push_back(static_cast<int64_t>(end + 1));
  }
  for (NodeId node = 1; node < size(); ++node) {
    if (before(name(node - 1), name(node))) continue;
    throw InputError("node names must rise, but '{}' follows '{}'", printable(name(node)),
                     printable(name(node - 1)));
  }
}

std::optional<NodeId> NodeNames::find(std::string_view wanted) const {
  const auto nodes = std::views::iota(NodeId{0}, size());
  const auto found =
      std::ranges::lower_bound(nodes, wanted, before, [&](NodeId node) { return name(node); });
  if (found == nodes.end() || name(*found) != wanted) return std::nullopt;
  return *found;
}

}  // namespace hindsight
