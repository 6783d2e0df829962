#pragma once

#include <optional>
#include <vector>

#include <hindsight/io/text/layout.h>

namespace hindsight::text {

inline constexpr std::string_view kEdgeHeaderFlag = "--edge-header";

struct EdgeColumns {
  size_t source = 0;
  size_t target = 1;
  std::optional<size_t> weight;
  std::vector<size_t> attributes;
};

Layout find_edge_layout(const TextFile& file, const TableOptions& options,
                        const Reporter& reporter);

/// Says what it chose where there was a choice. Throws InputError where that is ambiguous.
EdgeColumns choose_edge_columns(const Layout& layout, const TableOptions& options,
                                const Reporter& reporter);

}  // namespace hindsight::text
