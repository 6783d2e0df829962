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

}  // namespace
}  // namespace hindsight::test
