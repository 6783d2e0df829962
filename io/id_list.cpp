#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <hindsight/core/error.h>
#include <hindsight/io/array_fields.h>
#include <hindsight/io/id_list.h>
#include <hindsight/io/input_file.h>

namespace hindsight {
namespace {

std::string_view take_text_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  return line;
}

std::string_view without_comment_and_padding(std::string_view line) {
  constexpr std::string_view kPadding = " \t\"";
  line = line.substr(0, line.find('#'));
  line.remove_prefix(std::min(line.find_first_not_of(kPadding), line.size()));
  return line.substr(0, line.find_last_not_of(kPadding) + 1);
}

// `parse(line, where)` gives the line's node, or nothing for a line without one.
template <typename Parse>
std::vector<NodeId> read_id_lines(const std::filesystem::path& path, const Parse& parse) {
  const InputFile file(path);
  const std::string content = file.read_all();
  std::string_view text = content;
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw InputError("{} is in UTF-16; save it as UTF-8", file.name());
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);

  std::vector<NodeId> ids;
  for (int64_t number = 1; !text.empty(); ++number) {
    const std::string where = fmt::format("{}, line {},", file.name(), number);
    if (const std::optional<NodeId> id = parse(take_text_line(text), where)) ids.push_back(*id);
  }
  return ids;
}

}  // namespace

std::vector<NodeId> read_id_list(const std::filesystem::path& path, NodeId num_nodes) {
  return read_id_lines(
      path, [&](std::string_view line, const std::string& where) -> std::optional<NodeId> {
        line = without_comment_and_padding(line);
        if (line.empty()) return std::nullopt;
        double id = 0;  // numpy.savetxt writes 1708 as 1.708000000000000000e+03.
        const char* const end = std::to_address(line.end());
        const auto parsed = std::from_chars(std::to_address(line.begin()), end, id);
        if (parsed.ec != std::errc() || parsed.ptr != end) {
          throw InputError("{} holds '{}'; each line must hold one node id", where,
                           printable(line));
        }
        return to_node_id(id, num_nodes, where);
      });
}

std::vector<NodeId> read_id_list(const std::filesystem::path& path, const NodeNames& names) {
  return read_id_lines(path, [&](std::string_view line, const std::string& where) {
    if (const std::optional<NodeId> exact = names.find(line)) return exact;
    line = without_comment_and_padding(line);
    const std::optional<NodeId> node = names.find(line);
    if (node || line.empty()) return node;
    throw InputError("{} holds '{}', which is no node's id", where, printable(line));
  });
}

}  // namespace hindsight
