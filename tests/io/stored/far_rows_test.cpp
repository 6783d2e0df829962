#include <vector>

#include <hindsight/io/stored/stored_matrix.h>
#include <hindsight/tests/io/stored/stored_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;

class FarRows : public StoredFixture {
 protected:
  // What comes before `first` is never written, and takes no room.
  template <typename T>
  StoredArray array_from(int64_t first, const std::vector<T>& values) {
    StoredArray array{.file = BlockFile::scratch(disk())};
    array.file->write(first * int64_t{sizeof(T)}, std::as_bytes(std::span(values)));
    return array;
  }
};

TEST_F(FarRows, AreReadFromPastTwoBillionEntries) {
  constexpr EdgeId kFar = (EdgeId{1} << 31) + 5;
  const StoredMatrix matrix{.shape = {.rows = 3, .columns = 3, .entries = kFar + 3, .valued = true},
                            .offsets = array_from<EdgeId>(0, {0, kFar, kFar + 1, kFar + 3}),
                            .columns = array_from<int32_t>(kFar, {2, 0, 1}),
                            .values = array_from<float>(kFar, {4, 5, 6})};
  const EdgeBlock edges = stored_topology(matrix, false)->incoming({1, 3});
  EXPECT_THAT(edges.neighbors(1), ElementsAre(0, 1));
  EXPECT_THAT(edges.weights_of(1), ElementsAre(5, 6));
  const Features rows = matrix.gather(std::vector{1, 2});
  EXPECT_THAT(rows.offsets, ElementsAre(0, 1, 3));
  EXPECT_THAT(rows.columns, ElementsAre(2, 0, 1));
  EXPECT_THAT(rows.values, ElementsAre(4, 5, 6));
}

}  // namespace
}  // namespace hindsight::test
