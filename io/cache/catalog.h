#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hindsight::fetch {

enum class Content : uint8_t { kZip, kPickle, kTestIndex };

struct PublishedFile {
  std::string name;  ///< No two datasets share one, so a root or a mirror needs no folders.
  Content content = Content::kZip;
};

struct NamedDataset {
  std::string name;
  std::string publisher;  ///< The address that the files lie under.
  std::vector<PublishedFile> files;
  /// The folder that its one zip is unpacked into, unless the reader takes the files as they are.
  std::string unpacked;
  std::string entry;  ///< The path to read. Like the others, it is relative to the root.
};

std::vector<NamedDataset> named_datasets();

/// Throws InputError if no dataset has this name. The message assumes that it is no path either.
NamedDataset find_named_dataset(std::string_view name);

}  // namespace hindsight::fetch
