#include <cmath>

#include <fmt/ranges.h>

#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/generators.h>
#include <hindsight/tests/cli/command_line.h>
#include <hindsight/tests/io/archive/test_archives.h>

namespace hindsight::test {
namespace {

template <typename T>
std::string npy_bytes(const std::string& type, const std::vector<T>& values,
                      const std::vector<int64_t>& shape) {
  return npy_header({type, shape}) +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

std::string npy_longs(const std::vector<int64_t>& values) {
  return npy_bytes("<i8", values, {std::ssize(values)});
}

// One generated graph, written as each dataset's publisher lays it out.
class SampledRecipes : public CommandLine {
 protected:
  SampledRecipes() {
    for (NodeId target = 0; target < kNodes; ++target) {
      for (const NodeId source : graph_.graph.neighbors(target)) {
        sources_.push_back(source);
        targets_.push_back(target);
      }
    }
  }

  std::string as_reddit() const {
    std::vector<int64_t> types(kNodes, 1);
    for (const NodeId node : graph_.splits.val) types[node] = 2;
    for (const NodeId node : graph_.splits.test) types[node] = 3;
    std::filesystem::create_directory(path("reddit"));
    write_zip(path("reddit/reddit_data.npz"),
              {{"feature.npy", features()},
               {"label.npy", npy_bytes("<i4", graph_.labels.values, {kNodes})},
               {"node_types.npy", npy_longs(types)}});
    write_zip(path("reddit/reddit_graph.npz"),
              {{"row.npy", npy_longs(sources_)},
               {"col.npy", npy_longs(targets_)},
               {"data.npy", npy_longs(std::vector<int64_t>(sources_.size(), 1))},
               {"shape.npy", npy_longs({kNodes, kNodes})}});
    return path("reddit");
  }

  // A third of the nodes have a label, and the others NaN.
  std::string as_papers() const {
    std::filesystem::create_directories(path("papers/raw"));
    std::filesystem::create_directories(path("papers/split/time"));
    std::vector<float> labels(kNodes, NAN);
    for (const auto& [name, all] : {std::pair{"train", graph_.splits.train},
                                    {"valid", graph_.splits.val},
                                    {"test", graph_.splits.test}}) {
      const auto nodes = std::span(all).first(all.size() / 3);
      for (const NodeId node : nodes) labels[node] = static_cast<float>(graph_.labels.values[node]);
      std::ofstream(path(fmt::format("papers/split/time/{}.csv.gz", name)))
          << gzipped(fmt::format("{}\n", fmt::join(nodes, "\n")));
    }
    std::vector<int64_t> ends = sources_;
    std::ranges::copy(targets_, std::back_inserter(ends));
    write_zip(path("papers/raw/data.npz"),
              {{"edge_index.npy", npy_bytes("<i8", ends, {2, std::ssize(sources_)})},
               {"node_feat.npy", features()},
               {"num_nodes_list.npy", npy_longs({kNodes})},
               {"num_edges_list.npy", npy_longs({std::ssize(sources_)})}});
    write_zip(path("papers/raw/node-label.npz"),
              {{"node_label.npy", npy_bytes("<f4", labels, {kNodes, 1})}});
    return path("papers");
  }

  // One id column tells the class, and the other is noise.
  std::string as_id_tables() const {
    std::filesystem::create_directory(path("ids"));
    std::ofstream edges(path("ids/edges.csv"));
    edges << "source,target\n";
    for (size_t e = 0; e < sources_.size(); ++e) edges << sources_[e] << ',' << targets_[e] << '\n';
    std::ofstream nodes(path("ids/nodes.csv"));
    nodes << "id,shop,town,label\n";
    for (NodeId node = 0; node < kNodes; ++node) {
      const int32_t label = graph_.labels.values[node];
      nodes << fmt::format("{},{},{},{}\n", node, (label * 10) + (node % 10), 100 + (node % 7),
                           label);
    }
    return path("ids");
  }

  static void expect_learnt(const std::string& source, const std::string& name,
                            const Arguments& flags = {}) {
    for (const char* method : {"neighbor", "gas"}) {
      const std::string recipe = HINDSIGHT_SOURCE_DIR "/recipes/" + name + ".toml";
      const Arguments arguments{"train", source, "--recipe", recipe, "--method", method};
      EXPECT_GT(run_json(arguments + flags + Arguments{"--device", "cpu"}).back().at("test"), 0.6)
          << name << " with " << method << "; a third is chance";
    }
  }

 private:
  static constexpr NodeId kNodes = 900;

  std::string features() const { return npy_bytes("<f4", graph_.features.values, {kNodes, 16}); }

  Dataset graph_ = generate_sbm(
      {.nodes = kNodes, .blocks = 30, .features = 16, .classes = 3, .signal = 1, .label_noise = 0});
  std::vector<int64_t> sources_;
  std::vector<int64_t> targets_;
};

TEST_F(SampledRecipes, RedditSage) { expect_learnt(as_reddit(), "reddit-sage"); }

TEST_F(SampledRecipes, PapersSage) { expect_learnt(as_papers(), "papers-sage"); }

// Its one epoch would be one step here.
TEST_F(SampledRecipes, PapersSageJk) {
  expect_learnt(as_papers(), "papers-sage-jk", {"--epochs", "8", "--hidden", "64"});
}

TEST_F(SampledRecipes, IdFeaturesGcn) {
  expect_learnt(as_id_tables(), "id-features-gcn",
                {"--epochs", "5", "--id-features", "shop,town", "--embedding-store", "disk"});
  expect_learnt(as_reddit(), "id-features-gcn", {"--epochs", "5"});
}

TEST_F(CommandLine, EveryMethodAndRemedyResumesRepeatsAndPredicts) {
  const Arguments small{"--parts", "12", "--batch-size", "2", "--layers", "3"};
  const std::vector<Arguments> cases{
      {"--fanout", "-1,3", "--layers", "2", "--batch-size", "16"},
      {"--fanout", "2", "--eval-method", "sampled", "--feature-store", "disk", "--sample-ahead"},
      small + Arguments{"--gradient-histories", "--average-weights"},
      small + Arguments{"--gradient-histories", "--batching", "fixed", "--history", "disk",
                        "--eval-every", "0"},
      small + Arguments{"--refresh-error", "0.3", "--eval-every", "0", "--average-weights"},
      small + Arguments{"--halo-rate", "0.5", "--model", "gcn", "--history", "disk"}};
  for (const Arguments& flags : cases) {
    SCOPED_TRACE(fmt::to_string(fmt::join(flags, " ")));
    std::filesystem::remove_all(path("run"));
    const auto straight = figures_of(run_json(train(flags)));
    run_json(train(flags + Arguments{"--epochs", "2", "--out", path("run")}));
    const auto resumed =
        figures_of(run_json(train(flags + Arguments{"--out", path("run"), "--resume"})));
    EXPECT_EQ(resumed, std::vector(straight.begin() + 2, straight.end()));
    EXPECT_EQ(figures_of(run_json({"train", data, "--recipe", path("run/recipe.toml")})), straight);
    run_json({"predict", path("run"), data, "--out", path("scores.npy")});
    EXPECT_EQ(open_npy(path("scores.npy")).size(), 600 * 3);
  }
}

TEST_F(CommandLine, AnEpochThatEndsEarlyLeavesNoHaloForTheNext) {
  const Arguments flags{"--halo-rate",  "0.5", "--batching",  "fixed", "--parts",      "4",
                        "--batch-size", "2",   "--max-steps", "1",     "--eval-every", "0",
                        "--epochs",     "8"};
  EXPECT_EQ(figures_of(run_json(train(flags + Arguments{"--history", "disk"}))),
            figures_of(run_json(train(flags))));
}

// With batch statistics a probe is as large as a batch, but of clusters from all over the graph.
TEST_F(CommandLine, AProbeMayReadMoreRowsThanAnyBatch) {
  const Arguments flags{"--model",         "gin", "--layers",          "4",     "--parts",  "60",
                        "--batch-size",    "2",   "--batching",        "fixed", "--epochs", "8",
                        "--refresh-error", "100", "--batch-statistics"};
  EXPECT_EQ(figures_of(run_json(train(flags + Arguments{"--history", "disk"}))),
            figures_of(run_json(train(flags))));
}

TEST_F(CommandLine, SamplingAheadLetsTheCacheHitMoreOften) {
  const auto hit_rate = [&](const Arguments& flags) {
    const Arguments sampled{"--fanout",        "2",    "--batch-size", "4", "--epochs", "1",
                            "--feature-store", "disk", "--layers",     "2"};
    return run_json(train(sampled + flags))[0].at("cache_hit_rate").get<double>();
  };
  const double planned = hit_rate({"--sample-ahead"});
  for (const char* policy : {"planned", "lru", "lfu", "lfuopt"}) {
    const double unplanned = hit_rate({"--cache-policy", policy});
    EXPECT_GT(unplanned, 0) << policy;
    EXPECT_GT(planned, unplanned) << policy;
  }
}

TEST_F(CommandLine, EachEpochReportsStalenessAndTheSummaryLipschitzEstimates) {
  const auto lines = run_json(train({"--layers", "3", "--out", path("run")}));
  EXPECT_GT(lines[1].at("pull_age"), 0);
  EXPECT_EQ(lines[1].at("pull_error").size(), 2);
  EXPECT_GT(lines[1].at("pull_error")[0], 0);
  EXPECT_GT(lines.back().at("lipschitz_estimates").at(2), 0);
  EXPECT_THAT(text_of(path("run/report.html")),
              ::testing::ContainsRegex("Error of pulled rows.*Age of pulled.*Lipschitz estimate"));
}

TEST_F(CommandLine, BadSamplingFlagsAreRefusedByName) {
  for (const auto& [flags, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{"--fanout", "5,0"}, "got 0"},
           {{"--fanout", "2.5"}, "whole numbers"},
           {{"--fanout", "5,5,5", "--layers", "2"}, "2 layers"},
           {{"--gradient-histories", "--unlabeled", "skip"}, "every cluster"},
           {{"--halo-rate", "2"}, "halo-rate"},
           {{"--refresh-error", "-1"}, "refresh-error"},
           {{"--halo-rate", "0.5", "--gradient-histories"}, "whole halo"}}) {
    const Outcome outcome = run(train(flags));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(cause));
  }
}

}  // namespace
}  // namespace hindsight::test
