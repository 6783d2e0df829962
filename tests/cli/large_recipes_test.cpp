#include <cmath>

#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/load.h>
#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

class LargeRecipes : public CommandLine {
 protected:
  // The graph with `change(column, value)` in place of each feature.
  template <typename Change>
  std::string copy_with_features(const std::string& name, const Change& change) const {
    Dataset copy = load_dataset(data);
    for (size_t i = 0; i < copy.features.values.size(); ++i) {
      copy.features.values[i] = change(i % copy.features.width, copy.features.values[i]);
    }
    save_npy_folder(copy, path(name));
    return path(name);
  }

  std::string standardised_by_hand() const {
    const Features x = load_dataset(data).features;
    const double rows = static_cast<double>(x.values.size()) / static_cast<double>(x.width);
    std::vector<double> sums(x.width);
    std::vector<double> squares(x.width);
    for (size_t i = 0; i < x.values.size(); ++i) {
      sums[i % x.width] += x.values[i];
      squares[i % x.width] += double{x.values[i]} * x.values[i];
    }
    return copy_with_features("by hand", [&](size_t column, float value) {
      const double mean = sums[column] / rows;
      const double variance = (squares[column] - (rows * mean * mean)) / (rows - 1);
      return static_cast<float>((value - mean) / std::sqrt(variance));
    });
  }

  std::vector<double> scores_on(const std::string& graph) const {
    run_json({"predict", path("run"), graph, "--out", path("scores.npy")});
    return open_npy(path("scores.npy")).read_all();
  }
};

TEST_F(LargeRecipes, LearnOnASmallGraph) {
  for (const std::string name : {"reddit2", "arxiv", "products"}) {
    const std::string recipe = HINDSIGHT_SOURCE_DIR "/recipes/" + name + "-gcn.toml";
    const auto lines = run_json(train({"--recipe", recipe, "--epochs", "20", "--hidden", "16"}));
    EXPECT_GT(lines.back().at("best_val"), 0.6) << name;
  }
}

TEST_F(LargeRecipes, StandardisingEqualsDoingItByHandInEveryStore) {
  const std::string by_hand = standardised_by_hand();
  data = copy_with_features("wide", [](size_t column, float value) {
    return (value * static_cast<float>(column + 1)) + 50;
  });
  const Arguments batches{"--parts", "4", "--batching", "fixed"};
  const Arguments flags = batches + Arguments{"--standardize-features"};
  const auto in_ram = figures_of(run_json(train(flags)));
  EXPECT_EQ(figures_of(run_json(train(flags + Arguments{"--feature-store", "disk"}))), in_ram);
  data = by_hand;
  EXPECT_NEAR(run_json(train(batches))[2].at("loss").get<double>(),
              in_ram[2].at("loss").get<double>(), 1e-4);
}

TEST_F(LargeRecipes, OtherGraphsGetTheTrainingGraphsScale) {
  const std::string shifted =
      copy_with_features("shifted", [](size_t, float x) { return x + 100; });
  const auto summary =
      run_json(train({"--standardize-features", "--epochs", "15", "--allow-split-overlap",
                      "--val-data", data, "--test-data", shifted, "--out", path("run")}))
          .back();
  EXPECT_GT(summary.at("best_val"), 0.6);
  EXPECT_LT(summary.at("test"), 0.5) << "by its own scale it would equal the other";
  EXPECT_GT(std::abs(scores_on(shifted)[0] - scores_on(data)[0]), 0.1);
  EXPECT_LT(std::abs(scores_on(data)[0]), 10);
}

TEST_F(LargeRecipes, StandardisingKeepsConstantColumnsFiniteAndSmallSparseOnesAsTheyAre) {
  data = copy_with_features("flat", [](size_t column, float x) { return column == 0 ? 7 : x; });
  EXPECT_GT(run_json(train({"--standardize-features"}))[0].at("loss"), 0);

  Dataset sparse = load_dataset(data);
  sparse.features = {.width = 100, .values = std::vector<float>(size_t{100} * sparse.num_nodes())};
  sparse.features.values[0] = 1;
  save_npy_folder(sparse, data = path("sparse"));
  EXPECT_EQ(figures_of(run_json(train({"--standardize-features"}))), figures_of(run_json(train())));
}

TEST_F(LargeRecipes, MaxStepsEndsAnEpochEarlyInEveryStore) {
  const auto figures = [&](const std::string& steps, const Arguments& more = {}) {
    return figures_of(run_json(train(Arguments{"--parts", "6", "--batch-size", "1", "--batching",
                                               "fixed", "--eval-every", "2", "--max-steps", steps} +
                                     more)));
  };
  const auto all = figures("0");
  const auto two = figures("2");
  EXPECT_EQ(figures("7"), all);
  EXPECT_GT(two[2].at("loss"), all[2].at("loss")) << "fewer steps learn less";
  EXPECT_EQ(figures("2", {"--history", "ram", "--prefetch", "2"}), two);
  EXPECT_EQ(figures("2", {"--history", "disk", "--feature-store", "disk"}), two);
}

}  // namespace
}  // namespace hindsight::test
