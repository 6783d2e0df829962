#include <algorithm>

#include <hindsight/engine/loading/device_sampler.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {
namespace {

// In double, since the product of the fan-outs has no bound.
double most_sampled_edges(const SamplePass& pass, const device::GraphArrays& graph,
                          int64_t largest_degree) {
  const auto nodes = static_cast<double>(graph.degrees.size(0));
  double frontier = static_cast<double>(pass.seeds->size()) / static_cast<double>(pass.count) + 1;
  double edges = 0;
  for (const int64_t fanout : pass.sampler->options().fanout) {
    frontier =
        std::min(frontier, nodes) * static_cast<double>(fanout < 0 ? largest_degree : fanout + 1);
    edges += frontier;
  }
  return std::max(edges, 1.0);
}

// As many as a sixteenth of the free memory holds, were each as large as a sample can be.
int64_t samples_at_once(double edges_each, int64_t attribute_width, int64_t free_bytes) {
  constexpr int64_t kMostEdges = 1 << 25;
  const int64_t edge_bytes = device::SampleRequest::kBytesPerEdge + (12 * attribute_width);
  const auto edges = static_cast<double>(std::min(free_bytes / 16 / edge_bytes, kMostEdges));
  return std::clamp<int64_t>(static_cast<int64_t>(edges / edges_each), 1,
                             device::SampleRequest::kMostSamples);
}

}  // namespace

class DeviceSampler::Pending final : public OutboundEdges {
 public:
  explicit Pending(std::shared_ptr<DeviceSampler> sampler) : sampler_(std::move(sampler)) {}

  std::vector<at::Tensor*> tensors() override { return {}; }
  LandedEdges land() override { return sampler_->next_edges(); }

 private:
  std::shared_ptr<DeviceSampler> sampler_;
};

bool DeviceSampler::can_draw(const DeviceGraph& graph, const SamplePass& pass) {
  return graph.edges() != nullptr && graph.features() != nullptr &&
         graph.features()->all().defined() && !wiring_of(*graph.assembler().graph()).vectors &&
         !pass.sampler->options().induced && !pass.disk && pass.count > 0;
}

DeviceSampler::DeviceSampler(std::shared_ptr<const DeviceGraph> graph, SamplePass pass,
                             std::shared_ptr<Uploader> uploader)
    : graph_(std::move(graph)),
      pass_(std::move(pass)),
      uploader_(std::move(uploader)),
      request_{.draws = pass_.draws,
               .options = pass_.sampler->options(),
               .loops = graph_->assembler().rules().self_loops,
               .largest_degree = std::ranges::max(graph_->assembler().degrees()->counts)},
      at_once_(samples_at_once(most_sampled_edges(pass_, *graph_->edges(), request_.largest_degree),
                               graph_->assembler().attribute_width(),
                               uploader_->accelerator().free_bytes())) {}

std::vector<NodeId> DeviceSampler::rising_seeds(int64_t index) const {
  std::vector<NodeId> seeds = pass_.seeds_of(index);
  std::ranges::sort(seeds);
  pass_.sampler->check_seeds(seeds);
  return seeds;
}

std::optional<HostBatch> DeviceSampler::next_batch() {
  if (sent_ == pass_.count) return std::nullopt;
  HostBatch host = graph_->assembler().around_seeds(rising_seeds(sent_++));
  host.structure.outbound = std::make_shared<Pending>(shared_from_this());
  return host;
}

LandedEdges DeviceSampler::next_edges() {
  if (drawn_.empty()) draw_more();
  const device::SampleArrays sample = std::move(drawn_.front());
  drawn_.pop_front();
  return {
      device::cut_layers(sample, pass_.sampler->scales_sums(), graph_->traits_of(*pass_.sampler)),
      sample.nodes};
}

void DeviceSampler::draw_more() {
  request_.first += request_.count;
  request_.count = std::min(at_once_, pass_.count - request_.first);
  const int64_t nodes = graph_->assembler().graph()->num_nodes();
  const auto seeds = std::make_shared<std::vector<int64_t>>();
  for (int64_t sample = 0; sample < request_.count; ++sample) {
    for (const NodeId seed : rising_seeds(request_.first + sample))
      seeds->push_back((sample * nodes) + seed);
  }
  request_.seeds = device::uploaded(device::view_of(*seeds, seeds), uploader_);
  std::ranges::move(device::draw_samples(*graph_->edges(), request_), std::back_inserter(drawn_));
}

}  // namespace hindsight
