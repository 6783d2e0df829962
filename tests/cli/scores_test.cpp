// Ordinary data on which a run could end well and still report a false score.

#include <functional>
#include <regex>

#include <hindsight/engine/prepare/dataset_import.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class HonestScores : public CommandLine {
 public:
  static constexpr int kNodes = 600;
  using Cell = std::function<double(int node, int column)>;

  // A ring, with the labels in the last column.
  void save_arrays(int width, const Cell& cell) {
    data = path("arrays");
    std::filesystem::create_directories(data);
    save("edge_index", kNodes, 2, [](int edge, int end) { return (edge + (2 * end)) % kNodes; });
    save("x", kNodes, width, cell);
    save("y", kNodes, 1, [&](int node, int) { return cell(node, width); });
  }
  void save(const std::string& stem, int rows, int columns, const Cell& cell) const {
    std::ofstream out(data + "/" + stem + ".npy", std::ios::binary);
    out << npy_header({"<f8", {rows, columns}});
    for (int at = 0; at < rows * columns; ++at) {
      const double value = cell(at / columns, at % columns);
      out.write(reinterpret_cast<const char*>(&value), sizeof(value));
    }
  }

  double test_score(const Arguments& flags = {}) const {
    return run_json(train(Arguments{"--epochs", "30", "--lr", "0.02"} + flags)).back().at("test");
  }
  std::vector<double> predicted(const std::string& source) const {
    run_json({"predict", path("run"), source, "--out", path("scores.npy")});
    return open_npy(path("scores.npy")).read_all();
  }
  std::string imported(const Dataset& graph, const std::string& name) const {
    GraphSource source = as_source(graph);
    source.directed = false;
    import_dataset(source, path(name), {});
    return path(name);
  }
  void remove_lines(const std::string& file, const std::string& pattern) const {
    const std::string text = std::regex_replace(text_of(path(file)), std::regex(pattern), "");
    std::ofstream(path(file)) << text;
  }
};

auto NearAll(const std::vector<double>& values) {  // NOLINT(readability-identifier-naming)
  return ::testing::Pointwise(::testing::DoubleNear(1e-4), values);
}

double scatter(int node) { return (node * 37 % 101) / 101.0; }

TEST_F(HonestScores, ARareClassIsValidatedAndScoredByRocAuc) {
  save_arrays(1, [](int node, int column) {
    return column == 0 ? scatter(node) : 1 + static_cast<int>(node < 4);
  });
  for (const char* seed : {"0", "1", "2"}) {
    const auto summary = run_json(train({"--split-seed", seed})).back();
    EXPECT_EQ(summary.at("metric"), "roc_auc");
    EXPECT_TRUE(summary.at("test").is_number());
  }
  save("val_idx", 50, 1, [](int row, int) { return 100 + row; });
  const Outcome refused = run(train());
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("are all of one class, so they have no ROC AUC"));
  EXPECT_THAT(run(train({"--metric", "mean-recall"})).err, HasSubstr("would score 100%"));
  EXPECT_EQ(run(train({"--eval-every", "0"})).status, 0);
}

TEST_F(HonestScores, ASourceThatAsksForRocAucGetsIt) {
  Dataset graph = load_dataset(data);
  graph.labels.ranked = true;
  data = imported(graph, "ranked");
  EXPECT_EQ(run_json(train()).back().at("metric"), "roc_auc");
}

TEST_F(HonestScores, AColumnThatIsLargeInOneRowIsScaled) {
  save_arrays(2, [](int node, int column) {
    if (column == 1) return node == 301 ? 200.0 : 0;
    return column == 0 ? scatter(node) : node % 2;
  });
  EXPECT_THAT(run(train()).err, HasSubstr("feature 1 is about 200 in size"));
}

TEST_F(HonestScores, ALargeColumnAmongDummiesIsScaledAndTheyStaySparse) {
  save_arrays(81, [](int node, int column) -> double {
    if (column < 80) return node % 80 == column ? 1 : 0;
    return column == 80 ? 30'000 + (40'000 * scatter(node)) : node % 2;
  });
  ASSERT_TRUE(load_dataset(data).features.sparse());
  const double score = test_score({"--out", path("run")});
  EXPECT_GT(score, 0.95);
  EXPECT_EQ(test_score({"--standardize-features", "--feature-store", "disk"}), score);
  EXPECT_LT(test_score({"--no-standardize-features"}), 0.7);
}

TEST_F(HonestScores, SecondsBetweenUnixTimesAreLearntAndPredictedOnAnyBase) {
  const auto times_from = [&](double first_rows) {
    save_arrays(1, [=](int node, int column) -> double {
      if (column == 1) return node % 2;
      return 1.7e9 + (node < 200 ? first_rows : 0) + (20 * (node % 2)) + (10 * scatter(node));
    });
  };
  times_from(0);
  EXPECT_GT(test_score({"--out", path("run")}), 0.95);
  const std::vector<double> before = predicted(data);
  const double base = load_dataset(data).feature_bases.at(0);
  times_from(500);
  ASSERT_NE(load_dataset(data).feature_bases.at(0), base);
  const std::vector<double> after = predicted(data);
  const auto far_from_the_change = [](const std::vector<double>& scores) {
    return std::vector(scores.begin() + 500, scores.end() - 100);
  };
  EXPECT_THAT(far_from_the_change(after), NearAll(far_from_the_change(before)));
}

TEST_F(HonestScores, ANodeWithoutARowStandsAtTheTrainingMean) {
  for (const double mean : {5.0, 5000.0}) {
    save_arrays(1, [&](int node, int column) {
      return column == 1 ? node % 2 : mean + (node % 4 < 2 ? -1 : 1);
    });
    Dataset graph = load_dataset(data);
    graph.features.values[7] = graph.features.values[9] = static_cast<float>(mean);
    const std::string filled = imported(graph, fmt::format("filled{}", mean));
    graph.features.values[7] = graph.features.values[9] = 0;
    graph.rowless = {7, 9};
    data = imported(graph, fmt::format("rowless{}", mean));
    std::filesystem::remove_all(path("run"));
    run_json(train({"--out", path("run")}));
    EXPECT_THAT(predicted(data), NearAll(predicted(filled)));
  }
}

TEST_F(HonestScores, GinPredictsANodeAlikeWhateverLiesBesideIt) {
  Dataset changed = load_dataset(data);
  changed.graph = Graph(std::vector<EdgeId>(kNodes + 1), {});
  const std::string alone = imported(changed, "alone");
  for (float& value : std::span(changed.features.values).subspan(8)) value += 3;
  const std::string beside_others = imported(changed, "beside others");
  const auto first_node_moves = [&](const Arguments& flags) {
    std::filesystem::remove_all(path("run"));
    run_json(train(Arguments{"--model", "gin", "--out", path("run")} + flags));
    return std::abs(predicted(alone).at(0) - predicted(beside_others).at(0)) > 1e-4;
  };
  EXPECT_FALSE(first_node_moves({}));
  EXPECT_TRUE(first_node_moves({"--batch-statistics"}));
}

TEST_F(HonestScores, ARunOfTheFirstReleaseKeepsItsSplitValuesAndStatistics) {
  save_arrays(1, [](int node, int column) {
    if (column == 0) return 1.7e9 + node;
    return node % 7 == 6 ? 1.0 : 0.0;
  });
  const Arguments as_released{"--model", "gin", "--batch-statistics", "--data-rules", "1"};
  const auto unbroken = figures_of(run_json(train(as_released)));
  run_json(train(as_released + Arguments{"--epochs", "2", "--out", path("run")}));
  remove_lines("run/recipe.toml", "(batch-statistics|data-rules) = .*\n");
  EXPECT_EQ(figures_of(run_json(train({"--out", path("run"), "--resume"}))).back(),
            unbroken.back());
}

TEST_F(HonestScores, ASweepOfTheFirstReleaseGoesOnUnderItsNamesAndDefaults) {
  std::ofstream(path("sweep.toml")) << "data = 'my graph'\nset = { model = 'gin', epochs = 1 }\n";
  const auto best_run = [&](const std::string& out) -> std::string {
    return run_json({"sweep", path("sweep.toml"), "--out", path(out)})[0]["chosen"]["best_run"];
  };
  std::filesystem::create_directories(path("old/trials"));
  std::ofstream(path("old/sweep.json")) << R"({"format": "hindsight-sweep", "version": 1})";
  const std::string name = best_run("old");
  EXPECT_EQ(best_run("new"), name);
  for (const char* line :
       {"batch-statistics = true", "data-rules = 1", "sampler = \"independent\""}) {
    EXPECT_THAT(text_of(path("old/" + name + "/recipe.toml")), HasSubstr(line));
    EXPECT_THAT(text_of(path("new/" + name + "/recipe.toml")), Not(HasSubstr(line)));
  }
}

TEST_F(HonestScores, ARunsRecipeDoesNotLendItsFeaturesToAnotherGraph) {
  for (const std::string graph : {"first", "second"}) {
    std::ofstream edges(path(graph + ".csv"));
    std::ofstream nodes(path(graph + "-nodes.csv"));
    edges << "source,target\n";
    nodes << "id,size,label\n";
    for (int node = 0; node < 60; ++node) {
      edges << node << ',' << (node + graph.size()) % 60 << '\n';
      nodes << node << ',' << scatter(node) << ',' << (node % 2 == 0 ? "even\n" : "odd\n");
    }
  }
  run_json({"train", path("first.csv"), "--features", path("first-nodes.csv"), "--epochs", "1",
            "--out", path("run")});
  const Arguments again{"train", "--recipe", path("run/recipe.toml")};
  EXPECT_EQ(run(again + Arguments{path("first.csv")}).status, 0);
  EXPECT_THAT(run(again + Arguments{path("second.csv")}).err, HasSubstr("pass --features"));
  EXPECT_EQ(
      run(again + Arguments{path("second.csv"), "--features", path("second-nodes.csv")}).status, 0);
}

TEST_F(HonestScores, OtherLabelsOrSplitsChangeTheChecksumAndStopASweep) {
  save_arrays(1, [](int node, int column) { return column == 0 ? scatter(node) : node % 2; });
  std::ofstream(path("sweep.toml")) << "data = 'arrays'\nset.epochs = 1\n";
  const Arguments sweep{"sweep", path("sweep.toml"), "--out", path("sweep")};
  const auto checksum = [&] {
    std::filesystem::remove_all(path("run"));
    run_json(train({"--out", path("run")}));
    return nlohmann::json::parse(text_of(path("run/run.json"))).at("data_checksum");
  };
  run_json(sweep);
  const auto first = checksum();
  const auto expect_noticed = [&] {
    EXPECT_NE(checksum(), first);
    const Outcome outcome = run(sweep);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("the labels or splits of"));
  };
  save("test_idx", 50, 1, [](int row, int) { return row; });
  expect_noticed();
  std::filesystem::remove(data + "/test_idx.npy");
  EXPECT_EQ(checksum(), first);
  EXPECT_EQ(run(sweep).status, 0);
  save("y", kNodes, 1, [](int node, int) { return node % 3; });
  expect_noticed();
  EXPECT_EQ(run(sweep + Arguments{"--only-report"}).status, 0);
}

}  // namespace
}  // namespace hindsight::test
