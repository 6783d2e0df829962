
#include <hindsight/engine/prepare/preparation.h>
#include <hindsight/engine/train/run_request.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/tests/engine/id_problems.h>
#include <hindsight/tests/support/attributed_graph.h>

namespace hindsight::test {
namespace {

std::vector<float> feature_values(const OrderedDataset& dataset, const GraphSource& source) {
  const std::vector<NodeId> nodes = ids_in({0, source.num_nodes});
  if (source.feature_entries) return dataset.sparse_rows()(nodes).values;
  std::vector<float> values(source.num_nodes * source.feature_width);
  dataset.dense_rows()->gather(nodes, values.data());
  return values;
}

std::vector<double> flat_moments(const OrderedDataset& dataset) {
  std::vector<double> numbers;
  for (const auto& [count, mean, squares] : dataset.feature_moments())
    numbers.insert(numbers.end(), {count, mean, squares});
  return numbers;
}

// Large enough for arrays of several blocks, and with whatever the bits of `kind` ask for.
GraphSource varied_source(unsigned kind) {
  Dataset data = problem_on(random_graph(kind, {.nodes = 700, .edges = 3000}), kind,
                            {.sparse = (kind & 1U) != 0});
  if ((kind & 2U) != 0) data = with_ends_as_attributes(data);
  if ((kind & 4U) != 0) {
    data.id_features.width = 2;
    for (int64_t id = 0; id < int64_t{2} * data.num_nodes(); ++id)
      data.id_features.values.push_back(id % 37);
  }
  GraphSource source = as_source(data);
  source.directed = (kind & 8U) != 0;
  return source;
}

TEST(OrderedDataset, IsTheSameInRamAsOnDisk) {
  constexpr std::array kTypes{RowType::kFp32, RowType::kBf16, RowType::kFp16};
  constexpr std::array kMethods{Partitioner::kMetis, Partitioner::kStreaming,
                                Partitioner::kPropagation, Partitioner::kRandom,
                                Partitioner::kMetis};
  for (unsigned kind = 0; kind < 16; ++kind) {
    SCOPED_TRACE(kind);
    const GraphSource source = varied_source(kind);
    const TrainOptions options{.cache_partition = false,
                               .storage = {.feature_type = kTypes.at(kind % 3)}};
    const Resources resources(options.storage, 0, {});
    const Preparation preparation(source, {7, kMethods.at(kind % 5)}, options, resources, 0);
    const OrderedDataset stored = preparation.open(/*in_ram=*/false);
    OrderedDataset held = preparation.open(/*in_ram=*/true);
    held.read_features(source, options);

    EXPECT_EQ(held.order(), stored.order());
    EXPECT_EQ(held.checksum(), stored.checksum());
    EXPECT_EQ(feature_values(held, source), feature_values(stored, source));
    EXPECT_EQ(flat_moments(held), flat_moments(stored));
  }
}

TEST(OrderedDataset, TakesTheRowsOfASourceForOneRunWithoutACopy) {
  Dataset data = random_problem();
  const GraphSource again = as_source(data);
  const float* const rows = data.features.values.data();
  const GraphSource once = as_source(std::move(data), /*for_one_run=*/true);
  const TrainOptions options{.cache_partition = false};
  const auto ordered = [&](const GraphSource& source) {
    OrderedDataset dataset(source, {5, Partitioner::kMetis}, options);
    dataset.read_features(source, options);
    return dataset;
  };
  const OrderedDataset taken = ordered(once);
  const OrderedDataset copied = ordered(again);
  EXPECT_EQ(taken.dense_rows()->data(), rows);
  EXPECT_EQ(feature_values(taken, again), feature_values(copied, again));
  EXPECT_EQ(taken.checksum(), copied.checksum());
}

TEST(OrderedDataset, CuttingASymmetricDatasetIsPlannedForItsOwnEdges) {
  GraphSource source = as_source(problem_on(random_graph(1, {.nodes = 700, .edges = 3000}), 1));
  const TrainOptions options;
  const Resources resources(options.storage, 0, {});
  const auto needs = [&](bool symmetric) {
    source.symmetric = symmetric;
    return Preparation(source, {7, Partitioner::kMetis}, options, resources, 0)
        .needs_in_ram()
        .memory;
  };
  EXPECT_LT(needs(true), needs(false));
}

TEST(OrderedDataset, AGraphThatFitsNeverReachesTheDisk) {
  const auto bytes_written = [](HostPlace features) {
    const auto model = ready_model_with("sage");
    TrainOptions options = small_batches(1);
    options.storage.feature_store = features;
    const PreparedRun run = prepare_for_training(
        *model, varied_source(0), checked_request(model.get(), varied_source(0), options));
    return run.resources.disk->traffic().written_bytes;
  };
  EXPECT_EQ(bytes_written(HostPlace::kAuto), 0);
  EXPECT_GT(bytes_written(HostPlace::kDisk), 0);
}

TEST(OrderedDataset, ARenumberedDatasetPredictsInTheUsersOrderFromEitherPlace) {
  const Dataset data = random_problem();
  for (const HostPlace place : {HostPlace::kRam, HostPlace::kDisk}) {
    const auto model = ready_model_with("sage");
    TrainOptions options = small_batches(1);
    options.storage.feature_store = place;
    Trainer trainer(model, permute(data, random_parts(data.graph, 5)), options);
    EXPECT_TRUE(close(trainer.predict(), whole_graph_output(*model, data)));
  }
}

}  // namespace
}  // namespace hindsight::test
