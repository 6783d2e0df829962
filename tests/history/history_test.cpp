#include <array>
#include <string>
#include <utility>
#include <vector>

#include <ATen/ATen.h>

#include <hindsight/history/device_ids.h>
#include <hindsight/history/history.h>
#include <hindsight/history/transfer_queue.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/tests/history/test_stores.h>
#include <hindsight/tests/support/devices.h>

namespace hindsight::test {
namespace {

using Histories = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Histories);

constexpr int64_t kRows = 20;
constexpr int64_t kWidth = 7;

Rows::Ids ids_of(std::vector<NodeId> ids) {
  return std::make_shared<const std::vector<NodeId>>(std::move(ids));
}

at::Tensor rows_at(const at::Tensor& table, const std::vector<NodeId>& ids) {
  return table.index_select(0, at::tensor(at::ArrayRef<NodeId>(ids), at::kInt).to(table.device()));
}

at::Tensor filled(at::IntArrayRef shape, float value) {
  return at::full(shape, value).to(test_device());
}

std::shared_ptr<TransferQueue> queue_on(std::shared_ptr<Device> device, int64_t pool_size) {
  return std::make_shared<TransferQueue>(std::move(device), pool_size,
                                         kRows * kWidth * sizeof(float));
}

// An empty history of each kind that copies its rows.
std::vector<std::pair<std::string, History>> copying_histories() {
  const auto slow = [] { return slow_store(kRows, kWidth, RandomKey(1)); };
  if (const auto& accelerator = test_accelerator()) {
    return {
        {"pooled", History(slow(), queue_on(accelerator, 1))},
        {"pinned", History::pinned(kRows, kWidth, queue_on(accelerator, 2))},
        {"on the device",
         History::on_accelerator(
             kRows, kWidth, std::make_shared<DeviceIds>(std::make_shared<Uploader>(accelerator)))}};
  }
  return {{"no data()", History(slow())},
          {"sync", History(ram_store(kRows, kWidth), queue_on(cpu_device(Transfers::kSync), 2))},
          {"async", History(slow(), queue_on(cpu_device(Transfers::kAsync), 1))},
          {"late", History(ram_store(kRows, kWidth), queue_on(scripted_device(0b110), 4))}};
}

template <typename Check>
void for_each_copying_history(const Check& check) {
  for (const auto& [name, history] : copying_histories()) {
    SCOPED_TRACE(name);
    History copy = history;
    check(copy);
  }
}

template <typename Check>
void for_each_history(const Check& check) {
  for_each_copying_history(check);
  if (test_accelerator()) return;
  SCOPED_TRACE("in place");
  History history(kRows, kWidth);
  check(history);
}

TEST_P(Histories, PullsWhatWasLastPushedWhereverRowsAreKept) {
  for_each_history([](History& history) {
    at::manual_seed(0);
    Random random{RandomKey(0)};
    History copy = history;
    at::Tensor model = filled({kRows, kWidth}, 0);
    for (int step = 0; step < 40; ++step) {
      std::vector<NodeId> ids;
      for (NodeId id = 0; id < kRows; ++id) {
        if (random.below(4) < step % 5) ids.push_back(id);
      }
      EXPECT_TRUE(history.start_pull(ids_of(ids)).get().tensor().equal(rows_at(model, ids)));

      const int64_t count = random.below(8);
      const int64_t first = random.below(kRows - count + 1);
      const at::Tensor x = at::randn({kWidth, count}).to(test_device()).t();
      model.narrow(0, first, count).copy_(x);
      (step % 2 == 0 ? history : copy).push(x, first);
    }

    const at::Tensor x = at::randn({6, kWidth}).to(test_device()).requires_grad_();
    model.narrow(0, 18, 2).copy_(x.detach().narrow(0, 0, 2));
    model.narrow(0, 3, 1).copy_(x.detach().narrow(0, 5, 1));
    history.push(x, std::array{RowBlock{0, 18, 2}, RowBlock{5, 3, 1}});
    x.detach().zero_();
    const std::vector<NodeId> any_order{19, 3, 3, 0, 18};
    const at::Tensor pulled = history.pull(any_order);
    history.push(filled({kRows, kWidth}, 0), 0);
    EXPECT_TRUE(pulled.equal(rows_at(model, any_order)));
    EXPECT_FALSE(pulled.requires_grad());
  });
}

TEST_P(Histories, APullNeverShowsALaterPush) {
  const at::Tensor ones = filled({kRows, kWidth}, 1);
  for_each_copying_history([&](History& history) {
    history.push(ones, 0);
    history.start_pull(ids_of({0, 1}));  // Abandoned: its memory must not be written once freed.
    PendingRows pending = history.start_pull(ids_of({2, 5}));
    history.push(2 * ones, 0);
    EXPECT_TRUE(history.pull(std::array{2}).eq(2).all().item<bool>());
    EXPECT_TRUE(pending.get().tensor().equal(filled({2, kWidth}, 1)));
  });
}

TEST(History, RowsReadInPlaceCannotBeReadAfterAPush) {
  const at::Tensor ones = at::ones({kRows, kWidth});
  for (const bool inference : {false, true}) {
    const c10::InferenceMode mode(inference);
    const auto store = ram_store(kRows, kWidth);
    History history(store);
    history.push(ones, 0);
    const Rows in_place = history.start_pull(ids_of({2, 5})).get();
    const Rows copied = history.start_pull(ids_of({2, 5})).get().tensor();
    EXPECT_EQ(in_place.form().source().values.const_data_ptr<float>(), store->data());
    History(history).push(2 * ones, 0);
    EXPECT_THAT([&] { return in_place.tensor(); }, Refuses("a later push"));
    EXPECT_TRUE(copied.tensor().equal(at::ones({2, kWidth})));
  }

  const Rows orphan = History(kRows, kWidth).start_pull(ids_of({19})).get();
  EXPECT_TRUE(orphan.tensor().equal(at::zeros({1, kWidth})));
}

TEST_P(Histories, RefusesBadShapesAndIds) {
  for_each_history([](History& history) {
    const at::Tensor x = filled({4, kWidth}, 1);
    EXPECT_THAT([&] { history.push(at::ones({4, 8}), 0); }, Refuses("[any, 7]", "[4, 8]"));
    EXPECT_THAT([&] { history.push(at::ones({kWidth}), 0); }, Refuses("shape [7]"));
    EXPECT_THAT([&] { history.push(x.to(at::kDouble), 0); }, Refuses("History::push", "Double"));
    EXPECT_THAT([&] { history.push(at::Tensor(), 0); }, Refuses("undefined"));
    EXPECT_THAT([&] { history.push(x, 17); }, Refuses("4 rows", "row 17 of 20"));
    for (const RowBlock bad : {RowBlock{-1, 0, 1}, RowBlock{0, -1, 1}, RowBlock{0, 0, -1},
                               RowBlock{2, 0, 3}, RowBlock{1, 1, INT64_MAX}}) {
      const std::array blocks{RowBlock{0, 0, 1}, bad};
      EXPECT_THAT([&] { history.push(x, blocks); }, Refuses("cannot copy"));
    }
    EXPECT_THAT([&] { history.pull(std::array{20}); }, Refuses("no row 20", "20 rows"));
    EXPECT_THAT([&] { history.pull(std::array{-1}); }, Refuses("no row -1"));
    EXPECT_THROW(history.start_pull(ids_of({3, 20})), InputError);
    EXPECT_TRUE(history.pull(std::array{0}).equal(filled({1, kWidth}, 0)));
  });
  EXPECT_THAT([] { return History(5, 0); }, Refuses("width 0"));
  EXPECT_EQ(History(0, kWidth).start_pull(ids_of({})).get().width(), kWidth);
}

TEST(History, ReportsAStoresFailureAndNeverGivesItsRows) {
  for (const Access access : {Access::kWrite, Access::kGather}) {
    History history(failing_store(kRows, kWidth, access),
                    queue_on(cpu_device(Transfers::kAsync), 2));
    history.push(at::ones({1, kWidth}), 0);
    history.start_pull(ids_of({0}));
    PendingRows pending = history.start_pull(ids_of({0}));
    EXPECT_THAT([&] { pending.get(); }, Refuses<Error>("the disk is gone"));
    EXPECT_THAT([&] { pending.get(); }, Refuses<Error>("the disk is gone"));
  }
}

}  // namespace
}  // namespace hindsight::test
