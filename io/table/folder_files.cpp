#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include <hindsight/io/table/folder_files.h>
#include <hindsight/io/table/table_path.h>
#include <hindsight/io/text/text_file.h>
#include <hindsight/io/text/words.h>

namespace hindsight::table {
namespace {

bool name_has_word(const std::filesystem::path& path, text::Words words) {
  std::string word;
  for (const char letter : path.filename().string() + '.') {
    if (text::lower(letter) >= 'a' && text::lower(letter) <= 'z') {
      word += letter;
      continue;
    }
    if (text::is_one_of(word, words)) return true;
    word.clear();
  }
  return false;
}

// Whether it begins as {"id": [3 does.
bool begins_with_column_list(const text::TextFile& file) {
  std::string start = file.beginning();
  std::erase_if(start, [](char letter) { return letter >= '\t' && letter <= ' '; });
  const size_t key_end = start.find('"', 2);
  if (!start.starts_with("{\"") || key_end == std::string::npos) return false;
  const std::string_view rest = std::string_view(start).substr(key_end + 1);
  return rest.size() > 2 && rest.starts_with(":[") && (rest[2] == ']' || text::is_digit(rest[2]));
}

enum class FilePart : uint8_t { kEdges, kFeatures, kLabels, kNodes, kOther };

// An extension may name the part, as in karate.edges or karate.node_labels.
bool may_hold_table(const std::filesystem::path& path, const std::string& extension) {
  const bool known = name_has_word(
      extension, {"csv", "tsv", "txt", "tab", "dat", "json", "edgelist", "edges", "el", "mtx",
                  "cites", "content", "labels", "feat", "feats", "features", "nodes"});
  return (known && std::filesystem::is_regular_file(path)) || is_table_path(path);
}

FilePart part_by_name(const std::filesystem::path& path, const std::string& extension) {
  const bool edges = text::is_one_of(extension, {".el", ".mtx", ".cites"}) ||
                     name_has_word(path, {"edge", "edges", "edgelist", "links"});
  const bool features =
      extension == ".content" || name_has_word(path, {"feature", "features", "feat", "feats"});
  const bool labels = name_has_word(path, {"label", "labels", "target", "targets", "classes"});
  if (extension == ".json" && std::filesystem::is_regular_file(path)) {
    const bool lists =
        !edges && !labels && (features || begins_with_column_list(text::text_file(path)));
    return lists ? FilePart::kFeatures : FilePart::kOther;
  }
  if (edges) return features || labels ? FilePart::kOther : FilePart::kEdges;
  if (features) return FilePart::kFeatures;
  if (labels) return extension == ".graph_labels" ? FilePart::kOther : FilePart::kLabels;
  return name_has_word(path, {"node", "nodes", "vertices"}) ? FilePart::kNodes : FilePart::kOther;
}

}  // namespace

FolderFiles find_folder_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> all;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    const bool hidden = path.filename().string().starts_with('.');
    if (!hidden && !name_has_word(path, {"readme", "license", "licence"})) all.push_back(path);
  }
  std::ranges::sort(all);
  std::map<FilePart, std::vector<std::filesystem::path>> parts;
  for (const std::filesystem::path& path : all) {
    const std::string extension = text::extension_of(path.string());
    const FilePart part = part_by_name(path, extension);
    if (part != FilePart::kOther && may_hold_table(path, extension)) parts[part].push_back(path);
  }
  // A table named after the nodes takes the first part that is vacant.
  for (const FilePart part : {FilePart::kFeatures, FilePart::kLabels}) {
    if (parts[part].empty()) parts[part].swap(parts[FilePart::kNodes]);
  }
  return {parts[FilePart::kEdges], parts[FilePart::kFeatures], parts[FilePart::kLabels],
          parts[FilePart::kNodes], all};
}

}  // namespace hindsight::table
