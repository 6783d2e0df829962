#include <hindsight/tests/io/layouts/layout_support.h>

namespace hindsight::test {
namespace {

TEST(Layouts, EveryFileThatIsCutShortIsRefused) {
  for (const char* name : {"reddit", "graphsaint", "ogb_csv", "ogb_binary", "ppi", "cluster"}) {
    const FixtureCopy copy(name);
    for (const std::filesystem::path& file :
         std::filesystem::recursive_directory_iterator(copy.path())) {
      if (!is_regular_file(file) || file.string().ends_with("_graph_id.npy")) continue;
      const std::string whole = read_bytes(file);
      for (const size_t size : {size_t{3}, whole.size() / 2, whole.size() - 1}) {
        write_bytes(file, whole.substr(0, size));
        EXPECT_THAT(load_of(copy.path()), Refuses(file.filename().string())) << size;
      }
      write_bytes(file, whole);
    }
  }
}

}  // namespace
}  // namespace hindsight::test
