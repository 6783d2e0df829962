#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/io/stored/stored_dataset.h>

namespace hindsight {

inline constexpr std::string_view kManifestFile = "hindsight.json";

/// All that a stored dataset says of itself. docs/file-formats.md describes it.
struct Manifest {
  struct File {
    int64_t bytes = 0;  ///< Of the contents, without their checksums.
    std::string checksum;
  };

  DatasetFacts facts;
  int64_t clusters = 0;
  int64_t classes = 0;  ///< 0 without labels.
  bool multi_label = false;
  std::vector<std::string> label_names;
  bool ranked = false;
  bool has_moments = false;
  int64_t rowless = 0;          ///< Nodes without a row of features.
  int64_t node_name_bytes = 0;  ///< 0 without node names.
  std::optional<uint64_t> split_seed;
  std::map<std::string, File, std::less<>> files;  ///< By name.
};

void write_manifest(const Manifest& manifest, const std::filesystem::path& folder);

/// Throws InputError, which ends in `remedy` if the manifest is damaged.
Manifest read_manifest(const std::filesystem::path& folder, std::string_view remedy);

}  // namespace hindsight
