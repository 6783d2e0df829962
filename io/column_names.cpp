#include <optional>
#include <set>

#include <hindsight/core/error.h>
#include <hindsight/io/column_names.h>
#include <hindsight/io/input_file.h>
#include <hindsight/io/text/words.h>

namespace hindsight {
namespace {

void compare_columns(std::string_view name, std::string_view key,
                     const std::vector<std::string>& found, const std::vector<std::string>& trained,
                     const Reporter& reporter) {
  std::set<std::string> known;
  for (const std::string& column : trained) known.insert(text::plain_name(column));

  std::optional<std::string> first_renamed;
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string plain = text::plain_name(found[i]);
    if (plain == text::plain_name(trained[i])) continue;
    const std::string difference = fmt::format("{} has '{}' where the training graph has '{}'",
                                               name, printable(found[i]), printable(trained[i]));
    if (known.contains(plain)) {
      throw InputError("{}; list the columns in the training graph's order in --{}", difference,
                       key);
    }
    if (!first_renamed) first_renamed = difference;
  }
  if (first_renamed)
    reporter.notice("warning: " + *first_renamed + "; renamed columns are matched by position");
}

}  // namespace

void compare_column_names(std::string_view name, const ColumnNames& found,
                          const ColumnNames& trained, const Reporter& reporter) {
  for (const auto& [key, names] : found) {
    const auto known = trained.find(key);
    if (known == trained.end() || known->second.size() != names.size()) continue;
    compare_columns(name, key, names, known->second, reporter);
  }
}

}  // namespace hindsight
