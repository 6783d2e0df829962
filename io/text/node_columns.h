#pragma once

#include <optional>
#include <vector>

#include <hindsight/io/load.h>
#include <hindsight/io/text/layout.h>

namespace hindsight::text {

inline constexpr std::string_view kNodeHeaderFlag = "--node-header";

/// A node table, and what is to be taken from it.
struct NodeColumns {
  Layout layout;
  std::optional<size_t> id;    ///< Without one, the rows are the nodes 0, 1, 2 and so on.
  std::vector<size_t> labels;  ///< Several are multi-label.
  std::vector<size_t> features;
  std::vector<size_t> id_features;
  std::optional<size_t> split;
};

Layout find_node_layout(const TextFile& file, const TableOptions& options,
                        const Reporter& reporter);

/// Shares the options out between the features' table and the labels' table, either of which may be
/// absent, and says what it chose. Throws InputError where that is ambiguous.
std::vector<NodeColumns> choose_node_columns(std::optional<Layout> features,
                                             std::optional<Layout> labels,
                                             const LoadOptions& options);

}  // namespace hindsight::text
