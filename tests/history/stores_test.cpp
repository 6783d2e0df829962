#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <numeric>
#include <thread>

#include <hindsight/history/stores.h>
#include <hindsight/io/disk/faults.h>
#include <hindsight/io/rows/read_schedule.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using Ids = std::vector<NodeId>;
using Store = std::shared_ptr<RowStore>;

constexpr std::array kRowTypes{RowType::kFp32, RowType::kBf16, RowType::kInt8, RowType::kFp16};

// Batches of two clusters, in a random graph.
ClusterBatches fixed_plan(NodeId nodes, int64_t edges, NodeId cluster_size) {
  Clusters clusters;
  while (clusters.num_nodes() < nodes) {
    clusters.offsets.push_back(std::min(clusters.num_nodes() + cluster_size, nodes));
  }
  return ClusterBatches(random_graph(1, {.nodes = nodes, .edges = edges, .directed = true}),
                        clusters, {.batch_size = 2, .batching = Batching::kFixed});
}

std::vector<BatchNodes> batches_of(const ClusterBatches& plan) {
  std::vector<BatchNodes> batches;
  for (const auto& group : plan.groups(0)) batches.push_back(plan.nodes(group));
  return batches;
}

std::vector<RowBlock> own_blocks(const BatchNodes& batch) {
  std::vector<RowBlock> blocks;
  blocks.reserve(batch.ranges.size());
  for (const NodeRange& range : batch.ranges) {
    blocks.push_back({range.begin - batch.own.front(), range.begin, range.size()});
  }
  return blocks;
}

std::vector<RowBlock> scattered_blocks(Random& random, int64_t rows) {
  std::vector<RowBlock> blocks;
  for (int64_t row = random.below(rows); row < rows; row += random.below(rows / 4)) {
    const int64_t count = std::min(random.below(rows / 5), rows - row);
    blocks.push_back({random.below(rows - count + 1), row, count});
    row += count;
  }
  random.shuffle(blocks);
  return blocks;
}

Ids scattered_ids(Random& random, int64_t rows) {
  Ids ids(random.below(60));
  for (NodeId& id : ids) id = static_cast<NodeId>(random.below(1 + random.below(rows)));
  return ids;
}

std::vector<float> random_numbers(int64_t count) {
  Random random(RandomKey(7));
  std::vector<float> numbers(count);
  for (float& x : numbers) x = static_cast<float>(random.uniform() - 0.5);
  return numbers;
}

std::vector<float> gathered(const Store& store, const Ids& ids) {
  std::vector<float> out(ids.size() * store->width(), -9);
  store->gather(ids, out.data());
  return out;
}

Ids all_rows(const Store& store) {
  Ids ids(store->rows());
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

void fill_store(const Store& store) {
  store->write(std::array{RowBlock{0, 0, store->rows()}},
               random_numbers(store->rows() * store->width()).data());
}

TEST(PackedStore, KeepsEachRowAsTheCodecRoundsIt) {
  constexpr int64_t kRows = 3000;
  constexpr int64_t kWidth = 70;
  const std::vector<float> batch = random_numbers(kRows * kWidth);
  for (const RowType type : kRowTypes) {
    const Store store = packed_store(kRows, kWidth, type);
    std::vector<float> expected(batch.size());
    std::vector<std::byte> bytes(row_bytes(type, kWidth));
    const std::array blocks{RowBlock{5, 1700, 1200}, RowBlock{1500, 2, 1400}};
    store->write(blocks, batch.data());
    for (const RowBlock& block : blocks) {
      for (int64_t r = 0; r < block.count; ++r) {
        encode_row(type, {&batch[(block.batch_row + r) * kWidth], kWidth}, bytes.data());
        decode_row(type, bytes.data(), {&expected[(block.store_row + r) * kWidth], kWidth});
      }
    }
    EXPECT_TRUE(gathered(store, all_rows(store)) == expected);
  }
}

class DiskStores : public ::testing::TestWithParam<IoMethod> {
 protected:
  void SetUp() override {
    if (GetParam() == IoMethod::kUring && !uring_available()) GTEST_SKIP() << "no io_uring here";
    disk_ = std::make_shared<Disk>(
        DiskOptions{GetParam(), folder_.path(), inject_faults([this](const DiskCall& call) {
                      return call.kind == failing_ ? fault_ : DiskFault{};
                    })});
  }

  Store table(int64_t rows, int64_t width, RowType type, const CacheOptions& cache = {}) const {
    return file_store(BlockFile::scratch(disk_, rows * row_bytes(type, width)), rows, width, type,
                      cache);
  }

  Store outbox(const ClusterBatches& plan, int64_t width, RowType type, int64_t cached_rows) const {
    const auto layout = std::make_shared<OutboxLayout>(plan, cached_rows);
    return outbox_store(BlockFile::scratch(disk_, layout->file_bytes(row_bytes(type, width))),
                        layout, width, type);
  }

  std::vector<Store> every_store(const ClusterBatches& plan, int64_t width, RowType type) const {
    const int64_t rows = plan.clusters().num_nodes();
    return {table(rows, width, type),
            table(rows, width, type, {CachePolicy::kPlanned, 40}),
            table(rows, width, type, {CachePolicy::kLru, 15}),
            table(rows, width, type, {CachePolicy::kLfu, 10 * rows}),
            table(rows, width, type, {CachePolicy::kLfuOpt, 40}),
            outbox(plan, width, type, 0),
            outbox(plan, width, type, 50),
            outbox(plan, width, type, rows)};
  }

  template <typename Body>
  DiskTraffic traffic_of(const Body& body) const {
    const DiskTraffic before = disk_->traffic();
    body();
    const DiskTraffic after = disk_->traffic();
    return {after.read_bytes - before.read_bytes, after.written_bytes - before.written_bytes,
            after.requests - before.requests};
  }

  static void expect_like_packed(const Store& store, RowType type, const ClusterBatches& plan,
                                 int steps) {
    const Store packed = packed_store(store->rows(), store->width(), type);
    const std::vector<float> numbers = random_numbers((store->rows() * store->width()) + steps);
    const std::vector<BatchNodes> batches = batches_of(plan);
    const int64_t count = std::ssize(batches);
    store->expect(std::make_shared<ReadSchedule>(
        store->rows(), steps, [&](int64_t step) { return batches[step % count].halo; }));
    Random random{RandomKey(store->width())};
    for (int step = 0; step < steps; ++step) {
      const BatchNodes& batch = batches[step % count];
      for (const Ids& ids : {batch.halo, batch.own, scattered_ids(random, store->rows())}) {
        ASSERT_TRUE(gathered(store, ids) == gathered(packed, ids)) << "step " << step;
      }
      const auto blocks =
          step % 3 == 2 ? scattered_blocks(random, store->rows()) : own_blocks(batch);
      for (const Store& each : {store, packed}) each->write(blocks, &numbers[step]);
    }
    EXPECT_TRUE(gathered(store, all_rows(store)) == gathered(packed, all_rows(store)));
  }

  ScratchFolder folder_;
  std::atomic<DiskCall::Kind> failing_ = DiskCall::Kind::kSync;
  DiskFault fault_;
  std::shared_ptr<Disk> disk_;
};

INSTANTIATE_TEST_SUITE_P(Methods, DiskStores, ::testing::Values(IoMethod::kUring, IoMethod::kPread),
                         [](const auto& method) {
                           return method.param == IoMethod::kUring ? "Uring" : "Pread";
                         });

TEST_P(DiskStores, ReturnTheBitsOfAPackedStore) {
  const ClusterBatches plan = fixed_plan(410, 700, 37);
  for (const RowType type : kRowTypes) {
    int index = 0;
    for (const Store& store : every_store(plan, 21 + static_cast<int>(type), type)) {
      SCOPED_TRACE(fmt::format("type {}, store {}", static_cast<int>(type), index++));
      expect_like_packed(store, type, plan, 18);
    }
  }
}

TEST_P(DiskStores, CutLongRunsAndHoldRowsLongerThanAnExtent) {
  for (const auto& [nodes, width] : {std::pair{300, 1501}, {12, 70'001}}) {
    const ClusterBatches plan = fixed_plan(nodes, int64_t{3} * nodes, nodes / 4);
    expect_like_packed(table(nodes, width, RowType::kFp32), RowType::kFp32, plan, 3);
    expect_like_packed(outbox(plan, width, RowType::kFp32, 1), RowType::kFp32, plan, 3);
  }
}

TEST_P(DiskStores, OutboxesServeOneBatchAndBatchesWithTheSameHalo) {
  const Ids sources(5, 0);
  const Ids targets{9, 17, 25, 33, 39};
  const Graph star = build_graph(40, EdgeChunk{sources, targets});
  for (const int64_t batch_size : {1, 5}) {
    const ClusterBatches plan(star, {{0, 8, 16, 24, 32, 40}}, {batch_size, Batching::kInOrder});
    expect_like_packed(outbox(plan, 3, RowType::kBf16, 0), RowType::kBf16, plan, 10);
  }
}

TEST_P(DiskStores, OutboxesNeedFewRequests) {
  constexpr int64_t kRowBytes = 500;
  const ClusterBatches plan = fixed_plan(2400, 12'000, 200);
  const Store store = outbox(plan, kRowBytes / 4, RowType::kFp32, 0);
  const std::vector<float> numbers = random_numbers(plan.max_own() * store->width());
  const int64_t slack = 2 * BlockFile::kBlockBytes * plan.num_batches();
  fill_store(store);
  for (const BatchNodes& batch : batches_of(plan)) {
    const DiskTraffic push = traffic_of([&] { store->write(own_blocks(batch), numbers.data()); });
    EXPECT_EQ(push.read_bytes, 0);
    EXPECT_LE(push.requests, 2 + (push.written_bytes / BlockFile::kGoodExtentBytes));
    const DiskTraffic pull = traffic_of([&] { gathered(store, batch.halo); });
    EXPECT_THAT(pull.requests,
                ::testing::AllOf(::testing::Gt(0), ::testing::Lt(plan.num_batches())));
    EXPECT_LE(pull.read_bytes, (std::ssize(batch.halo) * kRowBytes) + slack);
    const DiskTraffic own = traffic_of([&] { gathered(store, batch.own); });
    EXPECT_LE(own.requests, plan.num_batches());
    EXPECT_LE(own.read_bytes, (std::ssize(batch.own) * kRowBytes) + slack);
  }
}

TEST_P(DiskStores, OutboxesCacheTheRowsThatMostBatchesRead) {
  const ClusterBatches plan = fixed_plan(410, 700, 20);
  const Store store = outbox(plan, 4, RowType::kInt8, 30);
  std::vector<int64_t> readers(store->rows());
  for (const BatchNodes& batch : batches_of(plan)) {
    gathered(store, batch.halo);
    gathered(store, batch.own);
    for (const NodeId row : batch.halo) ++readers[row];
  }
  std::ranges::sort(readers, std::greater());
  EXPECT_EQ(store->cache_counts().requests, std::reduce(readers.begin(), readers.end()));
  EXPECT_EQ(store->cache_counts().hits, std::reduce(readers.begin(), readers.begin() + 30));
  EXPECT_EQ(OutboxLayout(plan, 30).cached_rows(), 30);
  EXPECT_EQ(OutboxLayout(plan, 999).cached_rows(), store->rows() - std::ranges::count(readers, 0));
}

TEST_P(DiskStores, ATablesCacheFollowsItsScheduleAndSparesReads) {
  const std::vector<Ids> steps{{1, 300}, {500, 700}, {300, 700}};
  const Store store = table(800, 16, RowType::kBf16, {CachePolicy::kPlanned, 2});
  fill_store(store);
  store->expect(std::make_shared<ReadSchedule>(800, 3, [&](int64_t step) { return steps[step]; }));
  for (const Ids& ids : {steps[0], all_rows(store), steps[1]}) gathered(store, ids);
  EXPECT_EQ(traffic_of([&] { gathered(store, steps[2]); }).requests, 0);
  EXPECT_EQ(store->cache_counts().requests, 6);
  EXPECT_EQ(store->cache_counts().hits, 2);
}

TEST_P(DiskStores, ReportFaultsAndNeverAWrongNumber) {
  const ClusterBatches plan = fixed_plan(410, 700, 37);
  const Ids halo = batches_of(plan)[0].halo;
  const Store packed = packed_store(410, 9, RowType::kBf16);
  fill_store(packed);
  for (const DiskFault& fault : {DiskFault{.error = EIO}, DiskFault{.flipped_bit = 77}}) {
    for (const Store& store : {table(410, 9, RowType::kBf16, {CachePolicy::kLru, 400}),
                               outbox(plan, 9, RowType::kBf16, 10)}) {
      fill_store(store);
      fault_ = fault;
      failing_ = DiskCall::Kind::kRead;
      EXPECT_THROW(gathered(store, halo), Error);
      failing_ = DiskCall::Kind::kSync;
      EXPECT_TRUE(gathered(store, halo) == gathered(packed, halo));
      fault_ = {.error = ENOSPC};
      failing_ = DiskCall::Kind::kWrite;
      EXPECT_THROW(fill_store(store), Error);
      failing_ = DiskCall::Kind::kSync;
    }
  }
}

TEST_P(DiskStores, LetThreadsGatherAtOnce) {
  const ClusterBatches plan = fixed_plan(410, 700, 37);
  const std::vector<BatchNodes> batches = batches_of(plan);
  const Store packed = packed_store(410, 12, RowType::kInt8);
  fill_store(packed);
  for (const Store& store : every_store(plan, 12, RowType::kInt8)) {
    fill_store(store);
    const auto pass = [&] {
      store->expect(std::make_shared<ReadSchedule>(
          410, std::ssize(batches), [&](int64_t step) { return batches[step].halo; }));
      for (const BatchNodes& batch : batches) {
        EXPECT_TRUE(gathered(store, batch.halo) == gathered(packed, batch.halo));
        const CacheCounts counts = store->cache_counts();
        EXPECT_LE(counts.hits, counts.requests);
      }
    };
    const std::jthread other(pass);
    pass();
  }
}

TEST_P(DiskStores, RefuseRowsThatTheyDoNotHave) {
  const ClusterBatches plan = fixed_plan(100, 200, 10);
  const std::vector<float> numbers(100);
  for (const Store& store : {packed_store(100, 1, RowType::kInt8), table(100, 1, RowType::kInt8),
                             outbox(plan, 1, RowType::kInt8, 5)}) {
    const auto write = [&](RowBlock block) {
      store->write(std::array{RowBlock{0, 0, 2}, block}, numbers.data());
    };
    EXPECT_THAT([&] { gathered(store, {3, 100}); }, Refuses("no row 100"));
    EXPECT_THAT([&] { gathered(store, {-1}); }, Refuses("no row -1"));
    EXPECT_THAT([&] { write({0, 99, 2}); }, Refuses("2 from row 99"));
    EXPECT_THAT([&] { write({0, 1, 2}); }, Refuses("overlap"));
  }
  EXPECT_THAT([&] { OutboxLayout(plan.with({.batch_size = 3}), 0); }, Refuses("fixed batching"));
}

}  // namespace
}  // namespace hindsight::test
