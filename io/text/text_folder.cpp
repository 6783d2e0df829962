#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include <hindsight/io/text/text_file.h>
#include <hindsight/io/text/text_folder.h>
#include <hindsight/io/text/words.h>

namespace hindsight::text {
namespace {

bool name_has_word(const std::filesystem::path& path, Words words) {
  std::string word;
  for (const char letter : path.filename().string() + '.') {
    if (lower(letter) >= 'a' && lower(letter) <= 'z') {
      word += letter;
      continue;
    }
    if (is_one_of(word, words)) return true;
    word.clear();
  }
  return false;
}

// Whether it begins as {"id": [3 does.
bool begins_with_column_list(const TextFile& file) {
  std::string start = file.beginning();
  std::erase_if(start, [](char letter) { return letter >= '\t' && letter <= ' '; });
  const size_t key_end = start.find('"', 2);
  if (!start.starts_with("{\"") || key_end == std::string::npos) return false;
  const std::string_view rest = std::string_view(start).substr(key_end + 1);
  return rest.size() > 2 && rest.starts_with(":[") && (rest[2] == ']' || is_digit(rest[2]));
}

enum class FilePart : uint8_t { kNone, kEdges, kFeatures, kLabels, kNodes, kOther };

FilePart part_of_file(const std::filesystem::path& path) {
  const TextFile file = text_file(path);
  const std::string extension = file.extension();
  if (!is_one_of(extension, {".csv", ".tsv", ".txt", ".tab", ".dat", ".json", ".edgelist", ".edges",
                             ".el", ".mtx", ".cites", ".content", ".labels"}) ||
      path.filename().string().starts_with('.') || !std::filesystem::is_regular_file(path) ||
      name_has_word(path, {"readme", "license", "licence"})) {
    return FilePart::kNone;
  }
  const bool edges = is_one_of(extension, {".el", ".mtx", ".cites"}) ||
                     name_has_word(path, {"edge", "edges", "edgelist", "links"});
  const bool features =
      extension == ".content" || name_has_word(path, {"feature", "features", "feat", "feats"});
  const bool labels = name_has_word(path, {"label", "labels", "target", "targets", "classes"});
  if (extension == ".json") {
    const bool lists = !edges && !labels && (features || begins_with_column_list(file));
    return lists ? FilePart::kFeatures : FilePart::kOther;
  }
  if (edges) return features || labels ? FilePart::kOther : FilePart::kEdges;
  if (features) return FilePart::kFeatures;
  if (labels) return FilePart::kLabels;
  return name_has_word(path, {"node", "nodes", "vertices"}) ? FilePart::kNodes : FilePart::kOther;
}

}  // namespace

FolderFiles find_folder_files(const std::filesystem::path& folder) {
  std::map<FilePart, std::vector<std::filesystem::path>> parts;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    parts[part_of_file(path)].push_back(path);
  }
  // A table named after the nodes takes the first part that is vacant.
  for (const FilePart part : {FilePart::kFeatures, FilePart::kLabels}) {
    if (parts[part].empty()) parts[part].swap(parts[FilePart::kNodes]);
  }
  for (const auto& path : parts[FilePart::kNodes]) parts[FilePart::kOther].push_back(path);
  for (auto& [part, paths] : parts) std::ranges::sort(paths);
  return {.edges = parts[FilePart::kEdges],
          .features = parts[FilePart::kFeatures],
          .labels = parts[FilePart::kLabels],
          .others = parts[FilePart::kOther]};
}

}  // namespace hindsight::text
