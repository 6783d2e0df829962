#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/column_names.h>
#include <hindsight/io/table_options.h>
#include <hindsight/io/text/words.h>

namespace hindsight {

void compare_column_names(std::string_view name, const ColumnNames& found,
                          const ColumnNames& trained) {
  for (const char* key :
       {"feature-columns", "sparse-column", "id-features", "attribute-columns", "weight-column"}) {
    if (!found.contains(key) || !trained.contains(key)) continue;
    const std::vector<std::string>& own = found.at(key);
    const std::vector<std::string>& known = trained.at(key);
    const auto [first, other] =
        std::ranges::mismatch(own, known, {}, text::plain_name, text::plain_name);
    if (first == own.end() || other == known.end()) continue;
    throw InputError(
        "{} has '{}' where the training graph has '{}'; name the columns as it does, or list them "
        "in the training graph's order in --{}",
        name, printable(*first), printable(*other), key);
  }
}

}  // namespace hindsight
