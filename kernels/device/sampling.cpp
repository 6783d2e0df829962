#include <algorithm>

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/searchsorted.h>

#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/device/sampling.h>

namespace hindsight::device {
namespace {

std::vector<int64_t> read_back(const at::Tensor& numbers) {
  const at::Tensor host = numbers.cpu();
  return {host.const_data_ptr<int64_t>(), host.const_data_ptr<int64_t>() + host.numel()};
}

// Draws hop by hop for all samples, and at the end sorts nodes and edges by their sample.
class JointDraw {
 public:
  JointDraw(const GraphArrays& graph, const SampleRequest& request)
      : graph_(graph),
        request_(request),
        num_nodes_(graph.degrees.size(0)),
        sample_starts_(
            at::arange(0, (request.count + 1) * num_nodes_, num_nodes_, request.seeds.options())),
        nodes_(request.seeds),
        frontier_(request.seeds),
        samples_(request.count) {}

  std::vector<SampleArrays> run() {
    for (const int64_t fanout : request_.options.fanout) draw_hop(fanout);
    note_sizes(&SampleArrays::reached, read_back(frontier_starts()));
    deal_out();
    return std::move(samples_);
  }

 private:
  at::Tensor frontier_starts() const { return at::searchsorted(frontier_, sample_starts_); }

  // Each sample grows by the distance from its start to the next one's.
  void note_sizes(std::vector<int64_t> SampleArrays::* sizes, std::span<const int64_t> starts) {
    for (int64_t s = 0; s < request_.count; ++s) {
      std::vector<int64_t>& so_far = samples_[s].*sizes;
      so_far.push_back((so_far.empty() ? 0 : so_far.back()) + starts[s + 1] - starts[s]);
    }
  }

  void draw_hop(int64_t fanout) {
    const Hop hop{graph_.view(),
                  num_nodes_,
                  frontier_.const_data_ptr<int64_t>(),
                  fanout,
                  request_.options.replace,
                  request_.options.sampler == Sampler::kLabor,
                  request_.loops};
    const int64_t targets = frontier_.size(0);
    const at::Tensor offsets = frontier_.new_empty({targets + 1});
    launch(CountDraws{hop, offsets.data_ptr<EdgeId>()}, targets + 1, offsets.device());
    offsets.cumsum_(0);

    const at::Tensor node_starts = frontier_starts();
    const std::vector starts =
        read_back(at::cat({node_starts, offsets.index_select(0, node_starts)}));
    note_sizes(&SampleArrays::reached, starts);
    note_sizes(&SampleArrays::edges_within, std::span(starts).last(request_.count + 1));

    const SubgraphArrays& edges = hops_.emplace_back(graph_.room_for(starts.back()));
    const at::Tensor sources = frontier_.new_empty({starts.back()});
    launch(DrawEdges{hop, request_.draws, request_.first, nodes_.size(0) - targets,
                     offsets.const_data_ptr<EdgeId>(), sources.data_ptr<int64_t>(),
                     edges.edges.known_rows.data_ptr<NodeId>(), edges.loads()},
           targets, offsets.device());
    reach(sources, edges.edges.by_row.ends);
    longest_ = std::max(longest_, fanout < 0 ? request_.largest_degree : fanout + 1);
  }

  // The `sources` that are new become the frontier, and each one's place in `nodes_` is written.
  void reach(const at::Tensor& sources, const at::Tensor& places) {
    const auto [nodes, origins] =
        at::cat({nodes_, sources}).sort(/*stable=*/std::optional(true), 0);
    const SortedNodes sorted{nodes.const_data_ptr<int64_t>(), origins.const_data_ptr<int64_t>(),
                             nodes_.size(0)};
    const at::Tensor new_so_far = nodes.new_empty(nodes.sizes());
    launch(MarkNewNodes{sorted, new_so_far.data_ptr<int64_t>()}, nodes.numel(), nodes.device());
    new_so_far.cumsum_(0);
    frontier_ = nodes.new_empty({nodes.numel() > 0 ? new_so_far[-1].item<int64_t>() : 0});
    launch(NumberSources{sorted, new_so_far.const_data_ptr<int64_t>(),
                         frontier_.data_ptr<int64_t>(), places.data_ptr<NodeId>()},
           nodes.numel(), nodes.device());
    nodes_ = at::cat({nodes_, frontier_});
  }

  template <typename Part>
  at::Tensor of_all_hops(const Part& part) const {
    std::vector<at::Tensor> parts(hops_.size());
    std::ranges::transform(hops_, parts.begin(), part);
    return parts.front().defined() ? at::cat(parts) : at::Tensor();
  }

  // A stable sort by sample leaves each one's hops in order.
  void deal_out() {
    const auto order_by = [](const at::Tensor& samples) {
      return samples.argsort(/*stable=*/true, 0);
    };
    static_assert(SampleRequest::kMostSamples <= UINT8_MAX);
    const at::Tensor sample_of = nodes_.floor_divide(num_nodes_).to(at::kByte);
    const at::Tensor node_order = order_by(sample_of);
    const at::Tensor nodes = nodes_.index_select(0, node_order).remainder_(num_nodes_).to(at::kInt);
    const at::Tensor sorted_samples = sample_of.index_select(0, node_order);
    const at::Tensor within_sample = at::arange(nodes.size(0), node_order.options()) -
                                     at::searchsorted(sorted_samples, sorted_samples);
    const at::Tensor place_of =
        nodes.new_empty(nodes.sizes()).index_copy_(0, node_order, within_sample.to(at::kInt));

    at::Tensor targets = of_all_hops([](const auto& hop) { return hop.edges.known_rows; });
    at::Tensor sources = of_all_hops([](const auto& hop) { return hop.edges.by_row.ends; });
    at::Tensor weights = of_all_hops([](const auto& hop) { return hop.edges.values; });
    at::Tensor attributes = of_all_hops([](const auto& hop) { return hop.attributes; });
    hops_.clear();
    const at::Tensor edge_order = order_by(sample_of.index_select(0, targets));
    for (at::Tensor* ends : {&targets, &sources}) *ends = place_of.index_select(0, *ends);
    for (at::Tensor* part : {&targets, &sources, &weights, &attributes}) {
      if (part->defined()) *part = part->index_select(0, edge_order);
    }

    int64_t first_node = 0;
    int64_t first_edge = 0;
    for (SampleArrays& sample : samples_) {
      const auto own_part = [&](const at::Tensor& part) {
        return part.defined() ? part.narrow(0, first_edge, sample.edges_within.back()) : part;
      };
      sample.nodes = nodes.narrow(0, first_node, sample.reached.back());
      SparseMatrix& edges = sample.all.edges;
      edges.known_rows = own_part(targets);
      edges.by_row = {.offsets = offsets_of(edges.known_rows, sample.reached.end()[-2]),
                      .ends = own_part(sources),
                      .longest = longest_};
      edges.values = own_part(weights);
      sample.all.attributes = own_part(attributes);
      graph_.describe_nodes(sample.nodes, sample.all);
      first_node += sample.reached.back();
      first_edge += sample.edges_within.back();
    }
  }

  const GraphArrays& graph_;
  const SampleRequest& request_;
  int64_t num_nodes_;
  at::Tensor sample_starts_;
  at::Tensor nodes_;  // Hop by hop, and within a hop sample by sample.
  at::Tensor frontier_;
  std::vector<SubgraphArrays> hops_;  // Their edges' ends are places in `nodes_`.
  int64_t longest_ = 0;
  std::vector<SampleArrays> samples_;
};

}  // namespace

std::vector<SampleArrays> draw_samples(const GraphArrays& graph, const SampleRequest& request) {
  return JointDraw(graph, request).run();
}

}  // namespace hindsight::device
