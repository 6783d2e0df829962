#pragma once

#include <filesystem>
#include <optional>

#include <hindsight/io/stored/import.h>
#include <hindsight/io/stored/import_edges.h>
#include <hindsight/io/stored/stored_parts.h>

namespace hindsight {

/// The memory for the sorter, in an import's steps before and after the nodes are renumbered.
struct SortBudgets {
  int64_t before = 0;
  int64_t after = 0;
};
SortBudgets sort_budgets(const GraphSource& source, const ImportOptions& options);

/// What the manifest can say before the edges are sorted and cut.
Manifest draft_manifest(const GraphSource& source, const ImportOptions& options);

/// write_dataset in two steps, of which only the second needs a folder.
class Importer {
 public:
  /// Orders the nodes. `source` must outlive it.
  Importer(const GraphSource& source, ImportOptions options);

  /// Call it once. With an empty `folder`, the files have no names, and last while they are open.
  StoredParts write(const std::filesystem::path& folder);
  EdgeId merged_edges() const { return merged_edges_; }  ///< Known after `write`.

 private:
  ImportStep step(std::string_view task, int64_t items, int64_t memory, ArrayMaker make) const;
  SortedEdges sort_listed_edges(int64_t memory, ArrayMaker make) const;
  NodeOrder ask_for_order(const SortedEdges& graph) const;
  SortedEdges write_edges(std::span<const NodeId> new_id, ArrayMaker make);

  const GraphSource* source_;
  ImportOptions options_;
  SortBudgets budgets_;
  std::optional<SortedEdges> unordered_;
  NodeOrder order_;
  EdgeId merged_edges_ = 0;
};

}  // namespace hindsight
