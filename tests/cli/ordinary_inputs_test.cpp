#include <hindsight/core/adjacency.h>
#include <hindsight/core/graph.h>
#include <hindsight/io/load.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/messages.h>
#include <hindsight/tests/cli/command_line.h>
#include <hindsight/tests/kernels/fixtures.h>

namespace hindsight::test {
namespace {

using ::testing::HasSubstr;

class OrdinaryInputs : public CommandLine {
 protected:
  // Two classes, which the one feature tells apart. One node in `period` has class 1.
  void use_graph(const std::string& name, Graph graph, NodeId period = 2) {
    Dataset made{.graph = std::move(graph), .features = {.width = 1}, .labels = {.num_classes = 2}};
    for (NodeId node = 0; node < made.num_nodes(); ++node) {
      made.labels.values.push_back(node % period == 0 ? 1 : 0);
      made.features.values.push_back((node % period == 0 ? 1.0F : -1.0F) *
                                     (node % 3 == 0 ? 1.1F : 1));
    }
    data = path(name);
    save_npy_folder(made, data);
  }

  static Graph without_edges(NodeId nodes) { return {std::vector<EdgeId>(nodes + 1), {}}; }

  void use_tables(const std::string& edges, const std::string& nodes) {
    data = path("tables");
    std::filesystem::create_directory(data);
    std::ofstream(data + "/edges.csv") << edges;
    std::ofstream(data + "/nodes.csv") << nodes;
  }
};

TEST(NoEdges, GiveAnAggregateOfZeroForExtremesAndAttentionToo) {
  const Subgraph graph = FirstNodes(Graph({0, 0, 0, 0}, {}), 3).subgraph;
  const Embeddings x(at::full({3, 5}, -2.0F));
  for (const Reduce reduce : {Reduce::kSum, Reduce::kMean, Reduce::kMax, Reduce::kMin}) {
    EXPECT_TRUE(at::equal(aggregate(x, graph, {.reduce = reduce}), at::zeros({3, 5})));
  }
  const at::Tensor weights = edge_softmax(at::zeros({0, 1}), graph);
  const at::Tensor messages = weights * x.own().index_select(0, graph.sources());
  EXPECT_EQ(messages.size(0), 0);
}

TEST_F(OrdinaryInputs, AGraphWithoutEdgesTrainsEveryModel) {
  use_graph("lonely", without_edges(40));
  for (const std::string model : {"gin", "sage", "gcn", "gat", "appnp", "gcn2", "pna", "sage-jk"}) {
    const auto lines = run_json(train({"--model", model, "--parts", "4", "--batch-size", "2"}));
    EXPECT_GT(lines[2].at("loss").get<double>(), 0) << model;
  }
}

TEST_F(OrdinaryInputs, AnIsolatedLastNodeIsPredicted) {
  use_graph("short",
            build_graph(12, EdgeChunk{.sources = std::vector{0, 1}, .targets = std::vector{2, 3}}));
  run_json(train({"--parts", "3", "--out", path("run")}));
  run_json({"predict", path("run"), data, "--out", path("p.csv")});
  EXPECT_THAT(text_of(path("p.csv")), ::testing::ContainsRegex("\n11,[01],[01]\\.[0-9]+\n$"));
}

TEST_F(OrdinaryInputs, ARareSecondClassIsScoredByRocAucAndStillPredicted) {
  use_graph("even", without_edges(100));
  run_json(train({"--out", path("even run")}));
  EXPECT_THAT(text_of(path("even run/recipe.toml")), HasSubstr("metric = \"accuracy\""));

  use_graph("skewed", without_edges(100), 5);
  // With this seed the ranking is perfect many epochs before the labels are.
  const nlohmann::json summary =
      run_json(train({"--epochs", "60", "--seed", "1", "--out", path("run")})).back();
  EXPECT_THAT(text_of(path("run/recipe.toml")), HasSubstr("metric = \"roc-auc\""));
  EXPECT_EQ(summary.at("best_val"), 1);
  EXPECT_EQ(summary.at("metrics").at("val").at("accuracy"), 1);

  use_graph("one rare node", without_edges(4), 5);
  run_json(train({"--out", path("tiny run")}));
}

TEST_F(OrdinaryInputs, NamesThatSpreadsheetsChangeComeBackInTheFormAskedFor) {
  use_tables("from,to\n007,@ann\n@ann,1-2\n", "id,x,label\n007,1,a\n@ann,2,b\n1-2,3,a\n");
  run_json(train({"--out", path("run")}));
  const Arguments predict{"predict", path("run"), data, "--out", path("p.csv")};
  EXPECT_THAT(run(predict).err, ::testing::AllOf(HasSubstr("'007'"), HasSubstr("--csv exact")));
  EXPECT_THAT(text_of(path("p.csv")), ::testing::AllOf(HasSubstr("\n007,"), HasSubstr("\n'@ann,")));
  run_json(predict + Arguments{"--csv", "exact"});
  EXPECT_THAT(text_of(path("p.csv")), HasSubstr("\n@ann,"));
  run_json(predict + Arguments{"--csv", "spreadsheet"});
  EXPECT_THAT(text_of(path("p.csv")), HasSubstr(R"("=""007""","="")"));
}

TEST_F(OrdinaryInputs, FeatureColumnsAreFoundByTheirNamesInTraining) {
  const std::string edges = "from,to\n1,2\n2,3\n";
  use_tables(edges, "id,age,income,label\n1,20,5,a\n2,30,7,b\n3,40,1,a\n");
  run_json({"import", data, "--out", path("stored")});
  run_json({"train", path("stored"), "--epochs", "2", "--out", path("run")});
  const Arguments predict{"predict", path("run"), data, "--out", path("p.csv")};
  run_json(predict);
  const std::string expected = text_of(path("p.csv"));

  use_tables(edges, "id,Income,zip,AGE,label\n1,5,9,20,a\n2,7,9,30,b\n3,1,8,40,a\n");
  run_json(predict);
  EXPECT_EQ(text_of(path("p.csv")), expected);
  run_json({"train", path("stored"), "--epochs", "1", "--allow-split-overlap", "--val-data", data});
  const Outcome moved = run(predict + Arguments{"--feature-columns", "income,age"});
  EXPECT_EQ(moved.status, 2);
  EXPECT_THAT(moved.err, HasSubstr("has 'Income' where the training graph has 'age'"));

  use_tables(edges, "id,age\n1,20\n2,30\n3,40\n");
  EXPECT_THAT(run(predict).err, HasSubstr("no column 'income'"));

  use_tables(edges, "id,years,income\n1,20,5\n2,30,7\n3,40,1\n");
  EXPECT_THAT(run(predict).err, HasSubstr("no column 'age'"));
  run_json(predict + Arguments{"--feature-columns", "years,income"});
  EXPECT_EQ(text_of(path("p.csv")), expected);
}

TEST_F(OrdinaryInputs, IdAndAttributeColumnsThatMovedAreRefusedToo) {
  use_tables("from,to,km,toll\n1,2,5,0\n2,3,7,1\n",
             "id,shop,city,label\n1,1,2,a\n2,2,1,b\n3,1,1,a\n");
  run_json(train(
      {"--id-features", "shop,city", "--attribute-columns", "km,toll", "--out", path("run")}));
  const Arguments predict{"predict", path("run"), data, "--out", path("p.csv")};
  run_json(predict);
  EXPECT_THAT(run(predict + Arguments{"--id-features", "city,shop"}).err,
              HasSubstr("order in --id-features"));
  EXPECT_THAT(run(predict + Arguments{"--attribute-columns", "toll,km"}).err,
              HasSubstr("order in --attribute-columns"));
}

TEST_F(OrdinaryInputs, SparseFeaturesTakeTheTrainingGraphsWidth) {
  const auto last_word = [&](int column) {
    use_tables("from,to\n1,2\n2,3\n",
               fmt::format("node,feature,value\n1,0,1\n2,1,1\n3,{},1\n", column));
    std::ofstream(data + "/labels.csv") << "id,label\n1,a\n2,b\n3,a\n";
  };
  last_word(9);
  run_json({"import", data, "--out", path("stored")});
  run_json(train({"--out", path("run")}));
  const Arguments predict{"predict", path("run"), data, "--out", path("p.csv")};
  last_word(3);
  run_json(predict);
  run_json({"train", path("stored"), "--allow-split-overlap", "--val-data", data, "--epochs", "1"});
  last_word(12);
  EXPECT_THAT(run(predict).err, HasSubstr("nodes.csv has feature 12"));
}

TEST_F(OrdinaryInputs, AnImportEndsWithWhatItChanged) {
  use_tables("from,to\n1,2\n2,1\n1,2\n3,3\n2,4\n", "id,x,label\n1,1,a\n2,2,b\n3,3,\n");
  const nlohmann::json summary = run_json({"import", data, "--out", path("stored")}).back();
  for (const auto& [key, count] : std::map<std::string, int>{{"edges", 2},
                                                             {"loops", 1},
                                                             {"merged_edges", 2},
                                                             {"unknown_nodes", 1},
                                                             {"unlabeled_nodes", 2},
                                                             {"classes", 2}}) {
    EXPECT_EQ(summary.at(key), count) << key;
  }
}

TEST_F(OrdinaryInputs, OptionsWithoutEffectGetANotice) {
  const std::vector<Arguments> idle{{"--residual", "--hidden", "4"},
                                    {"--embedding-dim", "4"},
                                    {"--label-column", "y"},
                                    {"--model", "gat", "--output-linear", "--output-heads", "2"}};
  for (const Arguments& flags : idle)
    EXPECT_THAT(run(train(flags)).err, HasSubstr("no effect")) << flags[0];
  EXPECT_THAT(run(train({"--residual", "--layers", "3"})).err,
              ::testing::Not(HasSubstr("no effect")));
}

TEST_F(OrdinaryInputs, EveryRealGraphWithLabelsTrains) {
  if (!std::filesystem::exists(real_data("linqs-cora"))) GTEST_SKIP() << "no real graphs here";
  for (const std::string name :
       {"planetoid-cora", "planetoid-citeseer", "linqs-cora", "sparse-npz/cora.npz",
        "sparse-npz/cora_ml.npz", "sparse-npz/amazon_photo.npz", "sparse-npz/coauthor_cs.npz",
        "heterophilous/minesweeper.npz", "heterophilous/chameleon_filtered.npz", "airports-usa",
        "musae-twitch-ptbr"}) {
    data = real_data(name);
    const Arguments columns = name.starts_with("musae")
                                  ? Arguments{"--id-column", "new_id", "--label-column", "mature"}
                                  : Arguments();
    const auto lines = run_json(train(columns));
    EXPECT_LT(lines[2].at("loss"), lines[0].at("loss")) << name;
    const bool ranked = lines.back().at("metrics").at("val").contains("roc_auc");
    EXPECT_EQ(ranked, name.ends_with("minesweeper.npz")) << name;
  }
}

TEST_F(OrdinaryInputs, ImportCountsIdFeaturesAndEdgeAttributes) {
  use_tables("from,to,km,toll\n1,2,0.5,1\n", "id,x,shop\n1,1,70000000000\n2,3,\n");
  const nlohmann::json summary = run_json({"import", data, "--out", path("stored"), "--id-features",
                                           "shop", "--attribute-columns", "km:toll"})[0];
  EXPECT_EQ(summary.at("features"), 1);
  EXPECT_EQ(summary.at("id_features"), 1);
  EXPECT_EQ(summary.at("edge_attributes"), 2);
  EXPECT_THAT(open_source(path("stored")).id_features.values,
              ::testing::ElementsAre(70'000'000'000, -1));
}

}  // namespace
}  // namespace hindsight::test
