#include <array>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/cache/catalog.h>
#include <hindsight/io/fetch/fetch.h>
#include <hindsight/io/generators.h>
#include <hindsight/io/loading/formats.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight {
namespace {

// The options that a name such as `cluster`, `pattern` or `cluster-1000` stands for, where the
// number counts training graphs. Empty for any other name.
std::optional<GraphSetOptions> generated_set(std::string_view name) {
  const size_t hyphen = std::min(name.find('-'), name.size());
  if (name.substr(0, hyphen) != "cluster" && name.substr(0, hyphen) != "pattern")
    return std::nullopt;
  if (hyphen == name.size()) return GraphSetOptions();
  const std::optional<int64_t> graphs = text::parse_integer(name.substr(hyphen + 1));
  return graphs ? std::optional(GraphSetOptions{.graphs = *graphs}) : std::nullopt;
}

Source generate_by_name(const std::string& name, const GraphSetOptions& options) {
  Dataset data =
      name.starts_with("cluster") ? generate_cluster(options) : generate_pattern(options);
  const auto val_data = std::exchange(data.val_data, {});
  const auto test_data = std::exchange(data.test_data, {});
  Source source = held_source(std::move(data), name);
  source.read_val_data = [val_data, name] { return held_source(*val_data, name + "/val"); };
  source.read_test_data = [test_data, name] { return held_source(*test_data, name + "/test"); };
  return source;
}

std::vector<Format> formats_in_order() {
  return {stored_format(), npy_folder_format(), planetoid_format(), ogb_format(),
          reddit_format(), graphsaint_format(), ppi_format(),       torch_graphs_format(),
          npz_format(),    text_format()};
}

Source read_path(const std::filesystem::path& path, const LoadOptions& options) {
  std::vector<std::string_view> expected;
  for (const Format& format : formats_in_order()) {
    expected.push_back(format.description);
    if (!format.recognizes(path)) continue;
    if (format.read != text_format().read && options.tables.names_columns()) {
      options.reporter.notice(fmt::format(
          "{} is no table, so the choice of columns has no effect on it", path.string()));
    }
    return format.read(path, options);
  }
  throw InputError("{} is in no known format; expected {}", path.string(),
                   fmt::join(expected, ", or "));
}

Source read_named(const std::string& name, const LoadOptions& options) {
  if (const auto set = generated_set(name); set && !options.original_data) {
    chosen_split(name, 1, options);
    return generate_by_name(name, *set);
  }
  return read_path(fetch::fetch_dataset(name, options), options);
}

}  // namespace

void require_source(const std::string& source) {
  std::error_code ignored;
  if (!std::filesystem::exists(source, ignored) && !generated_set(source))
    fetch::find_named_dataset(source);
}

bool would_be_read(const std::filesystem::path& folder, const std::filesystem::path& relative) {
  // A new file may also give the folder a format that is tried earlier.
  for (const Format& format : formats_in_order()) {
    if (format.would_read != nullptr && format.would_read(folder, relative)) return true;
    if (format.recognizes(folder)) break;
  }
  return false;
}

Source read_source(const std::string& source, const LoadOptions& options) {
  if (options.tables.names_files()) return text_format().read(source, options);
  Source found =
      std::filesystem::exists(source) ? read_path(source, options) : read_named(source, options);
  found.graph.name = source;
  return found;
}

}  // namespace hindsight
