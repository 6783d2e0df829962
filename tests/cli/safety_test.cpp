// No command loses or leaks what is the user's.

#include <map>

#include <sys/xattr.h>

#include <hindsight/io/cache/cache.h>
#include <hindsight/io/load.h>
#include <hindsight/partition/cache_entry.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/partition.h>
#include <hindsight/tests/cli/process.h>
#include <hindsight/tests/support/scoped_variable.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;

using ::testing::HasSubstr;

class Safety : public CommandLine {
 public:
  using Files = std::map<std::string, std::string>;

  void put(const std::string& name, const std::string& text) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    std::ofstream(path(name)) << text;
  }
  Files files_in(const std::string& name) const {
    Files files;
    for (const auto& entry : fs::recursive_directory_iterator(path(name))) {
      if (entry.is_regular_file())
        files[entry.path().lexically_relative(path(name))] = text_of(entry);
    }
    return files;
  }
  static void expect_spared(const Arguments& predict, const std::string& file) {
    const std::string before = text_of(file);
    const Outcome outcome = run(predict + Arguments{"--out", file});
    EXPECT_EQ(outcome.status, 2) << file;
    EXPECT_THAT(outcome.err, HasSubstr("would replace"));
    EXPECT_TRUE(text_of(file) == before) << file;
  }
};

TEST_F(Safety, NoCommandWritesIntoAFolderThatIsNotItsOwn) {
  run_json(train({"--out", path("run")}));
  put("sweep.toml", "data = 'my graph'\nseeds = 1\n[set]\nepochs = 1\n");
  const std::vector<Files> folders{
      {{"recipe.toml", "hidden = 8\n"}, {"weights.pt", "mine"}},
      {{"recipe.toml", text_of(path("run/recipe.toml"))}, {"metrics.jsonl", "{}"}},
      {{"recipe.toml", ""}, {"run.json", R"({"data": "mine"})"}, {"checkpoint", "mine"}},
      {{"trials/notes.txt", "mine"}, {"results.csv", "mine"}},
      {{"sweep.json", R"({"version": 1})"}, {"trials/notes.txt", ""}, {"results.csv", "mine"}}};
  for (const Files& files : folders) {
    fs::remove_all(path("mine"));
    for (const auto& [name, text] : files) put("mine/" + name, text);
    for (const Arguments& command :
         {train(), train({"--resume"}), Arguments{"import", data},
          Arguments{"sweep", path("sweep.toml")}, Arguments{"generate", "sbm", "--nodes", "100"}}) {
      const Outcome outcome = run(command + Arguments{"--out", path("mine")});
      EXPECT_EQ(outcome.status, 2) << command[0];
      EXPECT_THAT(outcome.err, HasSubstr(path("mine")));
      EXPECT_EQ(files_in("mine"), files) << command[0];
    }
  }
}

TEST_F(Safety, PredictSparesWhatItsRunReadWhereverThatLies) {
  // These labels look like a result, and are reached through a link.
  std::string edges = "source,target\n";
  std::string labels = "node,label,confidence\n";
  for (int node = 0; node < 60; ++node) {
    edges += fmt::format("{},{}\n", node, (node + 2) % 60);
    labels += fmt::format("{},{},1\n", node, node % 2);
  }
  put("graph/edges.csv", edges);
  put("vault/truth.csv", labels);
  fs::create_symlink(path("vault/truth.csv"), path("graph/labels.csv"));
  run_json({"train", path("graph"), "--epochs", "1", "--out", path("run")});

  put("new/edges.csv", edges);
  put("new/labels.csv", "node,label\n0,1\n");
  fs::create_hard_link(path("vault/truth.csv"), path("hard.csv"));
  fs::create_symlink(path("run/checkpoint"), path("soft.csv"));
  const Arguments predict{"predict", path("run"), path("new")};
  for (const char* name : {"vault/truth.csv", "graph/labels.csv", "graph/edges.csv", "hard.csv",
                           "soft.csv", "new/edges.csv", "new/labels.csv"})
    expect_spared(predict, path(name));
  fs::rename(path("vault"), path("moved"));
  expect_spared(predict, path("moved/truth.csv"));
  put("elsewhere/imported.csv", "id,age\n0,31\n");
  expect_spared(predict, path("elsewhere/imported.csv"));
}

TEST_F(Safety, PredictReplacesItsOwnArraysBesideTheDataUntilTheyAreChanged) {
  if (setxattr(data.c_str(), "user.trial", "1", 1, 0) != 0)
    GTEST_SKIP() << "this file system has no extended attributes";
  run_json(train({"--out", path("run")}));
  const Arguments predict{"predict", path("run"), data};
  expect_spared(predict, data + "/y.npy");
  for (int again = 0; again < 2; ++again)
    run_json(predict + Arguments{"--out", data + "/scores.npy"});
  std::ofstream(data + "/scores.npy") << "mine";
  expect_spared(predict, data + "/scores.npy");
}

TEST_F(Safety, PredictWritesNothingThatWouldBeLoadedWithTheData) {
  const auto expect_refused = [](const Arguments& predict, const std::string& file) {
    const Outcome outcome = run(predict + Arguments{file});
    EXPECT_EQ(outcome.status, 2) << file;
    EXPECT_THAT(outcome.err, HasSubstr("would be read as part of the data"));
    EXPECT_FALSE(fs::exists(file));
  };
  run_json(train({"--out", path("arrays")}));
  for (const char* name : {"/edge_weight.npy", "/val_mask.npy", "/val/x.npy"})
    expect_refused({"predict", path("arrays"), data, "--out"}, data + name);

  std::string edges = "source,target\n";
  std::string nodes = "id,size,label\n";
  for (int node = 0; node < 60; ++node) {
    edges += fmt::format("{},{}\n", node, (node + 2) % 60);
    nodes += fmt::format("{},{},{}\n", node, node % 7, node % 2);
  }
  put("graph/edges/part-0.csv", edges);
  put("graph/nodes.csv", nodes);
  run_json({"train", path("graph"), "--epochs", "1", "--out", path("run")});
  const Arguments predict{
      "predict", path("run"), path("graph"), "--out", path("graph/scores.csv"), "--embeddings"};
  for (const char* name : {"node_features.csv", "labels.csv", "x.npy", "edges/more.csv"})
    expect_refused(predict, path("graph/") + name);
  expect_refused({"predict", path("run"), "--edges", path("graph/edges"), "--features",
                  path("graph/nodes.csv"), "--out"},
                 path("graph/edges/scores.npy"));
  run_json(predict + Arguments{path("graph/embeddings.csv")});
}

TEST_F(Safety, CacheListsAndClearsOnlyItsOwnFiles) {
  EXPECT_EQ(run_json({"cache"})[0].at("bytes"), 0);
  run_json(train({"--feature-store", "disk"}));
  put("cache/environments/tool", "mine");
  const nlohmann::json listed = run_json({"cache"})[0];
  ASSERT_EQ(listed.at("entries").size(), 2);
  EXPECT_EQ(listed.at("entries")[0].at("kind"), "partition");
  EXPECT_THAT(run({"cache"}).out, HasSubstr("my graph"));

  const nlohmann::json cleared = run_json({"cache", "--clear"})[0];
  EXPECT_EQ(cleared.at("removed_bytes"), listed.at("bytes"));
  EXPECT_EQ(cleared.at("bytes"), 0);
  EXPECT_EQ(files_in("cache"), (Files{{"environments/tool", "mine"}}));
  const ScopedVariable limit("HINDSIGHT_CACHE_SIZE", "plenty");
  EXPECT_THAT(run({"cache"}).err, HasSubstr("HINDSIGHT_CACHE_SIZE must be a size"));
}

TEST_F(Safety, ARunResumesAndPredictsWhereMetisCutsDifferently) {
  const Arguments flags{"--parts",    "6", "--history-dtype", "bf16", "--allow-split-overlap",
                        "--val-data", data};
  const auto unbroken = figures_of(run_json(train(flags + Arguments{"--epochs", "5"})));
  const Arguments resume = flags + Arguments{"--out", path("run"), "--resume"};
  run_json(train(resume));
  run_json({"predict", path("run"), data, "--out", path("before.npy")});

  // The cached partition stands in for the other METIS.
  const Graph graph = load_dataset(data).graph;
  const CacheEntry answer(path("cache/partitions"), graph, 6, 0, "METIS " + metis_version());
  ASSERT_TRUE(fs::exists(answer.path()));
  std::vector<int32_t> part_of(graph.num_nodes());
  for (NodeId node = 0; node < graph.num_nodes(); ++node) part_of[node] = node / 7 % 6;
  answer.write(part_of);
  const auto new_run = figures_of(run_json(train(flags)));
  ASSERT_NE(new_run.back().at("edge_cut"), unbroken.back().at("edge_cut"));

  run_json({"predict", path("run"), data, "--out", path("after.npy")});
  EXPECT_TRUE(text_of(path("after.npy")) == text_of(path("before.npy")));
  run_json(train(resume + Arguments{"--epochs", "5"}));
  EXPECT_EQ(figures_of(json_lines(text_of(path("run/metrics.jsonl")))), unbroken);
  EXPECT_EQ(figures_of(run_json(train(flags))), new_run) << "other runs do not inherit the cut";
}

TEST_F(Safety, NoNameControlsTheTerminal) {
  const std::string name = path("a\x1b]0;title\a\xc2\x9b\r\nhindsight: forged");
  for (const Arguments& command :
       {Arguments{"info", name}, Arguments{"info", "--" + name},
        Arguments{"generate", "sbm", "--nodes", "600", "--out", name}, Arguments{"info", name},
        Arguments{"import", name, "--out", name + "2", "--json"},
        Arguments{"train", name, "--epochs", "1", "--feature-store", "disk"}, Arguments{"cache"}}) {
    const Outcome outcome = run(command);
    for (const char* control : {"\x1b", "\a", "\xc2\x9b", "\r", "\nhindsight: forged"})
      EXPECT_THAT(outcome.out + outcome.err, ::testing::Not(HasSubstr(control))) << command[0];
  }
  EXPECT_THAT(run({"cache"}).out, HasSubstr(R"(a\x1b]0;title\x07)"));
  EXPECT_EQ(run_json({"import", name, "--out", name + "3"})[0].at("out"), name + "3");
}

}  // namespace
}  // namespace hindsight::test
