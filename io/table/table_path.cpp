#include <hindsight/io/table/table_path.h>

namespace hindsight::table {

bool is_table_path(const std::filesystem::path&) { return false; }

Table open_table(const std::filesystem::path& path, const OpenText& open_text, const LoadOptions&) {
  return open_text(path);
}

}  // namespace hindsight::table
