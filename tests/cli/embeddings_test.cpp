#include <map>

#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

// The label in each line of a node,label,confidence file.
std::map<std::string, std::string> labels_by_node(const std::string& file) {
  std::map<std::string, std::string> labels;
  std::istringstream lines(text_of(file));
  for (std::string node, label, rest; std::getline(lines, node, ',') &&
                                      std::getline(lines, label, ',') &&
                                      std::getline(lines, rest);) {
    labels[node] = label;
  }
  return labels;
}

TEST_F(CommandLine, AirportsTrainWithoutFeaturesAndArePredictedByTheirIds) {
  const std::filesystem::path airports = real_data("airports-usa");
  if (!std::filesystem::exists(airports)) GTEST_SKIP() << airports << " is absent";
  const auto lines = run_json({"train", airports, "--device", "cpu", "--out", path("run")});
  EXPECT_GT(lines.back()["test"], 0.4) << "the largest class is a quarter";
  EXPECT_THAT(text_of(path("run/recipe.toml")),
              ::testing::ContainsRegex("embedding-dim = 128\nembedding-store = .ram."));
  run_json({"predict", path("run"), airports, "--out", path("known.csv")});

  // Two new airports, whose ids come before all others.
  std::ofstream(path("grown.edgelist")) << "7 8\n" << text_of(airports / "usa-airports.edgelist");
  const Outcome grown = run({"predict", path("run"), path("grown.edgelist"), "--out",
                             path("grown.csv"), "--embedding-store", "disk"});
  ASSERT_EQ(grown.status, 0) << grown.err;
  EXPECT_THAT(grown.err,
              ::testing::HasSubstr("2 of 1192 nodes have an id that training never saw"));
  auto labels = labels_by_node(path("grown.csv"));
  EXPECT_EQ(labels.erase("7") + labels.erase("8"), 2);
  EXPECT_EQ(labels, labels_by_node(path("known.csv")));
}

TEST_F(CommandLine, IdColumnsAreLearnedAndTheirTableMayMoveOnResuming) {
  std::filesystem::create_directory(path("shops"));
  {
    std::ofstream edges(path("shops/edges.csv"));
    std::ofstream nodes(path("shops/nodes.csv"));
    edges << "source,target\n";
    nodes << "id,shop,label\n";
    for (int64_t node = 0; node < 200; ++node) {
      edges << node << ',' << (node + 1) % 200 << '\n';
      const int64_t shop = node * node % 13;
      nodes << node << ',' << shop * 1'000'000'000'007 << ',' << shop % 3 << '\n';
    }
  }
  const Arguments flags{"train",           path("shops"), "--id-features", "shop",
                        "--embedding-dim", "8",           "--device",      "cpu"};
  const auto unbroken = run_json(flags + Arguments{"--epochs", "20"});
  EXPECT_EQ(unbroken.back()["test"], 1.0);

  run_json(flags + Arguments{"--epochs", "5", "--out", path("run")});
  const auto resumed = run_json({"train", path("shops"), "--out", path("run"), "--resume",
                                 "--epochs", "20", "--embedding-store", "disk"});
  EXPECT_EQ(figures_of(resumed).back(), figures_of(unbroken).back());
  run_json({"predict", path("run"), path("shops"), "--out", path("shops.csv")});
  EXPECT_EQ(labels_by_node(path("shops.csv")).at("6"), "1");
}

}  // namespace
}  // namespace hindsight::test
