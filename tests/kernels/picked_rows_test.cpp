// Rows that still lie in a larger matrix on a device must act as their copy does.

#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using PickedOnDevice = KernelOnDevice;
HINDSIGHT_TEST_ON(PickedOnDevice, "stand_in", "cuda");

TEST_P(PickedOnDevice, AreSummedThroughTheirDropoutWithoutACopy) {
  const Subgraph graph = placed(FirstNodes(graph_with_long_rows(), 200).subgraph, test_device());
  const at::Tensor ids = at::randperm(1000, at::kInt).slice(0, 0, graph.num_halo());
  for (const int64_t width : {7, 64}) {
    const at::Tensor table = at::randn({1000, width});
    const at::Tensor own = on_device(at::randn({graph.num_own(), width}));
    for (const double chance : {0.0, 0.4}) {
      for (const AggregateOptions& options :
           {AggregateOptions{.reduce = Reduce::kMean}, AggregateOptions{.weighted = true}}) {
        const auto summed = [&](const Rows& halo) {
          return aggregate({own, halo}, graph, options);
        };
        const Rows picked =
            dropout(rows_on_device(on_device(table), on_device(ids)), chance, RandomKey(2));
        const at::Tensor copy = dropout(table.index_select(0, ids), chance, RandomKey(2)).tensor();
        EXPECT_TRUE(summed(picked).cpu().equal(summed(on_device(copy)).cpu()));
        EXPECT_NE(picked.form().device_picked(), nullptr);
        EXPECT_TRUE(picked.tensor().cpu().equal(copy));
      }
    }
  }
}

TEST_P(PickedOnDevice, TakeASecondDropoutAfterTheFirst) {
  const at::Tensor table = at::randn({9, 16});
  const at::Tensor ids = at::tensor({7, 1, 4}, at::kInt);
  const auto twice = [](const Rows& rows) {
    return dropout(dropout(rows, 0.2, RandomKey(1)), 0.5, RandomKey(2)).tensor().cpu();
  };
  EXPECT_TRUE(twice(rows_on_device(on_device(table), on_device(ids)))
                  .equal(twice(table.index_select(0, ids))));
}

TEST_P(PickedOnDevice, AreRefusedOnceTheirMatrixHasChanged) {
  const at::Tensor table = on_device(at::ones({4, 8}));
  const Rows picked = rows_on_device(table, on_device(at::tensor({2}, at::kInt)));
  device::move_rows(on_device(at::zeros({4, 8})), {}, table, {});
  EXPECT_THAT([&] { picked.tensor(); }, Refuses("a later push"));
}

}  // namespace
}  // namespace hindsight::test
