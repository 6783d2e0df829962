#include <algorithm>
#include <string>

#include <hindsight/io/table/table_path.h>
#include <hindsight/io/text/text_file.h>
#include <hindsight/io/text/words.h>

namespace hindsight::table {
namespace {

bool name_has_word(const std::filesystem::path& path, text::Words words) {
  return text::has_word(path.filename().string(), words);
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

// An extension may name the part, as in karate.edges or karate.node_labels.
bool may_hold_table(const std::filesystem::path& path, const std::string& extension) {
  const bool known = text::has_word(
      extension, {"csv", "tsv", "txt", "tab", "dat", "json", "edgelist", "edges", "el", "mtx",
                  "cites", "content", "labels", "feat", "feats", "features", "nodes"});
  return (known && std::filesystem::is_regular_file(path)) || is_table_path(path);
}

// The list in `found` for the part that a file's name gives it, or null.
std::vector<std::filesystem::path>* list_for(const std::filesystem::path& path,
                                             const std::string& extension, FolderFiles& found) {
  const bool edges = text::is_one_of(extension, {".el", ".mtx", ".cites"}) ||
                     name_has_word(path, {"edge", "edges", "edgelist", "links"});
  const bool features =
      extension == ".content" || name_has_word(path, {"feature", "features", "feat", "feats"});
  const bool labels = name_has_word(path, {"label", "labels", "target", "targets", "classes"});
  if (extension == ".json" && std::filesystem::is_regular_file(path)) {
    const bool lists = !edges && !labels && (features || begins_with_column_list({path}));
    return lists ? &found.features : nullptr;
  }
  if (edges) return features || labels ? nullptr : &found.edges;
  if (features) return &found.features;
  if (labels) return extension == ".graph_labels" ? nullptr : &found.labels;
  return name_has_word(path, {"node", "nodes", "vertices"}) ? &found.nodes : nullptr;
}

}  // namespace

FolderFiles find_folder_files(const std::filesystem::path& folder) {
  FolderFiles found;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    const bool hidden = path.filename().string().starts_with('.');
    if (!hidden && !name_has_word(path, {"readme", "license", "licence"}))
      found.all.push_back(path);
  }
  std::ranges::sort(found.all);
  for (const std::filesystem::path& path : found.all) {
    const std::string extension = text::extension_of(path.string());
    auto* const list = list_for(path, extension, found);
    if (list != nullptr && may_hold_table(path, extension)) list->push_back(path);
  }
  // A table named after the nodes takes the first part that is vacant.
  if (found.features.empty()) {
    found.features = found.nodes;
  } else if (found.labels.empty()) {
    found.labels = found.nodes;
  }
  return found;
}

bool is_named_as_a_part(const std::filesystem::path& path) {
  FolderFiles found;
  return list_for(path, text::extension_of(path.string()), found) != nullptr;
}

}  // namespace hindsight::table
