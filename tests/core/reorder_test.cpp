#include <numeric>

#include <hindsight/core/reorder.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

TEST(Reorder, GathersAsACopyWouldAndScatteringUndoesIt) {
  for (int rows = 0; rows < 40; ++rows) {
    const int width = 1 + (rows % 3);
    std::vector<NodeId> order(rows);
    std::iota(order.begin(), order.end(), 0);
    Random(RandomKey(rows)).shuffle(order);
    std::vector<int> original(static_cast<size_t>(rows) * width);
    std::iota(original.begin(), original.end(), 0);

    std::vector<int> values = original;
    gather_rows_in_place(values, width, order);
    for (int i = 0; i < rows * width; ++i)
      ASSERT_EQ(values[i], (order[i / width] * width) + (i % width));
    scatter_rows_in_place(values, width, order);
    EXPECT_EQ(values, original);
  }
}

}  // namespace
}  // namespace hindsight::test
