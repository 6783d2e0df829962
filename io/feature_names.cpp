#include <optional>
#include <set>

#include <hindsight/core/error.h>
#include <hindsight/io/feature_names.h>
#include <hindsight/io/input_file.h>
#include <hindsight/io/text/words.h>

namespace hindsight {

void compare_feature_names(std::string_view name, std::span<const std::string> found,
                           std::span<const std::string> trained, const Reporter& reporter) {
  if (found.size() != trained.size()) return;
  std::set<std::string> known;
  for (const std::string& column : trained) known.insert(text::plain_name(column));

  std::optional<std::string> first_renamed;
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string plain = text::plain_name(found[i]);
    if (plain == text::plain_name(trained[i])) continue;
    const std::string difference =
        fmt::format("{}: feature {} is '{}', but in the training graph it is '{}'", name, i + 1,
                    printable(found[i]), printable(trained[i]));
    if (known.contains(plain)) {
      throw InputError("{}; put the columns in the same order, or list them in --feature-columns",
                       difference);
    }
    if (!first_renamed) first_renamed = difference;
  }
  if (first_renamed) reporter.notice(*first_renamed + "; renamed columns are matched by position");
}

}  // namespace hindsight
