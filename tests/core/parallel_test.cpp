#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include <hindsight/core/csr.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/random.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;
using Pieces = std::vector<std::pair<int64_t, int64_t>>;

template <typename Loop>
Pieces pieces_of(const Loop& loop) {
  Pieces pieces;
  std::mutex mutex;
  loop([&](int64_t begin, int64_t end) {
    const std::scoped_lock lock(mutex);
    pieces.emplace_back(begin, end);
  });
  std::ranges::sort(pieces);
  return pieces;
}

class Parallel : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override { set_thread_count(GetParam()); }
  void TearDown() override { set_thread_count(threads_before_); }

 private:
  int threads_before_ = thread_count();
};

TEST_P(Parallel, TransposesALargeMatrixAndBack) {
  Random random(RandomKey(1));
  Csr matrix{.num_columns = 300};
  for (int row = 0; row < 2001; ++row) {
    for (int32_t column = 0; column < 300; ++column) {
      if (random.uniform() > (row % 7) / 20.0) continue;
      matrix.columns.push_back(column);
      matrix.values.push_back(static_cast<float>(matrix.values.size()));
    }
    matrix.offsets.push_back(std::ssize(matrix.columns));
  }
  const Csr turned = transpose(matrix);
  EXPECT_EQ(turned.num_rows(), 300);
  // The values rise with the rows, so each column's must.
  for (int64_t column = 0; column < 300; ++column) {
    EXPECT_TRUE(std::is_sorted(turned.values.begin() + turned.offsets[column],
                               turned.values.begin() + turned.offsets[column + 1]));
  }
  const Csr again = transpose(turned);
  EXPECT_EQ(again.offsets, matrix.offsets);
  EXPECT_EQ(again.columns, matrix.columns);
  EXPECT_EQ(again.values, matrix.values);
}

TEST_P(Parallel, PiecesDependOnTheGrainAlone) {
  const auto pieces = [](int64_t count, int64_t grain) {
    return pieces_of([&](const RangeBody& body) { parallel_for(count, grain, body); });
  };
  EXPECT_THAT(pieces(10, 4), ElementsAre(Pair(0, 4), Pair(4, 8), Pair(8, 10)));
  EXPECT_THAT(pieces(3, 100), ElementsAre(Pair(0, 3)));
  EXPECT_THAT(pieces(2, 0), ElementsAre(Pair(0, 1), Pair(1, 2)));
  EXPECT_THAT(pieces(0, 4), ElementsAre());

  constexpr int64_t kHuge = int64_t{1} << 40U;
  EXPECT_THAT(pieces(kHuge + 1, kHuge), ElementsAre(Pair(0, kHuge), Pair(kHuge, kHuge + 1)));
}

TEST_P(Parallel, RowPiecesCoverEveryRowOnceAndAreBalancedByEdges) {
  constexpr int64_t kGrain = 40;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Random random{RandomKey(seed)};
    std::vector<EdgeId> offsets(200);
    for (EdgeId& degree : offsets) degree = random.below(30) == 0 ? 500 : random.below(4);
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

    int64_t covered = 0;
    for (const auto& [begin, end] :
         pieces_of([&](const RangeBody& body) { parallel_for_rows(offsets, kGrain, body); })) {
      ASSERT_EQ(begin, covered);
      ASSERT_LT(begin, end);
      // A row is never split, so only a piece's last one may take it past the grain.
      EXPECT_LT(offsets[end - 1] - offsets[begin] + (end - 1 - begin), kGrain);
      covered = end;
    }
    EXPECT_EQ(covered, std::ssize(offsets) - 1);
  }
}

TEST_P(Parallel, RethrowsAnExceptionWithItsType) {
  const auto fail_at_70 = [](int64_t begin, int64_t) {
    if (begin == 70) throw InputError("piece {}", begin);
  };
  EXPECT_THAT([&] { parallel_for(100, 1, fail_at_70); }, Refuses("piece 70"));
}

TEST_P(Parallel, NestedLoopsRunSerially) {
  std::atomic<int64_t> total = 0;
  parallel_for(8, 1, [&](int64_t, int64_t) {
    EXPECT_EQ(thread_count(), 1);
    parallel_for(100, 7, [&](int64_t begin, int64_t end) { total += end - begin; });
  });
  EXPECT_EQ(total, 800);
}

INSTANTIATE_TEST_SUITE_P(Threads, Parallel, ::testing::Values(1, 2, 5));

TEST(Threads, AWorkerMadeSerialStaysSoAndAffectsNoOther) {
  const int before = thread_count();
  auto worker = std::async(std::launch::async, [] {
    make_this_thread_serial();
    set_thread_count(4);
    return thread_count();
  });
  EXPECT_EQ(worker.get(), 1);
  EXPECT_EQ(thread_count(), before);
}

TEST(Threads, AreAtLeastOne) {
  EXPECT_GE(available_cores(), 1);
  EXPECT_THAT([] { set_thread_count(0); }, Refuses("at least 1", "got 0"));
}

}  // namespace
}  // namespace hindsight::test
