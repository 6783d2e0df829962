// The index arithmetic of the device kernels. A GPU runs the same code.

#include <hindsight/kernels/cpu/simd.h>
#include <hindsight/kernels/device/ending.h>
#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/device/step_keys.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

TEST(Grid, CoversEachElementOnceEvenBeyond32Bits) {
  using device::Grid;
  for (const int64_t count : {1, 255, 256, 257, 1000}) {
    std::vector<int> visits(count);
    for (uint32_t block = 0; block < Grid{count}.blocks(); ++block) {
      for (uint32_t thread = 0; thread < Grid::kThreads; ++thread) {
        Grid{count}.run_thread(block, thread, [&](int64_t i) { ++visits.at(i); });
      }
    }
    EXPECT_THAT(visits, ::testing::Each(1)) << count;
  }

  // Threads differ in their remainder by the stride, so one that visits its whole class shows all.
  const Grid grid{(int64_t{1} << 33) + 5};
  const int64_t stride = int64_t{grid.blocks()} * Grid::kThreads;
  ASSERT_LE(grid.blocks(), INT32_MAX) << "CUDA's limit";
  for (const int64_t first : {int64_t{4}, int64_t{5}, stride - 1}) {
    int64_t next = first;
    grid.run_thread(first / Grid::kThreads, first % Grid::kThreads, [&](int64_t i) {
      EXPECT_EQ(i, next);
      next += stride;
    });
    EXPECT_GE(next, grid.count);
    EXPECT_LT(next - stride, grid.count);
  }
}

// Matrices of over 2^32 elements, of which only the last rows are ever touched.
class FarElements : public ::testing::Test {
 protected:
  static constexpr int64_t kWidth = 1024;
  static constexpr NodeId kRow = (1U << 22U) + 3;
  static constexpr int64_t kAt = (kRow * kWidth) + 7;  // The element that is computed.
  static constexpr int64_t kNext = kAt + kWidth;       // The same column of the next row.
  static constexpr EdgeId kEdge = (EdgeId{1} << 32U) + 1;

  void SetUp() override {
    for (at::Tensor& array : arrays_) {
      array = untouched_floats(kNext + kWidth);
      if (!array.defined()) GTEST_SKIP() << "this machine refuses 16 GiB of address space";
    }
    // The row kRow has two edges, from kRow and the row after it.
    offsets()[kRow] = kEdge;
    offsets()[kRow + 1] = kEdge + 2;
    array<NodeId>(1)[kEdge] = kRow;
    array<NodeId>(1)[kEdge + 1] = kRow + 1;
    x()[kAt] = 3;
    x()[kNext] = 5;
  }

  template <typename T>
  T* array(size_t index) const {
    return static_cast<T*>(arrays_.at(index).data_ptr());
  }
  EdgeId* offsets() const { return array<EdgeId>(0); }
  EdgeView edges() const { return {kRow + 1, offsets(), array<NodeId>(1), nullptr}; }
  device::EntryRows rows(bool per_edge) const {
    return {x(), nullptr, INT32_MAX, kWidth, per_edge};
  }
  template <typename Fold>
  void fold(const Fold& fold, int64_t lanes = kWidth, int64_t element = kAt) const {
    device::Folded<Fold>{fold, edges(), lanes, nullptr, false}(element);
  }
  float* x() const { return array<float>(2); }
  float* out() const { return array<float>(3); }
  template <typename T>
  T* spare() const {
    return array<T>(4);
  }

 private:
  std::array<at::Tensor, 5> arrays_;
};

TEST_F(FarElements, AreSummedAndPicked) {
  spare<float>()[kEdge] = 10;
  spare<float>()[kEdge + 1] = 100;
  const device::SumTerms terms{
      .rows = rows(false), .weights = spare<float>(), .heads = 1, .scale = 1, .out = out()};
  fold(device::SumRows<1>{terms});
  EXPECT_EQ(std::exchange(out()[kAt], 0), 530);
  fold(device::SumRows<4>{terms}, kWidth / 4, kAt / 4);
  EXPECT_EQ(out()[kAt], 530);

  auto* winners = spare<int32_t>();
  fold(device::PickRows{rows(false), 1, out(), winners});
  EXPECT_EQ(out()[kAt], 5);
  EXPECT_EQ(winners[kAt], 1);

  winners[kNext] = -1;  // The second edge lies one before the row that follows kRow.
  fold(device::CreditWinners{offsets(), x(), winners, out(), kWidth});
  EXPECT_EQ(out()[kAt], 5);
}

TEST_F(FarElements, AreSummedByTheCpusOwnKernelToo) {
  const cpu::Aggregation job{.inner = {.offsets = offsets(),
                                       .columns = edges().ends,
                                       .rows = {{x(), kRow + 2, kWidth, kWidth}}},
                             .out = {out(), kRow + 1, kWidth, kWidth}};
  at_every_simd_level([&] {
    out()[kAt] = 0;
    cpu::aggregate_rows(job, kRow, kRow + 1);
    EXPECT_EQ(out()[kAt], 8);
  });
}

TEST_F(FarElements, AreNormalisedByTarget) {
  auto* totals = spare<device::SoftmaxTotals::State>();
  fold(device::SoftmaxTotals{x(), totals, 1}, 1, kRow);
  fold(device::SpreadSoftmax{{}, x(), totals, out(), 1}, 1, kRow);
  EXPECT_THAT(std::span(out() + kEdge - 1, 4), ::testing::ElementsAre(0, 0.5, 0.5, 0));
  x()[kEdge] = 4;
  x()[kRow] = 2;
  fold(device::SpreadSoftmaxGradient{{}, out(), x(), x(), spare<float>(), 1}, 1, kRow);
  EXPECT_THAT(std::span(spare<float>() + kEdge, 2), ::testing::ElementsAre(1, -1));
}

TEST_F(FarElements, AreMultipliedByHead) {
  device::DotEnds{edges(), edges().ends, rows(false), x(), out(), 1}(kEdge + 1);
  EXPECT_EQ(out()[kEdge + 1], 25);
}

TEST_F(FarElements, AreMessagesThatAreSummedPickedAndSpread) {
  offsets()[kRow] = kRow;
  offsets()[kRow + 1] = kRow + 2;
  fold(device::SumRows<1>{{.rows = rows(true), .heads = 1, .scale = 1, .out = out()}});
  EXPECT_EQ(out()[kAt], 8);
  fold(device::PickRows{rows(true), 1, out(), spare<int32_t>()});
  EXPECT_EQ(out()[kAt], 5);
  fold(device::SpreadRows{{}, x(), spare<int32_t>(), out(), kWidth});
  EXPECT_EQ(out()[kAt], 0);
  EXPECT_EQ(out()[kNext], 3);
}

TEST_F(FarElements, AreMovedAndDensified) {
  const NodeId id = kRow;
  device::MoveRows<1>{{x(), &id, spare<float>(), &id, kWidth}}(7);
  device::MoveRows<4>{{spare<float>(), nullptr, out(), nullptr, kWidth}}(kAt / 4);
  EXPECT_EQ(out()[kAt], 3);

  array<NodeId>(1)[kEdge] = array<NodeId>(1)[kEdge + 1] = 7;
  device::Densify{edges(), nullptr, out(), kWidth}(kRow);
  EXPECT_EQ(out()[kAt], 5);
}

TEST_F(FarElements, DrawTheBitsOfTheirOwnRow) {
  const RandomKey key(3);
  for (int64_t i = kAt; i < kAt + 64; ++i) {
    x()[i] = 1;
    device::MoveRows<1>{
        {.from = x(), .to = out(), .width = kWidth, .dropping = device::dropping({0.5F, key})}}(i);
    EXPECT_EQ(out()[i], RowBits(key, kRow).at(i % kWidth) < dropout_threshold(0.5F) ? 0 : 2);
  }
  // An index cut to 32 bits would land in row 3.
  constexpr int64_t kWrapped = kAt - (int64_t{1} << 32U);
  x()[kWrapped] = 1;
  for (const int64_t i : {kAt, kWrapped})
    device::AddNoise{x(), out(), kWidth, 1, {key}}((i / kWidth * (kWidth / 2)) + (i % kWidth));
  EXPECT_NE(out()[kAt], 1);
  EXPECT_NE(out()[kAt], out()[kWrapped]);
}

// Counts how often each entry is added, and the most steps that one element takes.
struct CountVisits : device::Spread {
  std::vector<int>* visits;
  int64_t* steps;

  void add(State& /*state*/, const device::Lane& /*lane*/, EdgeId entry) const {
    ++visits->at(entry);
    ++*steps;
  }
};

TEST(Folded, VisitsEachEntryOnceAndLeavesNoHubToOneThread) {
  Random random(RandomKey(1));
  for (int trial = 0; trial < 50; ++trial) {
    // Groups need not start at entry 0, since they may be a part of all.
    std::vector<EdgeId> offsets{random.below(2) * random.below(1000)};
    constexpr std::array<int64_t, 8> kSizes{0, 1, 63, 64, 127, 128, 192, 20000};
    while (offsets.size() < 12) offsets.push_back(offsets.back() + kSizes.at(random.below(8)));
    std::vector<int> visits(offsets.back() + 600);
    std::vector<CountVisits::State> runs(visits.size() / device::kRunEntries);
    int64_t steps = 0;
    const EdgeView edges{std::ssize(offsets) - 1, offsets.data(), nullptr, nullptr};
    for (const bool over_runs : {true, false}) {
      const device::Folded<CountVisits> element{
          {{}, &visits, &steps}, edges, 1, runs.data(), over_runs};
      for (int64_t i = 0; i < (over_runs ? std::ssize(runs) : edges.groups); ++i) {
        element(i);
        EXPECT_LT(std::exchange(steps, 0), device::kLongGroup);
      }
    }
    for (EdgeId entry = 0; entry < std::ssize(visits); ++entry)
      ASSERT_EQ(visits[entry], entry >= offsets.front() && entry < offsets.back() ? 1 : 0) << entry;
  }
}

using MovedRows = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(MovedRows);

TEST_P(MovedRows, AreCopiedAddedOrTakenAndLeftOutForANegativeId) {
  const at::Tensor from_ids = at::tensor({4, 0, 7, 8}, at::kInt);
  const at::Tensor to_ids = at::tensor({5, 2, -1, 3}, at::kInt);
  const at::Tensor sources = at::tensor({4, 0, 8}, at::kLong);
  const at::Tensor targets = at::tensor({5, 2, 3}, at::kLong);
  for (const int64_t width : {47, 48}) {
    for (const device::Move how : {device::Move::kCopy, device::Move::kAdd, device::Move::kTake}) {
      const at::Tensor values = at::randn({9, width});
      const at::Tensor from = on_device(values.clone());
      const at::Tensor to = on_device(at::ones({6, width}));
      device::move_rows(from, on_device(from_ids), to, on_device(to_ids), how);
      const at::Tensor moved =
          values.index_select(0, sources) + (how == device::Move::kAdd ? 1 : 0);
      EXPECT_TRUE(to.cpu().equal(at::ones({6, width}).index_copy(0, targets, moved)));
      EXPECT_TRUE(
          from.cpu().equal(how == device::Move::kTake ? values.index_fill(0, sources, 0) : values));
    }
  }
}

TEST_P(MovedRows, OfAGradientAreRoundedAsLibTorchRounds) {
  const at::Tensor values = at::randn({9, 48});
  // Two ties, a value that rounds up to infinity, and the special ones.
  values[4].narrow(0, 0, 6).copy_(
      at::tensor({1.00390625F, 1.01171875F, 3.4e38F, -INFINITY, NAN, 1e-40F}));
  const at::Tensor rounded =
      device::passed_gradients(on_device(values), {}, at::kBFloat16, false).of_sum;
  EXPECT_TRUE(rounded.cpu().allclose(values.to(at::kBFloat16), 0, 0, /*equal_nan=*/true));
}

}  // namespace
}  // namespace hindsight::test
