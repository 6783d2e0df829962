#include <atomic>

#include <hindsight/io/source/feature_rows.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

using FetchedFeatures = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(FetchedFeatures);

GraphSource fetching_from(const Dataset& data, std::atomic<int64_t>& fetched) {
  GraphSource source = as_source(data);
  source.features = [](const auto&) { ADD_FAILURE() << "the features were streamed"; };
  source.feature_lookup = [&](std::span<const NodeId> nodes) {
    fetched += std::ssize(nodes);
    Features rows{.width = kFeatures, .values = std::vector<float>(nodes.size() * kFeatures)};
    for (int64_t i = 0; i < std::ssize(nodes); ++i)
      copy_row(data.features, nodes[i], std::span(rows.values).subspan(i * kFeatures, kFeatures));
    return rows;
  };
  return source;
}

std::vector<double> losses_on(GraphSource source, const TrainOptions& options) {
  return losses_of(Trainer(ready_model_with("sage"), std::move(source), options).fit());
}

TEST_P(FetchedFeatures, GiveTheLossesOfStoredOnesUnderEveryCache) {
  require_repeatable_bits();
  const Dataset data = random_problem();
  for (const Method method : {Method::kGas, Method::kNeighbor}) {
    TrainOptions options = small_batches(2);
    options.method = method;
    options.batch_size = method == Method::kGas ? 2 : 16;
    options.batching = Batching::kFixed;
    options.storage.feature_type = RowType::kBf16;
    options.standardize_features = false;  // Deciding that would fetch rows too.
    const std::vector<double> expected = losses_on(as_source(data), options);

    std::atomic<int64_t> fetched = 0;
    EXPECT_EQ(losses_on(fetching_from(data, fetched), options), expected);
    EXPECT_LE(fetched, data.num_nodes());
    options.history.place = Place::kDisk;
    options.storage.cache_size = 4096;
    for (const CachePolicy policy : {CachePolicy::kPlanned, CachePolicy::kLru, CachePolicy::kLfu}) {
      options.storage.cache_policy = policy;
      EXPECT_EQ(losses_on(fetching_from(data, fetched), options), expected);
    }
  }
}

TEST_P(FetchedFeatures, TooFewValuesAreRefused) {
  GraphSource source = as_source(random_problem());
  source.feature_lookup = [](std::span<const NodeId>) { return Features{.width = kFeatures}; };
  EXPECT_THROW(losses_on(std::move(source), small_batches(1)), InputError);
}

}  // namespace
}  // namespace hindsight::test
