#include <algorithm>

#include <hindsight/engine/loading/device_graph.h>
#include <hindsight/engine/storage/placement.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {
namespace {

template <typename T>
at::Tensor view_if_any(const T& values, const std::shared_ptr<const void>& owner) {
  return values.empty() ? at::Tensor() : device::view_of(values, owner);
}

at::Tensor degrees_view(const std::vector<uint32_t>& counts, std::shared_ptr<const void> owner) {
  return device::tensor_at(counts.data(), std::move(owner), {std::ssize(counts)}, at::kInt);
}

std::vector<NodeId> own_and_halo(const BatchNodes& nodes) {
  std::vector<NodeId> all = nodes.own;
  all.insert(all.end(), nodes.halo.begin(), nodes.halo.end());
  return all;
}

template <typename T>
std::vector<T> values_at(const std::vector<NodeId>& nodes, const std::vector<T>& values) {
  std::vector<T> picked(values.empty() ? 0 : nodes.size());
  for (size_t i = 0; i < picked.size(); ++i) picked[i] = values[nodes[i]];
  return picked;
}

// The part of a graph that one batch reads. Its edges are copied as they lie, which is all that a
// worker need do.
struct GraphPart {
  GraphPart(const BatchAssembler& assembler, const BatchNodes& batch,
            const std::vector<NodeId>& nodes, int64_t edges)
      : attributes{.width = assembler.attribute_width()},
        degrees(values_at(nodes, assembler.degrees()->counts)),
        inverse_roots(values_at(nodes, assembler.degrees()->inverse_roots)),
        user_ids(values_at(nodes, assembler.graph()->user_ids)) {
    const Topology& topology = *assembler.graph()->topology;
    const auto append = [](auto& to, const auto& from) {
      to.insert(to.end(), from.begin(), from.end());
    };
    lists.columns.reserve(edges);
    for_each_piece(topology, batch.ranges, [&](NodeRange some, const EdgeBlock& block) {
      const EdgeId shift = lists.num_entries() - block.offsets.front();
      for (const EdgeId offset : block.offsets.subspan(1)) lists.offsets.push_back(offset + shift);
      append(lists.columns, block.sources);
      append(lists.values, block.weights);
      if (attributes.width > 0)
        append(attributes.values, topology.incoming_attributes(some).values);
    });
  }

  Csr lists;
  EdgeAttributes attributes;
  std::vector<uint32_t> degrees;
  std::vector<float> inverse_roots;
  std::vector<NodeId> user_ids;
};

device::GraphArrays arrays_of(const std::shared_ptr<const GraphPart>& part) {
  return {.offsets = device::view_of(part->lists.offsets, part),
          .sources = device::view_of(part->lists.columns, part),
          .weights = view_if_any(part->lists.values, part),
          .attributes = device::rows_view_of(part->attributes.values, part->attributes.width, part),
          .degrees = degrees_view(part->degrees, part),
          .inverse_roots = view_if_any(part->inverse_roots, part),
          .user_ids = view_if_any(part->user_ids, part),
          .by_place = true};
}

class UncutBatch final : public OutboundEdges {
 public:
  UncutBatch(std::shared_ptr<const DeviceGraph> graph, const BatchNodes& nodes,
             SubgraphTraits traits)
      : graph_(std::move(graph)),
        traits_(traits),
        nodes_(std::make_shared<const std::vector<NodeId>>(own_and_halo(nodes))) {
    const std::vector<uint32_t>& degrees = graph_->assembler().degrees()->counts;
    offsets_->reserve(nodes.own.size() + 1);
    for (const NodeId node : nodes.own) {
      offsets_->push_back(offsets_->back() + degrees[node]);
      outline_.longest = std::max<int64_t>(outline_.longest, degrees[node]);
    }
    outline_.edges = offsets_->back();
    if (graph_->edges() == nullptr)
      part_ =
          std::make_shared<const GraphPart>(graph_->assembler(), nodes, *nodes_, outline_.edges);
  }

  std::vector<at::Tensor*> tensors() override {
    outline_.nodes = device::tensor_of(std::exchange(nodes_, nullptr));
    outline_.offsets = device::view_of(*offsets_, offsets_);
    if (part_) shipped_ = arrays_of(std::exchange(part_, nullptr));
    std::vector<at::Tensor*> all = shipped_.tensors();
    all.insert(all.end(), {&outline_.nodes, &outline_.offsets});
    return all;
  }

  LandedEdges land() override {
    const device::GraphArrays& lists = shipped_.by_place ? shipped_ : *graph_->edges();
    return {{device::cut_batch(lists, outline_, traits_)}, outline_.nodes};
  }

 private:
  std::shared_ptr<const DeviceGraph> graph_;
  SubgraphTraits traits_;
  Rows::Ids nodes_;
  std::shared_ptr<std::vector<EdgeId>> offsets_ = std::make_shared<std::vector<EdgeId>>(1);
  std::shared_ptr<const GraphPart> part_;
  device::BatchOutline outline_;
  device::GraphArrays shipped_;
};

class CutBatch final : public OutboundEdges {
 public:
  CutBatch(const BatchStructure& structure, GpuAggregation aggregation)
      : graph_(structure.graphs.front()),
        traits_(graph_.blocks().traits()),
        ids_(std::make_shared<const std::vector<NodeId>>(own_and_halo(*structure.nodes))) {
    traits_.gpu_aggregation = aggregation;
  }

  std::vector<at::Tensor*> tensors() override {
    arrays_ = graph_.blocks().host_arrays();
    nodes_ = device::tensor_of(ids_);
    std::vector<at::Tensor*> all = arrays_.tensors();
    all.push_back(&nodes_);
    return all;
  }

  LandedEdges land() override { return {{subgraph_on_device(arrays_, traits_)}, nodes_}; }

 private:
  Subgraph graph_;
  SubgraphTraits traits_;
  Rows::Ids ids_;
  device::SubgraphArrays arrays_;
  at::Tensor nodes_;
};

// All layers are leading parts of a sample's lists, so those travel once.
class UncutSample final : public OutboundEdges {
 public:
  UncutSample(Sample sample, const ClusteredGraph& graph, bool scales_sums, SubgraphTraits traits)
      : sample_(std::make_shared<const Sample>(std::move(sample))),
        user_ids_(std::make_shared<const std::vector<NodeId>>(
            graph.user_ids.empty() ? sample_->nodes : values_at(sample_->nodes, graph.user_ids))),
        scales_sums_(scales_sums),
        traits_(traits) {}

  std::vector<at::Tensor*> tensors() override {
    const EdgeAttributes& attributes = sample_->attributes;
    arrays_.all.edges = device::view_of(sample_->edges, sample_);
    arrays_.all.attributes = device::rows_view_of(attributes.values, attributes.width, sample_);
    arrays_.all.degrees = {device::view_of(sample_->degrees, sample_)};
    arrays_.all.node_ids = {device::tensor_of(user_ids_)};
    arrays_.nodes = device::view_of(sample_->nodes, sample_);
    arrays_.reached = sample_->reached;
    for (size_t hops = 0; hops + 1 < sample_->reached.size(); ++hops)
      arrays_.edges_within.push_back(sample_->edges.offsets[sample_->reached[hops]]);
    std::vector<at::Tensor*> all = arrays_.all.tensors();
    all.push_back(&arrays_.nodes);
    return all;
  }

  LandedEdges land() override {
    return {device::cut_layers(arrays_, scales_sums_, traits_), arrays_.nodes};
  }

 private:
  std::shared_ptr<const Sample> sample_;
  Rows::Ids user_ids_;
  bool scales_sums_;
  SubgraphTraits traits_;
  device::SampleArrays arrays_;
};

}  // namespace

DeviceGraph::DeviceGraph(std::shared_ptr<const BatchAssembler> assembler,
                         GpuAggregation aggregation)
    : assembler_(std::move(assembler)),
      traits_{.symmetric =
                  assembler_->graph()->topology->symmetric() && assembler_->degrees()->distinct,
              .distinct = assembler_->degrees()->distinct,
              .mean_log_degree = assembler_->degrees()->mean_log,
              .gpu_aggregation = aggregation} {}

void DeviceGraph::settle(const std::shared_ptr<Uploader>& uploader) {
  const std::shared_ptr<const ClusteredGraph>& graph = assembler_->graph();
  const Topology& topology = *graph->topology;
  if (!topology.in_memory() || shard_of(*graph)->divided()) return;
  const NodeId nodes = graph->num_nodes();
  const auto all = std::make_shared<const EdgeBlock>(topology.incoming({0, nodes}));
  const int64_t feature_width = graph->features->in_memory() ? graph->features->width() : 0;
  const ResidentGraph size{.nodes = nodes,
                           .edges = std::ssize(all->sources),
                           .weighted = topology.weighted(),
                           .attribute_width = assembler_->attribute_width(),
                           .feature_width = feature_width};
  if (!size.fits(uploader->accelerator().free_bytes())) return;

  const std::shared_ptr<const Degrees>& degrees = assembler_->degrees();
  device::GraphArrays arrays{.offsets = device::view_of(all->offsets, all),
                             .sources = device::view_of(all->sources, all),
                             .weights = view_if_any(all->weights, all),
                             .degrees = degrees_view(degrees->counts, degrees),
                             .inverse_roots = view_if_any(degrees->inverse_roots, degrees),
                             .user_ids = view_if_any(graph->user_ids, graph)};
  device::Shipment shipment(uploader);
  shipment.add_all(arrays.tensors());
  shipment.join();
  if (all->offsets.front() != 0) arrays.offsets.sub_(all->offsets.front());
  if (const int64_t width = size.attribute_width; width > 0) {
    arrays.attributes =
        device::uploaded_in_pieces(uploader, nodes, size.edges, width, [&](NodeRange some) {
          const auto rows =
              std::make_shared<const EdgeAttributes>(topology.incoming_attributes(some));
          return device::rows_view_of(rows->values, width, rows);
        });
  }
  keep_features(uploader, nodes);
  edges_ = std::move(arrays);
}

void DeviceGraph::keep_features(const std::shared_ptr<Uploader>& uploader, int64_t rows) {
  const ClusteredGraph& graph = *assembler_->graph();
  if (rows <= 0 || !graph.features->in_memory() || graph.features->width() == 0 ||
      shard_of(graph)->divided())
    return;
  features_ = std::make_shared<const DeviceFeatures>(graph.features, assembler_->degrees()->counts,
                                                     rows, uploader);
}

SubgraphTraits DeviceGraph::traits_of(const NeighborSampler& sampler) const {
  SubgraphTraits traits = traits_;
  traits.symmetric = false;
  traits.distinct = sampler.draws_distinct();
  return traits;
}

std::shared_ptr<OutboundEdges> DeviceGraph::of_nodes(const BatchNodes& nodes) const {
  return std::make_shared<UncutBatch>(shared_from_this(), nodes, traits_);
}

std::shared_ptr<OutboundEdges> DeviceGraph::of_structure(const BatchStructure& structure) const {
  return std::make_shared<CutBatch>(structure, traits_.gpu_aggregation);
}

std::shared_ptr<OutboundEdges> DeviceGraph::of_sample(Sample sample,
                                                      const NeighborSampler& sampler) const {
  return std::make_shared<UncutSample>(std::move(sample), *assembler_->graph(),
                                       sampler.scales_sums(), traits_of(sampler));
}

}  // namespace hindsight
