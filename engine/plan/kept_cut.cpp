#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/engine/plan/kept_cut.h>

namespace hindsight {
namespace {

std::string cut_array_name(const Cut& cut, std::string_view array) {
  return fmt::format("cut/{}/{}", cut.graph, array);
}

SavedTensor saved_ids(std::span<const NodeId> ids) {
  return {
      "Int", {std::ssize(ids)}, static_cast<int64_t>(ids.size_bytes()), [ids](const ByteSink& out) {
        out(std::as_bytes(ids));
      }};
}

std::vector<NodeId> read_saved_ids(const Checkpoint& checkpoint, const std::string& name) {
  const auto found = checkpoint.arrays.find(name);
  if (found == checkpoint.arrays.end() || found->second.bytes % sizeof(NodeId) != 0) return {};
  std::vector<NodeId> ids(found->second.bytes / sizeof(NodeId));
  std::byte* next = std::as_writable_bytes(std::span(ids)).data();
  found->second.stream(
      [&](std::span<const std::byte> some) { next = std::ranges::copy(some, next).out; });
  return ids;
}

}  // namespace

void keep_cut(Checkpoint& checkpoint, const Cut& cut, const Clusters& clusters,
              const std::vector<NodeId>& old_id) {
  checkpoint.cuts[cut.graph] = cut.record();
  checkpoint.arrays[cut_array_name(cut, "clusters")] = saved_ids(clusters.offsets);
  checkpoint.arrays[cut_array_name(cut, "user_ids")] = saved_ids(old_id);
}

std::optional<Partition> kept_cut(const Cut& cut, NodeId nodes, const DiskOptions& disk) {
  std::error_code absent;
  if (!std::filesystem::exists(cut.checkpoint, absent)) return {};
  const Checkpoint found = open_checkpoint(cut.checkpoint, std::make_shared<Disk>(disk)).contents;
  if (!found.cuts.contains(cut.graph) || found.cuts.at(cut.graph) != cut.record()) return {};
  Partition kept{.clusters = {read_saved_ids(found, cut_array_name(cut, "clusters"))},
                 .old_id = read_saved_ids(found, cut_array_name(cut, "user_ids"))};
  if (std::ssize(kept.old_id) != nodes) return {};
  kept.new_id = checked_new_ids(kept.clusters, kept.old_id, nodes);
  return kept;
}

}  // namespace hindsight
