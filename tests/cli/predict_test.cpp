#include <hindsight/engine/prepare/dataset_import.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/labels/splits.h>
#include <hindsight/io/load.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

using Table = std::vector<std::vector<double>>;

Table npy_table(const std::string& file) {
  const Array array = open_npy(file);
  Table rows(array.rows(), std::vector<double>(array.columns()));
  for (int64_t row = 0; row < array.rows(); ++row) array.read_rows(row, rows[row]);
  return rows;
}

int64_t best_class(const std::vector<double>& scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

double test_accuracy(const Table& scores, const Dataset& data) {
  const auto right = std::ranges::count_if(data.splits.test, [&](NodeId node) {
    return best_class(scores[node]) == data.labels.values[node];
  });
  return static_cast<double>(right) / static_cast<double>(data.splits.test.size());
}

std::vector<std::string> lines_of(const std::string& file) {
  std::vector<std::string> lines;
  std::ifstream text(file);
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

TEST_F(CommandLine, PredictGivesTheBestEpochsScoresInTheUsersOrder) {
  for (const std::string model : {"sage", "gin", "pna", "sage-jk"}) {
    const nlohmann::json summary =
        run_json(train({"--model", model, "--epochs", "12", "--lr", "0.1", "--directed",
                        "--normalize-features", "--history-dtype", "bf16", "--out", path(model)}))
            .back();
    const Arguments predict{"predict", path(model), data, "--out"};
    run_json(predict + Arguments{path("scores.npy"), "--embeddings", path("embeddings.npy")});
    const Table scores = npy_table(path("scores.npy"));
    EXPECT_EQ(test_accuracy(scores, load_dataset(data)), summary.at("test"));
    EXPECT_EQ(open_npy(path("embeddings.npy")).shape_text(), "(600, 8)");

    std::ofstream(path("nodes.txt")) << "599\r\n# a comment\r\n7\r\n";
    run_json(predict + Arguments{path("some.CSV"), "--nodes", path("nodes.txt"), "--embeddings",
                                 path("e.csv")});
    const std::vector<std::string> lines = lines_of(path("some.CSV"));
    ASSERT_EQ(lines.size(), 3);
    EXPECT_EQ(lines[0], "node,label,confidence");
    EXPECT_THAT(lines[1], ::testing::StartsWith(fmt::format("599,{},", best_class(scores[599]))));
    double total = 0;
    for (const double score : scores[7]) total += std::exp(score - std::ranges::max(scores[7]));
    EXPECT_NEAR(std::stod(lines[2].substr(lines[2].rfind(',') + 1)), 1 / total, 1e-4);
    EXPECT_THAT(lines_of(path("e.csv"))[0], ::testing::EndsWith(",e6,e7"));
  }
}

TEST_F(CommandLine, PredictBatchesATestGraphOfTheSameSizeAsTheRunDid) {
  run_json({"generate", "sbm", "--out", path("other"), "--nodes", "600", "--features", "8",
            "--classes", "3", "--seed", "1"});
  const nlohmann::json summary =
      run_json(train({"--model", "gin", "--batch-statistics", "--test-data", path("other"), "--out",
                      path("run")}))
          .back();
  run_json({"predict", path("run"), path("other"), "--out", path("scores.npy")});
  Dataset other = load_dataset(path("other"));
  other.splits.test = labeled_nodes(other);
  EXPECT_EQ(test_accuracy(npy_table(path("scores.npy")), other), summary.at("test"));
}

TEST_F(CommandLine, PredictNamesLabelsAsTheRunsDataDidAndKeepsThemText) {
  Dataset named = load_dataset(data);
  named.labels.names = {"=1+2", "say \"a, b\"", "-1"};
  GraphSource source = as_source(named);
  source.directed = false;
  import_dataset(source, path("named"), {});
  run_json({"train", path("named"), "--epochs", "20", "--out", path("run")});
  run_json({"predict", path("run"), data, "--out", path("labels.csv")});
  const std::string text = text_of(path("labels.csv"));
  for (const std::string cell : {",'=1+2,", R"(,"say ""a, b""",)", ",-1,"}) {
    EXPECT_THAT(text, ::testing::HasSubstr(cell));
  }
}

TEST_F(CommandLine, TablesGoInAndTheirIdsAndLabelsComeBack) {
  std::ofstream edges(path("links.csv"));
  std::ofstream nodes(path("people.csv"));
  edges << "from;to\n";
  nodes << "age;who;kind\n";
  for (int i = 0; i < 40; ++i) {
    edges << fmt::format("Lee, {};Lee, {}\n", i, (i + 2) % 40);
    nodes << fmt::format("{};Lee, {};{}\n", (i % 2 == 0 ? -4 : 2) + (i % 3), i,
                         i % 2 == 0 ? "even" : "odd");
  }
  edges.close();
  nodes.close();
  const Arguments table{"--features", path("people.csv"), "--id-column",
                        "who",        "--label-column",   "kind"};
  run_json(Arguments{"import", "--edges", path("links.csv"), "--out", path("stored")} + table);
  run_json({"train", path("stored"), "--epochs", "20", "--out", path("imported")});
  run_json(Arguments{"train", path("links.csv"), "--epochs", "20", "--out", path("raw")} + table);

  std::ofstream(path("some.txt")) << "Lee, 7\n# a comment\n\"Lee, 30\"\n";
  for (const Arguments& which :
       {Arguments{path("imported"), path("stored")},
        Arguments{path("raw"), path("links.csv"), "--features", path("people.csv")}}) {
    run_json(Arguments{"predict", "--nodes", path("some.txt"), "--out", path("p.csv")} + which);
    EXPECT_THAT(
        lines_of(path("p.csv")),
        ::testing::ElementsAre("node,label,confidence", ::testing::StartsWith("\"Lee, 7\",odd,"),
                               ::testing::StartsWith("\"Lee, 30\",even,")));
  }
}

TEST_F(CommandLine, PredictRefusesBadRequestsAndLeavesNoFile) {
  run_json(train({"--out", path("run")}));
  run_json({"generate", "sbm", "--out", path("wide"), "--nodes", "600", "--features", "9"});
  run_json({"import", data, "--out", path("scaled"), "--normalize-features"});
  std::ofstream(path("nodes.txt")) << "1\n600\n";
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{path("wide")}, "has 9 features"},
      {{path("scaled")}, "--normalize-features"},
      {{data, "--nodes", path("nodes.txt")}, "line 2"},
      {{data, "--embeddings", path("out/p.npy")}, "the same file"},
      {{data, "--embeddings", path("absent/e.npy")}, "cannot write"},
      {{data, "--memory", "1MiB"}, "the least that would do"}};
  std::filesystem::create_directory(path("out"));
  for (const auto& [arguments, words] : cases) {
    const Outcome outcome =
        run(Arguments{"predict", path("run"), "--out", path("out/p.npy")} + arguments);
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(words));
    EXPECT_TRUE(std::filesystem::is_empty(path("out")));
  }
}

// Each new node copies the features and the neighbours of an old one.
Dataset with_twins(const Dataset& data, std::span<const NodeId> originals) {
  std::vector<NodeId> sources(data.graph.sources().begin(), data.graph.sources().end());
  std::vector<NodeId> targets;
  Features x{.width = data.features.width};
  const auto add_node = [&](NodeId like) {
    const auto node = static_cast<NodeId>(std::ssize(x.values) / x.width);
    targets.insert(targets.end(), data.graph.degree(like), node);
    x.values.resize(x.values.size() + x.width);
    copy_row(data.features, like, std::span(x.values).last(x.width));
  };
  for (NodeId node = 0; node < data.num_nodes(); ++node) add_node(node);
  for (const NodeId original : originals) {
    add_node(original);
    std::ranges::copy(data.graph.neighbors(original), std::back_inserter(sources));
  }
  const auto nodes = static_cast<NodeId>(data.num_nodes() + originals.size());
  return {.graph = build_graph(nodes, EdgeChunk{sources, targets, {}}), .features = x};
}

TEST_F(CommandLine, PredictLabelsNodesAppendedToCora) {
  const std::string cora = real_data("planetoid-cora").string();
  if (!std::filesystem::exists(cora)) GTEST_SKIP() << "Planetoid's Cora is not at " << cora;
  const std::string recipe = HINDSIGHT_SOURCE_DIR "/recipes/cora-gcn.toml";
  const nlohmann::json summary =
      run_json({"train", cora, "--recipe", recipe, "--out", path("run")}).back();
  const Dataset original = load_dataset(cora);
  run_json({"predict", path("run"), cora, "--out", path("cora.npy")});
  EXPECT_EQ(test_accuracy(npy_table(path("cora.npy")), original), summary.at("test"));

  // Without labels, with unscaled features, and with the new edges one way only.
  std::vector<NodeId> twins;
  for (const NodeId node : original.splits.test) {
    // A neighbour's twin would be joined to the original alone.
    const auto neighbors = original.graph.neighbors(node);
    if (std::ranges::find_first_of(neighbors, twins) == neighbors.end()) twins.push_back(node);
  }
  twins.resize(100);
  save_npy_folder(with_twins(original, twins), path("grown"));
  run_json({"predict", path("run"), path("grown"), "--out", path("grown.npy")});
  const Table scores = npy_table(path("grown.npy"));
  ASSERT_EQ(scores.size(), 2808);
  EXPECT_NEAR(test_accuracy(scores, original), summary.at("test").get<double>(), 0.01);
  int right = 0;
  std::ofstream list(path("new.txt"));
  for (int i = 0; i < 100; ++i) {
    EXPECT_THAT(scores[2708 + i],
                ::testing::Pointwise(::testing::DoubleNear(1e-4), scores[twins[i]]));
    right += best_class(scores[2708 + i]) == original.labels.values[twins[i]] ? 1 : 0;
    list << 2708 + i << '\n';
  }
  list.close();
  EXPECT_GT(right, 65);

  run_json({"predict", path("run"), path("grown"), "--out", path("new.npy"), "--nodes",
            path("new.txt")});
  const Table some = npy_table(path("new.npy"));
  ASSERT_EQ(some.size(), 100);
  for (int i = 0; i < 100; ++i) {
    EXPECT_THAT(some[i], ::testing::Pointwise(::testing::DoubleNear(1e-4), scores[2708 + i]));
  }
}

}  // namespace
}  // namespace hindsight::test
