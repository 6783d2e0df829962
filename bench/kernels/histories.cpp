// Pushing a batch's own rows and pulling its halo, each until the rows have arrived.

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <hindsight/bench/kernels/suite.h>
#include <hindsight/history/history.h>
#include <hindsight/history/history_layout.h>
#include <hindsight/history/transfer_queue.h>

namespace hindsight::bench {
namespace {

enum class Transfer : uint8_t { kPush, kPull };
enum class Route : uint8_t { kInPlace, kPooled };

struct HistoryWork {
  Transfer transfer;
  Batch batch;
  int64_t width;

  const std::vector<NodeId>& ids() const {
    return transfer == Transfer::kPush ? batch.nodes->own : batch.nodes->halo;
  }
  int64_t bytes() const { return std::ssize(ids()) * width * static_cast<int64_t>(sizeof(float)); }
  at::Tensor own_rows() const { return at::ones({batch.graph.num_own(), width}); }
  at::Tensor matrix() const { return at::ones({batch.source->num_nodes(), width}); }
  Timed timed(std::function<void()> step) const {
    return {.step = std::move(step), .unit = "bytes", .amount = static_cast<double>(bytes())};
  }
};

Timed our_transfer(const HistoryWork& work, Route route) {
  const auto store = ram_store(work.batch.source->num_nodes(), work.width);
  History(store).push(work.matrix(),
                      0);  // Unwritten pages would all read one cached page of zeros.
  std::shared_ptr<TransferQueue> queue;
  if (route == Route::kPooled) {
    queue = std::make_shared<TransferQueue>(cpu_device(Transfers::kAsync), 2, work.bytes());
  }
  const auto history = std::make_shared<History>(store, queue);
  if (work.transfer == Transfer::kPull) {
    // In place, kernels read the matrix and a pull costs nothing; `tensor` gathers all the same.
    return work.timed([history, ids = Rows::Ids(work.batch.nodes, &work.batch.nodes->halo)] {
      history->start_pull(ids).get().tensor();
    });
  }
  const std::vector<RowBlock> blocks =
      HistoryLayout::own_nodes(
          ClusterBatches(*work.batch.source->topology, work.batch.source->clusters, {}))
          .blocks(*work.batch.nodes);
  return work.timed([history, queue, blocks, x = work.own_rows()] {
    history->push(x, blocks);
    if (queue) queue->synchronize();
  });
}

Timed indexing_transfer(const HistoryWork& work) {
  const at::Tensor matrix = work.matrix();
  const at::Tensor ids = at::tensor(at::ArrayRef<NodeId>(work.ids())).to(at::kLong);
  if (work.transfer == Transfer::kPull) return work.timed([=] { matrix.index_select(0, ids); });
  return work.timed([matrix, ids, x = work.own_rows()] { matrix.index_copy_(0, ids, x); });
}

void add_history_case(Suite& suite, Transfer transfer, Workload workload, int64_t width) {
  const auto prepare = [=, &suite] {
    return HistoryWork{
        .transfer = transfer, .batch = suite.workloads().first_batch(workload), .width = width};
  };
  const std::string name = fmt::format("{}/{}/{}", transfer == Transfer::kPush ? "push" : "pull",
                                       name_of(workload), width);
  suite.add(name + "/hindsight_in_place",
            [prepare] { return our_transfer(prepare(), Route::kInPlace); });
  suite.add(name + "/hindsight_pooled",
            [prepare] { return our_transfer(prepare(), Route::kPooled); });
  suite.add(name + "/libtorch", [prepare] { return indexing_transfer(prepare()); });
}

}  // namespace

void add_histories(Suite& suite) {
  for (const Transfer transfer : {Transfer::kPush, Transfer::kPull}) {
    add_history_case(suite, transfer, Workload::kClusterBatch, 128);
    add_history_case(suite, transfer, Workload::kSocialBatch, 256);
  }
}

}  // namespace hindsight::bench
