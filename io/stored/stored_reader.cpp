#include <algorithm>
#include <memory>
#include <vector>

#include <hindsight/core/reorder.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/column_names.h>
#include <hindsight/io/source/source.h>
#include <hindsight/io/stored/stored_dataset.h>
#include <hindsight/io/stored/stored_parts.h>

namespace hindsight {
namespace {

Labels labels_by_user_id(Labels labels, std::span<const NodeId> user_ids) {
  scatter_rows_in_place(labels.values, labels.width(), user_ids);
  return labels;
}

IdFeatures id_features_by_user_id(IdFeatures ids, std::span<const NodeId> user_ids) {
  scatter_rows_in_place(ids.values, ids.width, user_ids);
  return ids;
}

Splits splits_by_user_id(Splits splits, std::span<const NodeId> user_ids) {
  for (std::vector<NodeId>* split : {&splits.train, &splits.val, &splits.test}) {
    for (NodeId& node : *split) node = user_ids[node];
  }
  return splits;
}

Source read_stored_graph(const std::filesystem::path& folder, const std::shared_ptr<Disk>& disk) {
  const StoredDataset stored(folder, disk);
  const DatasetFacts& facts = stored.facts();
  const auto ids = std::make_shared<const std::vector<NodeId>>(stored.user_ids());
  const std::shared_ptr<const NodeNames> names = stored.node_names();
  const auto edges = [stored, ids](const TakeEdges& take) {
    stored.stream_edges(renumbering(*ids, take));
  };
  const auto features = [stored, ids](const TakeFeatures& take) {
    stored.stream_features([&](std::span<const NodeId> nodes, const Features& rows) {
      take(std::span(*ids).subspan(nodes.front(), nodes.size()), rows);
    });
  };
  return {.graph = {.name = folder.string(),
                    .num_nodes = facts.nodes,
                    .edges = edges,
                    .listed_edges = facts.edges,
                    .weighted = facts.weighted,
                    .attribute_width = facts.attribute_width,
                    .directed = facts.directed,
                    .features = features,
                    .feature_width = facts.feature_width,
                    .column_names = facts.column_names,
                    .feature_entries = facts.feature_entries,
                    .normalized = facts.normalized,
                    .id_features = id_features_by_user_id(stored.id_features(), *ids),
                    .labels = labels_by_user_id(stored.labels(), *ids),
                    .splits = splits_by_user_id(stored.splits(), *ids),
                    .split_seed = stored.split_seed(),
                    .node_names = names,
                    .feature_bases = facts.feature_bases,
                    .rowless = stored.rowless(),
                    .origin = std::filesystem::canonical(folder).string(),
                    .stamp = facts.checksum,
                    .stored = folder,
                    .held_bytes = std::ssize(std::as_bytes(std::span(*ids))) +
                                  (names ? names->held_bytes() : 0)}};
}

Source read_stored_folder(const std::filesystem::path& folder, const LoadOptions& options) {
  chosen_split(folder.string(), 1, options);
  if (const auto names = folder / kNodeNamesFile; std::filesystem::exists(names))
    require_room_for("the ids of " + folder.string(), InputFile(names).size(), options);
  const auto disk = std::make_shared<Disk>(options.disk);
  const auto reader_of = [&](const std::filesystem::path& subfolder) -> std::function<Source()> {
    if (!StoredDataset::is_at(subfolder)) return nullptr;
    return [subfolder, disk] { return read_stored_graph(subfolder, disk); };
  };
  Source source = read_stored_graph(folder, disk);
  arrange_as_trained(source.graph, options.tables.trained_columns);
  source.read_val_data = reader_of(folder / "val");
  source.read_test_data = reader_of(folder / "test");
  return source;
}

}  // namespace

Format stored_format() {
  return {.description = "a folder that hindsight import wrote",
          .recognizes = StoredDataset::is_at,
          .read = read_stored_folder};
}

}  // namespace hindsight
