#include <algorithm>
#include <utility>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/sparse_features.h>
#include <hindsight/io/text/json_scalars.h>

namespace hindsight::table {
namespace {

using text::JsonPath;

// Takes the values of an object of lists of columns.
struct ColumnLists {
  ListedFeatures& listed;
  IdDictionary& ids;
  int64_t entry = -1;
  IdCode node = 0;
  int64_t shortest = INT64_MAX;
  int64_t longest = 0;

  void add_column(JsonPath path, double column, std::string_view written) {
    if (enter_list(path) && written.empty() && column >= 0 && column < kMostListedColumns) {
      listed.add(node, static_cast<int32_t>(column), 1.0F);
    } else {
      refuse(written.empty() ? fmt::to_string(column) : printable(written));
    }
  }

  void end_list(JsonPath path) {
    if (path.size() == 1 && !path[0].in_list) return;
    if (!enter_list(path)) refuse(path.back().in_list ? "a list" : "an object");
    shortest = std::min(shortest, path[1].index + 1);
    longest = std::max(longest, path[1].index + 1);
  }

  // Returns whether `path` leads into a node's list.
  bool enter_list(JsonPath path) {
    if (path.empty() || path[0].in_list) return false;
    if (std::exchange(entry, path[0].index) != path[0].index) add_node(path[0].key);
    return path.size() == 2 && path[1].in_list;
  }

  void add_node(std::string_view id) {
    try {
      node = ids.add(text::trimmed(id));
    } catch (const InputError& fault) {
      throw InputError("{}: {}", listed.name, fault.what());
    }
    if (listed.nodes.insert(node)) return;
    throw InputError("{}: node '{}' is listed twice; keep one", listed.name, printable(id));
  }

  [[noreturn]] void refuse(std::string_view found) const {
    throw InputError(
        "{}{} has {}; expected an object from each id to a list of column numbers, from 0 to {}",
        listed.name, entry >= 0 ? fmt::format(": node '{}'", printable(ids.text(node))) : "", found,
        kMostListedColumns - 1);
  }
};

}  // namespace

bool is_json(const text::TextFile& file) {
  const std::string beginning = file.beginning();
  const size_t first = beginning.find_first_not_of(" \t\r\n");
  return text::extension_of(file.name) == ".json" ||
         (first != std::string::npos && beginning[first] == '{' &&
          beginning.find(':') != std::string::npos);
}

ListedFeatures read_json_features(const text::TextFile& file, IdDictionary& ids,
                                  const LoadOptions& options) {
  ListedFeatures listed{.name = file.name, .entries = EdgeSpool(true, options.disk)};
  ColumnLists lists{listed, ids};
  text::for_each_json_scalar(*file.open(), options.reporter,
                             std::bind_front(&ColumnLists::add_column, &lists),
                             std::bind_front(&ColumnLists::end_list, &lists));
  // Lists of one length that must repeat numbers are rows of values, not of columns.
  if (lists.shortest == lists.longest && lists.longest > listed.width && listed.nodes.size() > 1) {
    throw InputError(
        "{}: its lists are of one length and repeat numbers, so they hold values and not column "
        "numbers; save such features as a table",
        file.name);
  }
  return listed;
}

}  // namespace hindsight::table
