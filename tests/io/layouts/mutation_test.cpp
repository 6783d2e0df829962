#include <hindsight/tests/io/layouts/fuzz_targets.h>
#include <hindsight/tests/io/layouts/layout_support.h>

namespace hindsight::test {
namespace {

TEST(LayoutMutations, AreReadOrRefused) {
  const auto file = [](const char* name) {
    return open_stream(layout_fixture(name))->read_all(1 << 20);
  };
  const auto member = [](const char* name, const char* inner) {
    return members_of(layout_fixture(name)).at(inner);
  };
  Random random(RandomKey(4).with("layouts"));
  for (const auto& [fuzz, valid] : std::vector<std::pair<decltype(&fuzz_npz), std::string>>{
           {fuzz_npz, file("sparse.npz")},
           {fuzz_npz, file("heterophilous.npz")},
           {fuzz_npy_member, member("sparse.npz", "attr_indptr.npy")},
           {fuzz_torch_pickle, member("cluster/CLUSTER_v2.pt", "CLUSTER_v2/data.pkl")},
           {fuzz_ogb_csv, file("ogb_csv/raw/node-feat.csv.gz")},
           {fuzz_class_map, file("graphsaint/class_map.json")},
           {fuzz_roles, file("graphsaint/role.json")},
           {fuzz_node_links, file("ppi/train_graph.json")}}) {
    for (int round = 0; round < 100; ++round) {
      const std::string bytes = mutated(valid, random);
      EXPECT_NO_THROW(fuzz(std::as_bytes(std::span(bytes)))) << printable(bytes);
    }
  }
}

TEST(LayoutMutations, EveryFileThatIsCutShortIsRefused) {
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
