#include <algorithm>
#include <utility>

#include <ATen/Parallel.h>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/engine/probes/absent_weights.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/graph/feature_scale.h>
#include <hindsight/engine/schema.h>
#include <hindsight/engine/prepare/large_features.h>
#include <hindsight/engine/model_workload.h>
#include <hindsight/engine/option_checks.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/engine/methods/sample_sizes.h>
#include <hindsight/engine/embeddings/embedding_rows.h>
#include <hindsight/engine/prepare/prepared_run.h>
#include <hindsight/engine/embeddings/vocabulary.h>
#include <hindsight/io/labels/splits.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/partition/partition.h>

namespace hindsight {
namespace {

// The choices that need neither a budget nor a cut.
template <typename Data>
TrainOptions with_plain_choices(TrainOptions options, const Data& data, int64_t nodes,
                                const ScalableGNN& model) {
  options = with_method(std::move(options), {.nodes = nodes,
                                             .training_nodes = std::ssize(data.splits.train),
                                             .layers = model.num_layers()});
  options.metric = metric_for(data, options);
  if (options.threads == 0) options.threads = at::get_num_threads();
  return options;
}

Schema size_in_ram(const Dataset& data, const TrainOptions& options) {
  const Features& x = data.features;
  const Schema size{
      .nodes = data.num_nodes(),
      .edges = data.graph.num_edges(),
      .weighted = data.graph.weighted(),
      .feature_width = x.width,
      .feature_entries = x.sparse() ? std::optional(std::ssize(x.values)) : std::nullopt,
      .label_bytes = label_bytes(data.labels, data.splits),
      .attribute_width = data.graph.attribute_width(),
      .id_width = data.id_features.width};
  return size.with_table(options.embedding.dim);
}

Workload with_table_for(const NodeIds& ids, Workload work, const TrainOptions& options) {
  if (work.graph.node_ids == 0) return work;
  work.table = {Vocabulary::size_for(ids), options.embedding.dim, ids.features->width};
  work.embedding_name_bytes = Vocabulary::name_bytes_for(ids);
  return work;
}

// Its rows take no memory until it is initialised.
std::shared_ptr<EmbeddingTable> empty_table(const NodeIds& ids, const Shard* nodes,
                                            const Placement& placement, const TrainOptions& options,
                                            const Resources& resources) {
  Vocabulary vocabulary(ids, options.reporter);
  auto shard = embedding_shard(vocabulary, ids, nodes);
  return std::make_shared<EmbeddingTable>(
      std::move(vocabulary), std::move(shard), options.embedding.dim,
      EmbeddingHome(options, resources.disk, placement.cached_embedding_rows));
}

std::shared_ptr<const Topology> borrowed(const Graph& graph) {
  return {std::shared_ptr<void>(), &graph};
}

Partition cut_in_ram(const Graph& graph, const Cut& cut, const TrainOptions& options) {
  return apply_cut(cut, {.edges = borrowed(graph), .num_edges = graph.num_edges()}, options);
}

std::shared_ptr<const ClusteredGraph> compact_graph(Dataset permuted, const Clusters& clusters,
                                                    const SharedInputs& inputs,
                                                    const Reporter& reporter) {
  const std::vector<double> bases = std::exchange(permuted.feature_bases, {});
  const std::vector<NodeId> rowless = rowless_nodes(permuted.rowless, permuted.user_ids);
  auto graph = clustered(std::move(permuted), clusters, inputs.table, reporter);
  if (auto features = scaled_features(graph->features, inputs.scale, bases, rowless);
      features != graph->features) {
    auto scaled = std::make_shared<ClusteredGraph>(*graph);
    scaled->features = std::move(features);
    graph = std::move(scaled);
  }
  release_free_heap();
  return graph;
}

void fit_to_training_graph(Dataset& other, const SubgraphLoader& training) {
  const ClusteredGraph& trained = *training.graph();
  require_same_inputs(
      other.name, input_widths_of(other),
      {trained.features->width(), trained.table ? trained.table->shape().id_width : 0,
       trained.topology->attribute_width(), trained.topology->weighted()},
      training.options().edges);
  other.val_data = other.test_data = nullptr;
  Labels& labels = other.labels;
  if (labels.values.empty()) return;
  // The other graph may lack the last classes.
  if (!labels.multi_label)
    labels.num_classes = std::max(labels.num_classes, trained.labels.num_classes);
  if (labels.multi_label != trained.labels.multi_label ||
      labels.num_classes != trained.labels.num_classes) {
    throw InputError("the labels of {} do not fit the {} classes that the model was trained on",
                     other.name, trained.labels.num_classes);
  }
}

SourcePlan training_plan(ScalableGNN& model, const GraphSource& source, TrainOptions options,
                         const Resources& resources) {
  options = with_stored_defaults(
      with_plain_choices(std::move(options), source, source.num_nodes, model), source, resources);
  const Workload work =
      workload_of(model, size_of(source, options), source.labels.num_classes, options, resources);
  return {source, with_table_for(NodeIds(source), work, options), options, resources};
}

}  // namespace

TrainingData prepare_for_training(ScalableGNN& model, Dataset data, TrainOptions options) {
  if (options.ranks.several()) {
    if (!data.user_ids.empty())
      throw InputError("{} is permuted already; give the ranks the original", data.name);
    return prepare_for_training(model, as_source(std::move(data)), std::move(options));
  }
  options = with_plain_choices(std::move(options), data, data.num_nodes(), model);
  StorageOptions& storage = options.storage;
  if (storage.feature_store == HostPlace::kDisk || storage.edge_store == HostPlace::kDisk ||
      storage.feature_type.value_or(RowType::kFp32) != RowType::kFp32) {
    throw InputError(
        "a Dataset stays in RAM as it is; for feature-store, edge-store or feature-dtype, pass "
        "open_source(...) or as_source(data)");
  }
  storage.feature_store = storage.edge_store = HostPlace::kRam;
  const Schema size = size_in_ram(data, options);
  const Resources resources(storage, size.topology_bytes() + size.feature_bytes(), options.reporter,
                            {}, absent_bytes(model));
  Workload work = with_table_for(
      NodeIds(data), workload_of(model, size, data.labels.num_classes, options, resources),
      options);
  work.training_nodes = std::ssize(data.splits.train);
  if (options.method == Method::kNeighbor) work.samples = estimated_samples(size, options.sampling);
  const std::array others{std::exchange(data.val_data, nullptr),
                          std::exchange(data.test_data, nullptr)};
  for (const auto& other : others) {
    if (!other) continue;
    work.scored.push_back(
        size_in_ram(*other, options).scored_beside(size, options.standardize_features));
  }

  // The graph is at hand, so its parts are chosen from an estimate but nothing is refused on one.
  options = with_parts(std::move(options), work, resources.memory);
  Cut cut = training_cut(options);
  choose_method(cut, size.nodes, size.edges * (data.graph.symmetric() ? 1 : 2),
                resources.memory - resident_bytes());
  options.partitioner = cut.method;
  const Partition partition = cut_in_ram(data.graph, cut, options);
  data = permute(std::move(data), partition);
  const PartitionStats stats = partition_stats(data.graph, partition.clusters);
  const ClusterBatches plan(data.graph, partition.clusters, {});
  if (work.samples)
    work.samples = measured_samples(borrowed(data.graph), size, data.splits.train, options.sampling,
                                    resources.memory);
  const Choice choice = choose_placement(work, options, resources.memory, [&](int64_t) {
    return measured_cut(plan, stats, data.splits.train);
  });
  work.samples = nullptr;
  resources.require_memory(choice.footprint.total().ram_bytes);
  require_disk(disk_needs(choice.footprint, 0, options, resources));

  options = with_choice(options, choice);
  SharedInputs inputs{.scale = choose_feature_scale(options, data)};
  if (work.table.rows > 0)
    inputs.table = empty_table(NodeIds(data), nullptr, choice.placement, options, resources);
  const auto graph = compact_graph(std::move(data), partition.clusters, inputs, options.reporter);
  if (inputs.table) inputs.table->initialize(options.seed, options.reporter);
  TrainingData prepared{.options = options,
                        .resources = resources,
                        .loader = {graph, loader_options(model, options, choice.placement), plan},
                        .partition = stats,
                        .inputs = inputs};
  prepared.batches = TrainedBatches::of(prepared.loader.plan(), model.uses_batch_statistics());
  if (choice.placement.histories_on_disk) {
    prepared.options.history.disk = std::make_shared<const DiskStores>(
        resources.disk, prepared.loader.plan(),
        CacheOptions{options.storage.cache_policy, choice.placement.cached_rows});
  }
  if (others[0]) prepared.val = prepare_for_scoring(*others[0], prepared);
  if (others[1]) prepared.test = prepare_for_scoring(*others[1], prepared);
  return prepared;
}

TrainingData prepare_for_training(ScalableGNN& model, GraphSource source, TrainOptions options) {
  require_same_work(options, source);
  const Resources resources(options.storage, source_bytes(source), options.reporter, options.ranks,
                            absent_bytes(model));
  SourcePlan plan = training_plan(model, source, std::move(options), resources);
  const PlacedDataset placed = plan.place();
  options = plan.options();
  options.history.disk = placed.stores;

  SharedInputs inputs{.scale = choose_feature_scale(options, source, *placed.stored)};
  if (ids_per_node(source.feature_width, source.id_features.width) > 0) {
    inputs.table = empty_table(NodeIds(source, placed.stored->user_ids()), placed.shard(),
                               placed.placement, options, resources);
  }

  std::vector checksums{placed.stored->facts().checksum};
  const auto scored = [&](const std::shared_ptr<const GraphSource>& other) {
    std::optional<EvalSubgraphLoader> loader;
    if (!other) return loader;
    const PlacedDataset beside = plan.place_beside(*other, placed);
    checksums.push_back(beside.stored->facts().checksum);
    loader.emplace(open_loader(beside, *other, other->labels,
                               {.test = labeled_nodes(other->labels)}, inputs, model, options));
    return loader;
  };
  std::optional<EvalSubgraphLoader> val = scored(std::exchange(source.val_data, nullptr));
  std::optional<EvalSubgraphLoader> test = scored(std::exchange(source.test_data, nullptr));
  source.edges = nullptr;  // They may hold a whole graph.
  source.features = nullptr;
  release_free_heap();
  SubgraphLoader loader = open_loader(placed, source, std::exchange(source.labels, {}),
                                      std::exchange(source.splits, {}), inputs, model, options);
  source.id_features = {};
  release_free_heap();
  if (inputs.table) inputs.table->initialize(options.seed, options.reporter);
  return {.options = options,
          .resources = resources,
          .loader = std::move(loader),
          .partition = placed.stats,
          .batches = TrainedBatches::of(placed.plan, model.uses_batch_statistics()),
          .val = std::move(val),
          .test = std::move(test),
          .checksums = checksums,
          .column_names = std::move(source.column_names),
          .inputs = inputs};
}

RunPlan plan_training(ScalableGNN& model, const GraphSource& source, TrainOptions options,
                      Forecast kind) {
  require_same_work(options, source);
  Resources resources(options.storage, source_bytes(source), options.reporter, options.ranks,
                      absent_bytes(model));
  resources.negligible_bytes = 0;
  return training_plan(model, source, std::move(options), resources).forecast(kind);
}

EvalSubgraphLoader prepare_for_scoring(Dataset data, const TrainingData& training) {
  fit_to_training_graph(data, training.loader);
  check_runnable(data);
  data.splits = {.test = labeled_nodes(data)};
  const Cut cut = scoring_cut(data.num_nodes(), training.batches, training.options);
  const Partition partition = cut_in_ram(data.graph, cut, training.options);
  LoaderOptions batches = training.loader.options();
  if (partition_stats(data.graph, partition).cut_edges == 0) batches.batch_size = 1;
  return {compact_graph(permute(std::move(data), partition), partition.clusters, training.inputs,
                        training.options.reporter),
          batches};
}

}  // namespace hindsight
