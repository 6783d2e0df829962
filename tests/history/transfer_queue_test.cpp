#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <optional>
#include <vector>

#include <hindsight/history/transfer_queue.h>
#include <hindsight/tests/history/test_stores.h>
#include <hindsight/tests/support/stand_in.h>

namespace hindsight::test {
namespace {

constexpr int64_t kStoreRows = 12;

std::shared_ptr<const std::vector<NodeId>> first_ids(int64_t count) {
  std::vector<NodeId> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return std::make_shared<const std::vector<NodeId>>(std::move(ids));
}

QueuedStore pinned_store(Device& device, int64_t width) {
  const auto memory = device.allocate_staging(checked_store_bytes(kStoreRows, width));
  auto* floats = reinterpret_cast<float*>(memory.get());
  return {.rows = ram_store(kStoreRows, width, {memory, floats}), .pinned = floats};
}

// Makes the same random calls on a TransferQueue and on plain vectors. Store `i` is `i + 1` wide,
// and no value is pushed twice. On an accelerator, every second store is pinned.
class Lockstep {
 public:
  Lockstep(const std::shared_ptr<Device>& device, int64_t pool_size, int64_t stores, bool slow,
           uint64_t seed)
      : random_(RandomKey(seed)),
        batch_(kStoreRows * stores),
        compute_(&device->compute_stream()),
        queue_(device, pool_size, kStoreRows * stores * int64_t{sizeof(float)}) {
    for (int64_t width = 1; width <= stores; ++width) {
      stores_.push_back({slow ? slow_store(kStoreRows, width, RandomKey(seed).with(width))
                              : ram_store(kStoreRows, width)});
      if (device->accelerator() != nullptr && width % 2 == 0)
        stores_.back() = pinned_store(*device, width);
      models_.emplace_back(kStoreRows * width);
    }
  }

  // The computation fills the one batch buffer, and spoils it right after the push.
  void push(int64_t store) {
    const int64_t width = store + 1;
    std::vector<float> values(batch_.size());
    for (float& value : values) value = ++last_value_;
    const std::vector<RowBlock> blocks = random_blocks();
    for (const auto& [batch_row, store_row, count] : blocks) {
      std::copy_n(values.begin() + (batch_row * width), count * width,
                  models_[store].begin() + (store_row * width));
    }
    compute_->run([this, values] { std::ranges::copy(values, batch_.begin()); });
    queue_.push(stores_[store], blocks, batch_.data());
    compute_->run([this] { std::ranges::fill(batch_, -1.0F); });
  }

  void pull(int64_t store) {
    const int64_t width = store + 1;
    const auto ids = std::make_shared<std::vector<NodeId>>(random_.below(kStoreRows + 1));
    Pull& pull = pulls_.emplace_back();
    for (NodeId& id : *ids) {
      id = static_cast<NodeId>(random_.below(kStoreRows));
      std::copy_n(models_[store].begin() + (id * width), width, std::back_inserter(pull.expected));
    }
    if (queue_.device().accelerator() != nullptr) {
      pull.arrival = queue_.pull(stores_[store], ids);
      return;
    }
    pull.out.assign(pull.expected.size(), -2);
    pull.arrival.event = queue_.pull(stores_[store], ids, pull.out.data());
  }

  // The computation reads the oldest pull that it has not read yet, and lets its memory go.
  void read_pull() {
    if (read_ == pulls_.size()) return;
    Pull& pull = pulls_[read_++];
    const Arrival arrival = std::exchange(pull.arrival, {});
    const float* rows = pull.out.data();
    if (Accelerator* accelerator = queue_.device().accelerator()) {
      arrival.join(*accelerator);
      rows = reinterpret_cast<float*>(arrival.memory.front().get());
    } else {
      queue_.await(arrival.event);
    }
    compute_->run([&pull, rows] { pull.seen.assign(rows, rows + pull.expected.size()); });
  }

  void run_at_random(int steps) {
    for (int step = 0; step < steps; ++step) {
      const int64_t store = random_.below(std::ssize(stores_));
      const int64_t action = random_.below(5);
      if (action < 2) {
        push(store);
      } else if (action < 4) {
        pull(store);
      } else {
        read_pull();
      }
    }
  }

  void expect_agreement() {
    queue_.synchronize();
    for (size_t store = 0; store < stores_.size(); ++store) {
      std::vector<float> rows(models_[store].size());
      stores_[store].rows->gather(*first_ids(kStoreRows), rows.data());
      EXPECT_EQ(rows, models_[store]) << "store " << store;
    }
    if (queue_.device().accelerator() == nullptr) {
      for (const Pull& pull : pulls_) ASSERT_EQ(pull.out, pull.expected);
    }
    while (read_ < pulls_.size()) read_pull();
    compute_->synchronize();
    for (size_t i = 0; i < read_; ++i) ASSERT_EQ(pulls_[i].seen, pulls_[i].expected) << i;
  }

 private:
  struct Pull {
    std::vector<float> expected;
    std::vector<float> out;
    std::vector<float> seen;
    Arrival arrival;
  };

  // Disjoint in the store; some are empty.
  std::vector<RowBlock> random_blocks() {
    std::vector<RowBlock> blocks;
    for (int64_t row = random_.below(4); row < kStoreRows; row += random_.below(4)) {
      const int64_t count = random_.below(kStoreRows - row + 1);
      blocks.push_back({random_.below(kStoreRows - count + 1), row, count});
      row += count;
    }
    return blocks;
  }

  Random random_;
  float last_value_ = 0;
  std::vector<float> batch_;
  std::vector<QueuedStore> stores_;
  std::vector<std::vector<float>> models_;
  std::deque<Pull> pulls_;
  size_t read_ = 0;
  Stream* compute_;
  TransferQueue queue_;
};

class Pooled : public ::testing::TestWithParam<int64_t> {
 protected:
  static void check(const std::shared_ptr<Device>& device, bool slow, uint64_t seed) {
    SCOPED_TRACE(seed);
    Lockstep both(device, GetParam(), 3, slow, seed);
    both.run_at_random(120);
    both.expect_agreement();
  }
};

TEST_P(Pooled, MatchesPlainCopiesOnTheCpuWithSlowStores) {
  check(cpu_device(Transfers::kSync), true, 0);
  for (uint64_t seed = 0; seed < 8; ++seed) check(cpu_device(Transfers::kAsync), true, seed);
}

TEST_P(Pooled, MatchesPlainCopiesWhenEveryStreamDawdles) {
  for (uint64_t seed = 0; seed < 8; ++seed) check(delayed_device(seed), true, seed);
}

TEST_P(Pooled, MatchesPlainCopiesWhicheverStreamsRunAsLateAsTheyMay) {
  for (uint64_t lazy = 0; lazy < 8; ++lazy) {
    SCOPED_TRACE(fmt::format("lazy streams {:03b}", lazy));
    for (uint64_t seed = 0; seed < 10; ++seed) check(scripted_device(lazy), false, seed);
  }
}

TEST_P(Pooled, MatchesPlainCopiesWhenWorkersDriveLateStreams) {
  for (uint64_t seed = 0; seed < 8; ++seed) check(driven_device(), true, seed);
}

TEST_P(Pooled, MatchesPlainCopiesOnAnAcceleratorWhicheverStreamsRunLate) {
  for (uint64_t lazy = 0; lazy < 8; ++lazy) {
    SCOPED_TRACE(fmt::format("lazy streams {:03b}", lazy));
    for (uint64_t seed = 0; seed < 10; ++seed) check(std::make_shared<StandIn>(lazy), false, seed);
  }
}

TEST_P(Pooled, AFailedWriteReachesTheNextPullAndNothingHangs) {
  const std::array<float, 2> batch{1, 2};
  std::array<float, 2> out{};
  QueuedStore store{failing_store(2, 1, Access::kWrite)};
  TransferQueue queue(cpu_device(Transfers::kAsync), GetParam(), sizeof(batch));
  const std::array blocks{RowBlock{.count = 2}};
  queue.push(store, blocks, batch.data());
  const EventPtr arrived = queue.pull(store, first_ids(2), out.data());

  const auto keep_pushing = [&] {
    for (int64_t i = 0; i < GetParam(); ++i) queue.push(store, blocks, batch.data());
  };
  EXPECT_THAT([&] { queue.await(arrived); }, Refuses<Error>("the disk is gone"));
  EXPECT_THAT(keep_pushing, Refuses<Error>("the disk is gone"));
  EXPECT_THAT([&] { queue.synchronize(); }, Refuses<Error>("the disk is gone"));
}

TEST_P(Pooled, AFailedGatherGivesAnErrorAndNoRows) {
  for (const Transfers transfers : {Transfers::kAsync, Transfers::kSync}) {
    float out = 7;
    QueuedStore store{failing_store(2, 1, Access::kGather)};
    TransferQueue queue(cpu_device(transfers), GetParam(), sizeof(out));
    EXPECT_THAT([&] { queue.await(queue.pull(store, first_ids(1), &out)); },
                Refuses<Error>("the disk is gone"));
    EXPECT_EQ(out, 7);
  }
}

INSTANTIATE_TEST_SUITE_P(Buffers, Pooled, ::testing::Values(1, 2, 5));

TEST(TransferQueue, OneBufferServes63HistoriesOfDifferentWidths) {
  constexpr int64_t kHistories = 63;
  for (const auto& device :
       {cpu_device(Transfers::kAsync), delayed_device(1), scripted_device(0b111)}) {
    Lockstep both(device, 1, kHistories, true, 1);
    // As in training: a batch starts all its pulls, and then pushes layer by layer.
    for (int batch = 0; batch < 3; ++batch) {
      for (int64_t layer = 0; layer < kHistories; ++layer) both.pull(layer);
      for (int64_t layer = 0; layer < kHistories; ++layer) {
        both.push(layer);
        both.read_pull();
      }
    }
    both.expect_agreement();
  }
}

TEST(TransferQueue, FinishesItsTransfersBeforeItsEnd) {
  const std::array<float, 2> batch{1, 2};
  std::array<float, 2> out{};
  {
    TransferQueue queue(scripted_device(0b111), 2, sizeof(batch));
    QueuedStore store{ram_store(2, 1)};  // Gone before the work runs.
    queue.push(store, std::array{RowBlock{.count = 2}}, batch.data());
    queue.pull(store, first_ids(2), out.data());
  }
  EXPECT_EQ(out, batch);
}

TEST(TransferQueue, PushesFromAnAcceleratorWithOneCopyPerContiguousRange) {
  const auto device = std::make_shared<StandIn>();
  const std::vector<float> batch(kStoreRows, 1);
  const std::array blocks{RowBlock{0, 8, 2}, RowBlock{2, 0, 3}, RowBlock{7, 4, 1}};
  TransferQueue queue(device, 2, checked_store_bytes(kStoreRows, 1));
  QueuedStore pooled{ram_store(kStoreRows, 1)};
  queue.push(pooled, blocks, batch.data());
  EXPECT_EQ(device->ledger().copies_to_host, 2) << "the first two blocks touch in the batch";

  std::optional pinned = pinned_store(*device, 1);
  const std::weak_ptr<RowStore> rows = pinned->rows;
  queue.push(*pinned, blocks, batch.data());
  EXPECT_EQ(device->ledger().copies_to_host, 2 + 3);
  pinned.reset();
  EXPECT_FALSE(rows.expired()) << "copies into it are still queued";
}

TEST(TransferQueue, RefusesATransferBeyondItsBuffersWithTheSizeNeeded) {
  std::vector<float> rows(40, 3);
  QueuedStore store{ram_store(10, 4)};
  TransferQueue queue(cpu_device(Transfers::kAsync), 2, 96);
  const std::array blocks{RowBlock{0, 0, 4}, RowBlock{4, 5, 3}};
  EXPECT_THAT([&] { queue.push(store, blocks, rows.data()); },
              Refuses("hold 6", "buffer-size to at least 7"));
  EXPECT_THAT([&] { queue.pull(store, first_ids(9), rows.data()); },
              Refuses("hold 6", "buffer-size to at least 9"));

  queue.await(queue.pull(store, first_ids(6), rows.data()));
  EXPECT_EQ(std::ranges::count(rows, 0.0F), 24);
}

}  // namespace
}  // namespace hindsight::test
