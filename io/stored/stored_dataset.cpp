#include <algorithm>
#include <functional>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/stored/stored_dataset.h>
#include <hindsight/io/stored/stored_matrix.h>
#include <hindsight/io/stored/stored_parts.h>

namespace hindsight {
namespace {

Clusters read_clusters(const StoredArray& array, NodeId nodes) {
  Clusters clusters{.offsets = array.read_all<NodeId>()};
  if (clusters.offsets.front() != 0 || clusters.num_nodes() != nodes ||
      std::ranges::adjacent_find(clusters.offsets, std::greater_equal()) !=
          clusters.offsets.end()) {
    array.refuse(fmt::format("its offsets do not rise from 0 to {}", nodes));
  }
  return clusters;
}

}  // namespace

struct StoredDataset::State {
  StoredParts parts;
  Clusters clusters;
  StoredMatrix edges;
  StoredMatrix sparse_features;
};

bool StoredDataset::is_at(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path / kManifestFile, ignored) ||
         std::filesystem::exists(path / kUserIdsFile, ignored);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as BlockFile takes it
StoredDataset::StoredDataset(const std::filesystem::path& folder, std::shared_ptr<Disk> disk)
    : StoredDataset(open_parts(folder, disk, "copy or import the dataset again")) {}

StoredDataset::StoredDataset(StoredParts parts) {
  const DatasetFacts& facts = parts.manifest.facts;
  const auto state = std::make_shared<State>();
  state->clusters = read_clusters(parts.array(kClustersFile), facts.nodes);
  state->edges = {
      .shape = {facts.nodes, facts.nodes, facts.edges, facts.weighted, facts.attribute_width},
      .offsets = parts.array(kEdgeOffsetsFile),
      .columns = parts.array(kEdgeSourcesFile),
      .values = parts.array(kEdgeWeightsFile),
      .attributes = parts.array(kEdgeAttributesFile)};
  state->sparse_features = {
      .shape = {facts.nodes, facts.feature_width, facts.feature_entries.value_or(0), true},
      .offsets = parts.array(kFeatureOffsetsFile),
      .columns = parts.array(kFeatureColumnsFile),
      .values = parts.array(kFeatureValuesFile),
      .value_type = facts.feature_type};
  state->parts = std::move(parts);
  state_ = state;
}

const DatasetFacts& StoredDataset::facts() const { return state_->parts.manifest.facts; }
const Clusters& StoredDataset::clusters() const { return state_->clusters; }
std::optional<uint64_t> StoredDataset::split_seed() const {
  return state_->parts.manifest.split_seed;
}

std::vector<NodeId> StoredDataset::user_ids() const {
  const StoredArray array = state_->parts.array(kUserIdsFile);
  std::vector<NodeId> ids = array.read_all<NodeId>();
  std::vector<bool> seen(ids.size());
  for (const NodeId id : ids) {
    if (id < 0 || id >= std::ssize(ids) || seen[id]) {
      array.refuse(
          fmt::format("it holds {}, but must hold each of 0 to {} once", id, ids.size() - 1));
    }
    seen[id] = true;
  }
  return ids;
}

std::shared_ptr<const NodeNames> StoredDataset::node_names() const {
  const StoredArray array = state_->parts.array(kNodeNamesFile);
  if (!array.file) return nullptr;
  std::string text(array.file->size(), '\0');
  array.read<char>(0, text);
  std::shared_ptr<const NodeNames> names;
  try {
    names = std::make_shared<const NodeNames>(std::move(text));
  } catch (const InputError& fault) {
    array.refuse(fault.what());
  }
  if (names->size() == facts().nodes) return names;
  array.refuse(fmt::format("it names {} nodes, but there are {}", names->size(), facts().nodes));
}

IdFeatures StoredDataset::id_features() const {
  const StoredArray array = state_->parts.array(kIdFeaturesFile);
  if (!array.file) return {};
  IdFeatures ids{.width = facts().id_feature_width, .values = array.read_all<int64_t>()};
  for (const int64_t id : ids.values) {
    if (id < IdFeatures::kMissing) array.refuse(fmt::format("it holds {}, but ids run from 0", id));
  }
  return ids;
}

std::vector<NodeId> StoredDataset::rowless() const {
  const StoredArray array = state_->parts.array(kRowlessFile);
  if (!array.file) return {};
  std::vector<NodeId> ids = array.read_all<NodeId>();
  if (ids.front() < 0 || ids.back() >= facts().nodes ||
      std::ranges::adjacent_find(ids, std::greater_equal()) != ids.end()) {
    array.refuse(fmt::format("its ids do not rise from 0 to at most {}", facts().nodes - 1));
  }
  return ids;
}

std::vector<ColumnMoments> StoredDataset::feature_moments() const {
  const StoredArray array = state_->parts.array(kFeatureMomentsFile);
  return array.file ? array.read_all<ColumnMoments>() : std::vector<ColumnMoments>();
}

Labels StoredDataset::labels() const {
  const Manifest& manifest = state_->parts.manifest;
  const StoredArray array = state_->parts.array(kLabelsFile);
  if (!array.file) return {};
  Labels labels{.num_classes = manifest.classes,
                .multi_label = manifest.multi_label,
                .values = array.read_all<int32_t>(),
                .names = manifest.label_names,
                .ranked = manifest.ranked};
  const int64_t highest = labels.multi_label ? 1 : labels.num_classes - 1;
  for (const int32_t value : labels.values) {
    if (value >= Labels::kUnlabeled && value <= highest) continue;
    array.refuse(fmt::format("it holds {}, but labels run from 0 to {}", value, highest));
  }
  return labels;
}

Splits StoredDataset::splits() const {
  const StoredArray array = state_->parts.array(kSplitsFile);
  if (!array.file) return {};
  const std::vector<uint8_t> flags = array.read_all<uint8_t>();
  Splits splits;
  unsigned bit = 1;
  for (std::vector<NodeId>* split : {&splits.train, &splits.val, &splits.test}) {
    split->reserve(std::ranges::count_if(flags, [&](uint8_t flag) { return (flag & bit) != 0; }));
    for (NodeId node = 0; node < std::ssize(flags); ++node) {
      if ((flags[node] & bit) != 0) split->push_back(node);
    }
    bit *= 2;
  }
  return splits;
}

Graph StoredDataset::graph() const {
  StoredMatrix::Rows rows = state_->edges.read({0, facts().nodes});
  return {std::move(rows.offsets), std::move(rows.columns), std::move(rows.values),
          state_->edges.read_attributes({0, facts().nodes})};
}

std::shared_ptr<const Topology> StoredDataset::topology() const {
  return stored_topology(state_->edges, facts().symmetric);
}

std::shared_ptr<BlockFile> StoredDataset::dense_features() const {
  return state_->parts.array(kDenseFeaturesFile).file;
}

Features StoredDataset::sparse_features(std::span<const NodeId> nodes) const {
  if (!facts().feature_entries) throw Error("sparse_features: the stored features are not sparse");
  return state_->sparse_features.gather(nodes);
}

void StoredDataset::stream_edges(const TakeEdges& take) const {
  state_->edges.stream_entries(take);
}

void StoredDataset::stream_features(const TakeFeatures& take) const {
  if (facts().feature_entries) state_->sparse_features.stream_rows(take);
  const StoredArray array = state_->parts.array(kDenseFeaturesFile);
  if (!array.file) return;
  Features piece{.width = facts().feature_width};
  std::vector<std::byte> encoded;
  for (NodeRange rows; rows.end < facts().nodes;) {
    rows = next_dense_piece(facts().nodes, piece.width, rows.end);
    piece.values.resize(rows.size() * piece.width);
    encoded.resize(row_bytes(facts().feature_type, std::ssize(piece.values)));
    array.read<std::byte>(rows.begin * row_bytes(facts().feature_type, piece.width), encoded);
    decode_row(facts().feature_type, encoded.data(), piece.values);
    take(ids_in(rows), piece);
  }
}

}  // namespace hindsight
