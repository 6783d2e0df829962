#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/io/stored/manifest.h>
#include <hindsight/io/stored/stored_array.h>

namespace hindsight {

inline constexpr std::string_view kClustersFile = "clusters.blocks";
inline constexpr std::string_view kUserIdsFile = "user_ids.blocks";
inline constexpr std::string_view kNodeNamesFile = "node_names.blocks";
inline constexpr std::string_view kEdgeOffsetsFile = "edge_offsets.blocks";
inline constexpr std::string_view kEdgeSourcesFile = "edge_sources.blocks";
inline constexpr std::string_view kEdgeWeightsFile = "edge_weights.blocks";
inline constexpr std::string_view kEdgeAttributesFile = "edge_attributes.blocks";
inline constexpr std::string_view kIdFeaturesFile = "id_features.blocks";
inline constexpr std::string_view kDenseFeaturesFile = "features.blocks";
inline constexpr std::string_view kFeatureOffsetsFile = "feature_offsets.blocks";
inline constexpr std::string_view kFeatureColumnsFile = "feature_columns.blocks";
inline constexpr std::string_view kFeatureValuesFile = "feature_values.blocks";
inline constexpr std::string_view kFeatureMomentsFile = "feature_moments.blocks";
inline constexpr std::string_view kRowlessFile = "rowless.blocks";
inline constexpr std::string_view kLabelsFile = "labels.blocks";
/// A byte per node, with a bit for each of the training, validation and test splits.
inline constexpr std::string_view kSplitsFile = "splits.blocks";

struct ArrayShape {
  std::string_view file;
  int64_t rows = 0;
  int64_t row_bytes = 0;
};

/// The arrays that a dataset with this manifest has, whatever files it lists.
std::vector<ArrayShape> array_shapes(const Manifest& manifest);

/// A stored dataset's manifest, and its sealed files.
struct StoredParts {
  Manifest manifest;
  std::map<std::string, StoredArray, std::less<>> arrays;

  /// Without a file if there is none of that name.
  StoredArray array(std::string_view file) const;
};

/// Throws InputError, naming the file, if one is missing or is not the one in the manifest.
StoredParts open_parts(const std::filesystem::path& folder, const std::shared_ptr<Disk>& disk,
                       const std::string& remedy);

/// Seals the arrays, and enters them and the dataset's checksum in the manifest.
void seal_parts(StoredParts& parts, const std::function<void()>& pulse);

/// DatasetFacts::checksum, from the files that `manifest` lists.
std::string dataset_checksum(const Manifest& manifest);

}  // namespace hindsight
