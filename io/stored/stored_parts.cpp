#include <hindsight/core/error.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/stored/stored_parts.h>

namespace hindsight {
namespace {

Manifest::File describe_sealed(const BlockFile& file) {
  return {.bytes = file.size(), .checksum = fmt::format("{:016x}", file.checksum())};
}

StoredArray open_array(const std::filesystem::path& path, const std::shared_ptr<Disk>& disk,
                       const std::string& remedy) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) {
    throw InputError("{} is missing; {}", path.string(), remedy);
  }
  return {.file = BlockFile::open(disk, path, remedy), .name = path.string(), .remedy = remedy};
}

}  // namespace

std::vector<ArrayShape> array_shapes(const Manifest& manifest) {
  const DatasetFacts& facts = manifest.facts;
  const int64_t nodes = facts.nodes;
  std::vector<ArrayShape> shapes = {{kClustersFile, manifest.clusters + 1, sizeof(NodeId)},
                                    {kUserIdsFile, nodes, sizeof(NodeId)},
                                    {kEdgeOffsetsFile, nodes + 1, sizeof(EdgeId)},
                                    {kEdgeSourcesFile, facts.edges, sizeof(NodeId)}};
  if (manifest.node_name_bytes > 0) shapes.push_back({kNodeNamesFile, manifest.node_name_bytes, 1});
  if (facts.weighted) shapes.push_back({kEdgeWeightsFile, facts.edges, sizeof(float)});
  if (facts.attribute_width > 0) {
    shapes.push_back(
        {kEdgeAttributesFile, facts.edges, facts.attribute_width * int64_t{sizeof(float)}});
  }
  if (facts.id_feature_width > 0) {
    shapes.push_back({kIdFeaturesFile, nodes, facts.id_feature_width * int64_t{sizeof(int64_t)}});
  }
  if (facts.feature_entries) {
    shapes.push_back({kFeatureOffsetsFile, nodes + 1, sizeof(EdgeId)});
    shapes.push_back({kFeatureColumnsFile, *facts.feature_entries, sizeof(int32_t)});
    shapes.push_back(
        {kFeatureValuesFile, *facts.feature_entries, row_bytes(facts.feature_type, 1)});
  } else if (facts.feature_width > 0) {
    shapes.push_back(
        {kDenseFeaturesFile, nodes, row_bytes(facts.feature_type, facts.feature_width)});
  }
  if (manifest.has_moments)
    shapes.push_back({kFeatureMomentsFile, facts.feature_width, sizeof(ColumnMoments)});
  if (manifest.rowless > 0) shapes.push_back({kRowlessFile, manifest.rowless, sizeof(NodeId)});
  if (manifest.classes > 0) {
    const int64_t width = manifest.multi_label ? manifest.classes : 1;
    shapes.push_back({kLabelsFile, nodes, width * int64_t{sizeof(int32_t)}});
    shapes.push_back({kSplitsFile, nodes, 1});
  }
  return shapes;
}

StoredArray StoredParts::array(std::string_view file) const {
  const auto found = arrays.find(file);
  return found == arrays.end() ? StoredArray() : found->second;
}

StoredParts open_parts(const std::filesystem::path& folder, const std::shared_ptr<Disk>& disk,
                       const std::string& remedy) {
  StoredParts parts{.manifest = read_manifest(folder, remedy)};
  for (const ArrayShape& shape : array_shapes(parts.manifest)) {
    const StoredArray array = open_array(folder / shape.file, disk, remedy);
    const Manifest::File found = describe_sealed(*array.file);
    const auto listed = parts.manifest.files.find(shape.file);
    if (listed == parts.manifest.files.end() || listed->second.bytes != found.bytes ||
        listed->second.checksum != found.checksum) {
      array.refuse("it is not the file that the manifest lists");
    }
    // Divides, because an absurd manifest would overflow the product.
    if (found.bytes % shape.row_bytes != 0 || found.bytes / shape.row_bytes != shape.rows) {
      array.refuse(fmt::format("it has {} bytes, but the manifest calls for {} rows of {}",
                               found.bytes, shape.rows, shape.row_bytes));
    }
    parts.arrays.emplace(shape.file, array);
  }
  return parts;
}

std::string dataset_checksum(const Manifest& manifest) {
  const DatasetFacts& facts = manifest.facts;
  std::string covered =
      fmt::format("{} {}", facts.feature_width, static_cast<int>(facts.feature_type));
  for (const auto& [name, file] : manifest.files) {
    if (name != kLabelsFile && name != kSplitsFile && name != kNodeNamesFile &&
        name != kFeatureMomentsFile && name != kRowlessFile) {
      covered += fmt::format("\n{} {} {}", name, file.bytes, file.checksum);
    }
  }
  for (const double base : facts.feature_bases) covered += fmt::format(" {}", base);
  return hash_text(covered);
}

void seal_parts(StoredParts& parts, const std::function<void()>& pulse) {
  for (const auto& [name, array] : parts.arrays) {
    array.file->seal();
    parts.manifest.files[name] = describe_sealed(*array.file);
    pulse();
  }
  parts.manifest.facts.checksum = dataset_checksum(parts.manifest);
}

}  // namespace hindsight
