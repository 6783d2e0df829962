// An epoch of batches: each one's halo, renumbered adjacency and gathered features.

#include <ATen/ATen.h>

#include <hindsight/bench/kernels/suite.h>
#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/error.h>

namespace hindsight::bench {
namespace {

// The same batches from LibTorch's indexing operations, with no sort and no hash map.
class IndexingAssembler {
 public:
  struct Result {
    at::Tensor offsets;
    at::Tensor columns;
    at::Tensor x;
  };

  IndexingAssembler(const Graph& graph, Clusters clusters, int64_t features)
      : clusters_(std::move(clusters)),
        offsets_(at::tensor(at::ArrayRef(graph.offsets().data(), graph.offsets().size()))),
        degrees_(offsets_.diff()),
        sources_(
            at::tensor(at::ArrayRef(graph.sources().data(), graph.sources().size())).to(at::kLong)),
        place_(at::empty({graph.num_nodes()}, at::kLong)),
        x_(at::randn({graph.num_nodes(), features})) {}

  Result assemble(const ClusterBatches::Group& group) const {
    std::vector<at::Tensor> ranges;
    ranges.reserve(group.size());
    for (const int32_t cluster : group) {
      const NodeRange range = clusters_.nodes(cluster);
      ranges.push_back(at::arange(range.begin, range.end, at::kLong));
    }
    const at::Tensor own = at::cat(ranges);
    const at::Tensor degrees = degrees_.take(own);
    const at::Tensor offsets = at::constant_pad_nd(degrees.cumsum(0), {1, 0});
    const at::Tensor edges =
        (offsets_.take(own) - offsets.slice(0, 0, -1)).repeat_interleave(degrees);
    const at::Tensor sources = sources_.take(edges.add_(at::arange(edges.size(0))));

    const at::Tensor read = at::zeros(place_.sizes(), at::kBool);
    read.index_fill_(0, sources, true).index_fill_(0, own, false);
    const at::Tensor ids = at::cat({own, read.nonzero().squeeze(1)});
    place_.index_copy_(0, ids, at::arange(ids.size(0)));
    return {.offsets = offsets, .columns = place_.take(sources), .x = x_.index_select(0, ids)};
  }

 private:
  Clusters clusters_;
  at::Tensor offsets_;
  at::Tensor degrees_;
  at::Tensor sources_;
  at::Tensor place_;
  at::Tensor x_;
};

const Graph& graph_in(const SubgraphLoader& loader) {
  return dynamic_cast<const Graph&>(*loader.graph()->topology);
}

Timed epoch_of(const SubgraphLoader& loader, std::function<void()> step) {
  return {.step = std::move(step),
          .unit = "edges",
          .amount = static_cast<double>(graph_in(loader).num_edges())};
}

Timed our_assembly(const SubgraphLoader& loader) {
  return epoch_of(loader, [loader] {
    for (const Batch& batch : loader.epoch(1)) {
      // Kernels would read the features in place; they are gathered so that both sides do the same.
      batch.x.own();
      batch.x.halo();
    }
  });
}

Timed indexing_assembly(const SubgraphLoader& loader, const Subgraph& first) {
  const IndexingAssembler assembler(graph_in(loader), loader.grouping().clusters(),
                                    loader.graph()->features->width());
  const std::vector<ClusterBatches::Group> groups = loader.grouping().groups(1);
  const IndexingAssembler::Result made = assembler.assemble(groups.front());
  if (made.x.size(0) != first.num_own() + first.num_halo() ||
      !made.columns.sum().equal(first.sources().sum())) {
    throw Error("the loader and LibTorch's indexing give different batches");
  }
  return epoch_of(loader, [assembler, groups] {
    for (const ClusterBatches::Group& group : groups) assembler.assemble(group);
  });
}

}  // namespace

void add_assembly(Suite& suite) {
  Workloads& workloads = suite.workloads();
  for (const Workload workload : {Workload::kClusterBatch, Workload::kSocialBatch}) {
    const std::string name = fmt::format("assemble/{}", name_of(workload));
    suite.add(name + "/hindsight",
              [&workloads, workload] { return our_assembly(workloads.loader(workload)); });
    suite.add(name + "/libtorch", [&workloads, workload] {
      return indexing_assembly(workloads.loader(workload), workloads.first_batch(workload).graph);
    });
  }
}

}  // namespace hindsight::bench
