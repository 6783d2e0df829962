#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/id_dictionary.h>
#include <hindsight/io/table/id_list.h>
#include <hindsight/io/text/lines.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/text_file.h>
#include <hindsight/io/text/words.h>

namespace hindsight {
namespace {

// A line without its padding, quotes and comment.
std::string bare_id(std::string_view line) {
  line = text::trimmed(line);
  if (line.starts_with('#')) return "";
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) {
    return std::string(text::trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
  }
  line = text::trimmed(line.substr(1, line.size() - 2));
  std::string id;
  for (; !line.empty(); line.remove_prefix(line.starts_with("\"\"") ? 2 : 1)) id += line.front();
  return id;
}

// `find` gives an id's node, if it has one. A line that is a name as it stands is no comment.
template <typename Find>
std::vector<NodeId> read_listed_ids(const text::TextFile& file, const Find& find) {
  std::vector<NodeId> nodes;
  text::LineReader lines(file.open());
  for (std::string_view line; lines.next(line);) {
    const std::string id = bare_id(line);
    try {
      std::optional<NodeId> node = find(text::trimmed(line));
      if (!node && id.empty()) continue;
      // numpy.savetxt writes 1708 as 1.708000000000000000e+03.
      if (!node) node = find(table::integer_saved_as_float(id).value_or(id));
      if (!node) throw InputError("'{}' is no node's id; put one id on each line", printable(id));
      nodes.push_back(*node);
    } catch (const InputError& fault) {
      lines.refuse("{}", fault.what());
    }
  }
  return nodes;
}

}  // namespace

std::vector<NodeId> read_id_list(const std::filesystem::path& path, NodeId num_nodes,
                                 const std::string& encoding) {
  return read_listed_ids({path, encoding}, [&](std::string_view id) -> std::optional<NodeId> {
    const std::optional<int64_t> number = text::parse_integer(id);
    if (!number) return std::nullopt;
    return to_node_id(static_cast<double>(*number), num_nodes, "it");
  });
}

std::vector<NodeId> read_id_list(const std::filesystem::path& path, const NodeNames& names,
                                 const std::string& encoding) {
  return read_listed_ids({path, encoding}, [&](std::string_view id) { return names.find(id); });
}

}  // namespace hindsight
