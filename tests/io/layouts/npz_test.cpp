#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/arrays/array_set.h>
#include <hindsight/tests/io/layouts/layout_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<int64_t> random_below(int64_t limit, int64_t count) {
  Random random(RandomKey(3).with("npz"));
  std::vector<int64_t> values(count);
  for (int64_t& value : values) value = random.below(limit);
  return values;
}

// Counts the bytes that are read of a file.
Seekable counting(Seekable file, int64_t& bytes) {
  file.read = [read = file.read, &bytes](int64_t offset, std::span<std::byte> out) {
    bytes += std::ssize(out);
    read(offset, out);
  };
  return file;
}

TEST(Npz, ReadsStoredAndDeflatedMembersAndSkipsObjects) {
  for (const char* name : {"stored.npz", "deflated.npz", "heterophilous.npz"}) {
    EXPECT_TRUE(same_content(load_both_ways(layout_fixture(name)), six_nodes())) << name;
  }
  std::string notices;
  load_dataset(layout_fixture("stored.npz"), {.reporter = collect_notices(notices)});
  EXPECT_THAT(notices, HasSubstr("not used: notes.npy"));
}

TEST(Npz, IsToldByContentAndBringsSeparateGraphs) {
  const ScratchFolder folder;
  Members members = members_of(layout_fixture("heterophilous.npz"));
  for (const auto& [name, bytes] : members_of(layout_fixture("stored.npz"))) {
    members["test/" + name] = bytes;
  }
  write_zip(folder / "graph.bin", members);
  const Dataset data =
      load_both_ways(folder / "graph.bin", {.split = 1, .allow_split_overlap = true});
  ASSERT_TRUE(data.test_data && !data.val_data);
  EXPECT_EQ(data.test_data->features.values, six_nodes().features.values);
}

TEST(Npz, ChoosesOneOfSeveralSplits) {
  const ScratchFolder folder;
  for (const auto& [name, bytes] : members_of(layout_fixture("heterophilous.npz"))) {
    write_bytes(folder / (name == "edges.npy" ? "edge_index.npy" : name), bytes);
  }
  for (const auto& path : {layout_fixture("heterophilous.npz"), folder.path()}) {
    const Splits splits = load_dataset(path, {.split = 2}).splits;
    EXPECT_THAT(splits.train, ElementsAre(2, 3, 4));
    EXPECT_THAT(splits.val, ElementsAre(5));
    EXPECT_THAT(splits.test, ElementsAre(0));
    EXPECT_THAT(load_of(path, {.split = 3}), Refuses("has 3 splits", "0 to 2"));
    EXPECT_THAT(load_of(path, {.split = -1}), Refuses("no split -1"));
  }
  const std::string single = layout_fixture("stored.npz");
  EXPECT_THAT(load_of(single, {.split = 1}), Refuses("1 split", "--split"));
  EXPECT_TRUE(
      load_dataset(folder.path(), {.val_data = single, .split = 1, .allow_split_overlap = true})
          .val_data);

  write_bytes(folder / "val_masks.npy", npy_of(std::vector<int64_t>(12, 1), {2, 6}));
  EXPECT_THAT(load_of(folder.path()), Refuses("val_masks.npy", "2 splits", "hold 3"));
  write_bytes(folder / "val_masks.npy", npy_of(std::vector<int64_t>(18, 4), {6, 3}));
  EXPECT_THAT(load_of(folder.path()), Refuses("val_masks.npy", "holds 4", "0 and 1"));
}

TEST(Npz, TheSparseDialectKeepsItsSplit) {
  const ScratchFolder folder;
  write_zip(folder / "a.npz", {{"adj_data.npy", npy_of({1, 1}, {2})},
                               {"adj_indices.npy", npy_of({1, 2}, {2})},
                               {"adj_indptr.npy", npy_of({0, 1, 2, 2}, {4})},
                               {"adj_shape.npy", npy_of({3, 3}, {2})},
                               {"labels.npy", npy_of({0, 1, 0}, {3})},
                               {"train_idx.npy", npy_of({2}, {1})}});
  EXPECT_THAT(load_dataset(folder / "a.npz").splits.train, ElementsAre(2));
}

TEST(Npz, TwoEdgesUnderTheHeterophilousNameAreRows) {
  const FixtureCopy copy("heterophilous.npz");
  copy.replace_member("", "edges.npy", npy_of({0, 1, 2, 3}, {2, 2}));
  EXPECT_THAT(neighbors_of(load_dataset(copy.path()), 1), ElementsAre(0));
}

// Two long columns are edges; many long ones take a cursor each; many short ones are held whole.
TEST(Npz, ReadsColumnsSideBySideInLinearTime) {
  const ScratchFolder folder;
  const std::vector<int64_t> values = random_below(1000, 200'000);
  for (const int32_t method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    for (const int64_t columns : {2, 20, 200}) {
      const int64_t rows = std::ssize(values) / columns;
      write_zip(folder / "a.npz",
                {{"x.npy", npy_header({"<i8", {rows, columns}, true}) + bytes_of(values)}}, method);
      int64_t bytes = 0;
      const Seekable file = counting(open_seekable(folder / "a.npz"), bytes);
      const Array x = ArraySet(ZipArchive(file), {}).require("x");
      for (const int64_t most_passes : {3, 1}) {
        bytes = 0;
        int64_t equal = 0;
        x.for_each_block([&](int64_t first, std::span<const double> block) {
          for (int64_t i = 0; i < std::ssize(block); ++i) {
            const int64_t expected = values[(i % columns * rows) + first + (i / columns)];
            equal += block[i] == static_cast<double>(expected) ? 1 : 0;
          }
        });
        EXPECT_EQ(equal, x.size());
        EXPECT_LE(bytes, most_passes * file.size) << columns << " columns";
      }
    }
  }
}

TEST(Npz, ReadsAnArchiveWithinAnArchiveInAFewPasses) {
  const ScratchFolder folder;
  const std::vector<int64_t> ids = random_below(1000, 200'000);
  write_zip(folder / "a.npz", {{"edge_index.npy", npy_of(ids, {2, 100'000})}});
  write_zip(folder / "a.zip", {{"a.npz", read_bytes(folder / "a.npz")}});
  int64_t bytes = 0;
  const ZipArchive outer(counting(open_seekable(folder / "a.zip"), bytes));
  ArraySet arrays(ZipArchive(outer.open_seekable(outer.members().front(), {})), {});
  const Graph graph = build_graph(1000, stream_edges(arrays.require("edge_index"), {}, 1000));
  EXPECT_TRUE(std::ranges::equal(
      graph.sources(), load_dataset(folder / "a.npz", {.directed = true}).graph.sources()));
  EXPECT_LE(bytes, 8 * outer.stored_size());
}

TEST(Npz, RefusesCutAlteredAndLyingFiles) {
  const ScratchFolder folder;
  const auto path = folder / "a.npz";
  for (const int32_t method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    write_zip(path, {{"edge_index.npy", npy_of(random_below(256, 100'000), {2, 50'000})}}, method);
    std::string whole = read_bytes(path);
    write_bytes(path, whole.substr(0, whole.size() / 2));
    EXPECT_THAT(load_of(path), Refuses("a.npz", "not a whole zip"));
    whole[whole.rfind("PK\1\2") + 16] ^= 1;
    write_bytes(path, whole);
    EXPECT_THAT(load_of(path), Refuses("a.npz/edge_index.npy", "damaged"));
  }
  write_zip(path, {{"edge_index.npy", npy_of({0, 1}, {2, int64_t{1} << 50})}});
  EXPECT_THAT(load_of(path), Refuses("edge_index.npy", "cut short"));
  write_zip(path, {{"edge_index.npy", npy_header({"|O", {2, 1}})}});
  EXPECT_THAT(load_of(path), Refuses("edge_index.npy", "Python objects"));
  write_zip(path, {{"arr_0.npy", npy_of({0, 1})}});
  EXPECT_THAT(load_of(path), Refuses("a.npz has no edge_index.npy"));
}

TEST(SparseNpz, ReadsBothDialectsAsPyTorchGeometricDoes) {
  for (const char* name : {"sparse.npz", "sparse_dotted.npz"}) {
    std::string notices;
    const Dataset data =
        load_both_ways(layout_fixture(name), {.reporter = collect_notices(notices)});
    EXPECT_THAT(data.features.offsets, ElementsAre(0, 2, 3, 3, 5, 7, 8));
    EXPECT_THAT(data.features.columns, ElementsAre(0, 2, 1, 0, 2, 0, 1, 2));
    EXPECT_THAT(data.features.values, ElementsAre(1, 1, 1, -1, 1, 1, 1, 1));
    EXPECT_THAT(data.graph.sources(), ElementsAre(3, 0, 1, 4));
    EXPECT_FALSE(data.graph.weighted());
    EXPECT_EQ(data.labels.values, six_nodes().labels.values);
    EXPECT_THAT(notices, HasSubstr("dropped loops, as PyTorch Geometric does: 1"));
    EXPECT_THAT(notices, HasSubstr("features to 1, as PyTorch Geometric does: 3"));
  }
}

TEST(SparseNpz, RefusesMatricesWhosePartsDisagree) {
  const auto expect_refusal = [](const std::string& member, const std::vector<int64_t>& values,
                                 const char* words) {
    const FixtureCopy copy("sparse.npz");
    copy.replace_member("", member, npy_of(values));
    EXPECT_THAT(load_of(copy.path()), Refuses(member, words));
  };
  expect_refusal("adj_shape.npy", {6, 7}, "is (6, 7)");
  expect_refusal("attr_shape.npy", {6, int64_t{1} << 40}, "columns");
  expect_refusal("adj_indptr.npy", {0, 2, 1, 3, 4, 5, 5}, "1 for row 2");
  expect_refusal("adj_indptr.npy", {0, 1, 2, 3, 4, 4, 4}, "0 to 5");
  expect_refusal("attr_indptr.npy", {0, 9}, "(7,)");
  expect_refusal("adj_indices.npy", {1, 2, 2, 0, 6}, "1-based");
  expect_refusal("attr_indices.npy", {2, 0, 2, 3, 0, 2, 0, 1, 2}, "node 1 the column 3");
  expect_refusal("attr_data.npy", {1}, "(9,)");
  expect_refusal("labels.npy", {0, 1}, "6 nodes");
}

}  // namespace
}  // namespace hindsight::test
