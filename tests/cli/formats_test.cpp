// The files in tests/formats are what released builds wrote. If a test here fails, users' files
// would too: mend the reader or add a migration, and leave the files as they are.

#include <map>

#include <torch/serialize.h>

#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/learn/training_state.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/kernels/simd_level.h>
#include <hindsight/models/ready_models.h>
#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

// Other SIMD levels and thread counts round differently.
constexpr double kFormatTolerance = 1e-4;

class FormatVersion1 : public CommandLine {
 public:
  FormatVersion1() {
    std::filesystem::copy(HINDSIGHT_SOURCE_DIR "/tests/formats/v1", kept(""),
                          std::filesystem::copy_options::recursive);
  }

  std::string kept(const std::string& name) const { return path("kept/" + name); }
  Arguments predict(const std::string& name, const std::string& source = "dataset",
                    const std::string& out = "predicted.csv") const {
    return {"predict", kept(name), kept(source), "--out", path(out)};
  }
  Arguments resume(const std::string& name, const std::string& source = "dataset") const {
    return {"train", kept(source), "--out", kept(name), "--resume"};
  }
  Arguments sweep() const { return {"sweep", kept("sweep.toml"), "--out", kept("sweep")}; }
  std::string first_trial() const {
    return "sweep/runs/" +
           std::filesystem::directory_iterator(kept("sweep/runs"))->path().filename().string();
  }

  std::map<std::string, std::string> contents(const std::string& name = "") const {
    std::map<std::string, std::string> all;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(kept(name))) {
      all[entry.path()] = entry.is_regular_file() ? text_of(entry.path()) : "";
    }
    return all;
  }

  void expect_predictions(const std::string& name, const std::string& source) const {
    run_json(predict(name, source, "predicted.npy"));
    EXPECT_THAT(open_npy(path("predicted.npy")).read_all(),
                ::testing::Pointwise(::testing::DoubleNear(kFormatTolerance),
                                     open_npy(kept("expected/" + name + ".npy")).read_all()));
    run_json(predict(name, source));
    EXPECT_EQ(without_confidence(path("predicted.csv")),
              without_confidence(kept("expected/" + name + ".csv")));
  }

  // The expected figures are those of the same run, unbroken.
  void expect_resumes(const std::string& name, const std::string& source, size_t done) const {
    const auto unbroken = json_lines(text_of(kept("expected/" + name + ".jsonl")));
    EXPECT_EQ(run_json(resume(name, source)).size(), unbroken.size() - done);
    const auto lines = json_lines(text_of(kept(name + "/metrics.jsonl")));
    ASSERT_EQ(lines.size(), unbroken.size());
    for (size_t i = 0; i + 1 < lines.size(); ++i) {
      EXPECT_NEAR(lines[i].at("loss").get<double>(), unbroken[i].at("loss").get<double>(),
                  kFormatTolerance)
          << "epoch " << i + 1;
    }
    for (const char* key : {"best_epoch", "best_val", "test"})
      EXPECT_EQ(lines.back().at(key), unbroken.back().at(key)) << key;
  }

  void rewrite(const std::string& file, const std::string& from, const std::string& to) const {
    const std::string text = replaced(text_of(kept(file)), from, to);
    std::ofstream(kept(file)) << text;
  }
  // A later version may have keys that this one lacks, and they must not be the complaint.
  void raise_recipe(const std::string& run) const {
    rewrite(run + "/recipe.toml", "format-version = 1", "a-new-key = 1\nformat-version = 2");
  }
  void raise_seal(const std::string& file) const {
    using namespace std::string_literals;
    rewrite(file, "HSBLOCKS\1\0"s, "HSBLOCKS\2\0"s);
  }
  void raise_checkpoint(const std::string& run) const {
    const auto disk = std::make_shared<Disk>();
    const std::string name = kept(run + "/checkpoint");
    const auto old = BlockFile::open(disk, name);
    std::string bytes(old->size(), '\0');
    old->read(0, std::as_writable_bytes(std::span(bytes)));
    bytes = replaced(bytes, R"("version":1,"graph")", R"("version":2,"other")");
    std::filesystem::remove(name);
    const auto raised = BlockFile::create(disk, name);
    raised->write(0, std::as_bytes(std::span(bytes)));
    raised->seal();
  }

  void expect_refused(const std::string& file, const std::vector<Arguments>& commands) const {
    const auto before = contents();
    for (const Arguments& command : commands) {
      SCOPED_TRACE(command.front());
      const Outcome outcome = run(command);
      EXPECT_EQ(outcome.status, 2);
      EXPECT_THAT(outcome.err,
                  ::testing::HasSubstr(kept(file) +
                                       " has format version 2, but this Hindsight reads up to 1"));
      EXPECT_TRUE(contents() == before) << "a file was changed, made or removed";
    }
  }
  // Other faults are added, which the version must come before.
  void expect_run_refused(const std::string& file) const {
    std::ofstream(kept("unfinished/.hindsight-left.tmp")) << "a draft";
    expect_refused("unfinished/" + file, {predict("unfinished"),
                                          predict("unfinished", "absent"),
                                          resume("unfinished") + Arguments{"--hidden", "5"},
                                          {"plan", data, "--out", kept("unfinished"), "--resume"}});
  }

 private:
  static std::string replaced(std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.rfind(from), from.size(), to);  // Throws if it is not there.
  }
  static std::vector<std::string> without_confidence(const std::string& file) {
    std::vector<std::string> rows;
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);)
      rows.push_back(line.substr(0, line.rfind(',')));
    return rows;
  }
};

TEST_F(FormatVersion1, TheDatasetOpensWhole) {
  using ::testing::ElementsAre;
  using ::testing::ElementsAreArray;
  const Dataset stored = load_dataset(kept("dataset"));
  ASSERT_EQ(stored.num_nodes(), 48);
  EXPECT_EQ(stored.graph.num_edges(), 192);
  EXPECT_EQ(stored.node_names->name(47), "p47");
  EXPECT_THAT(stored.labels.names, ElementsAre("buyer", "café", "seller"));
  EXPECT_THAT(stored.graph.neighbors(0), ElementsAre(3, 7, 39, 45));
  EXPECT_EQ(stored.graph.attribute_width(), 1);

  const Dataset source = load_dataset(kept("shop"), {.tables = {.attribute_columns = {"years"}}});
  EXPECT_THAT(stored.graph.offsets(), ElementsAreArray(source.graph.offsets()));
  EXPECT_THAT(stored.graph.sources(), ElementsAreArray(source.graph.sources()));
  EXPECT_THAT(stored.graph.weights(), ElementsAreArray(source.graph.weights()));
  EXPECT_EQ(stored.graph.attributes().values, source.graph.attributes().values);
  EXPECT_EQ(stored.node_names->text(), source.node_names->text());
  EXPECT_EQ(stored.features.values, source.features.values);
  EXPECT_EQ(stored.labels.values, source.labels.values);
  EXPECT_EQ(stored.splits.train, source.splits.train);
  EXPECT_EQ(stored.splits.val, source.splits.val);
  EXPECT_EQ(stored.splits.test, source.splits.test);
}

TEST_F(FormatVersion1, AFinishedRunPredictsTheSame) { expect_predictions("finished", "dataset"); }

TEST_F(FormatVersion1, AnUnfinishedRunPredictsAndResumesFromItsHistories) {
  EXPECT_TRUE(open_checkpoint(kept("unfinished/checkpoint"), std::make_shared<Disk>())
                  .contents.stale_histories);
  expect_predictions("unfinished", "dataset");
  expect_resumes("unfinished", "dataset", 5);
}

TEST_F(FormatVersion1, ARunWithLearnedEmbeddingsPredictsAndResumes) {
  expect_predictions("embeddings", "links");
  expect_resumes("embeddings", "links", 3);
}

TEST_F(FormatVersion1, EveryOtherModelPredictsTheSameFromSparseFeaturesAndIds) {
  for (const char* model : {"gat", "appnp", "gcn2", "pna", "sage-jk"}) {
    SCOPED_TRACE(model);
    expect_predictions(model, "tagged");
  }
}

TEST_F(FormatVersion1, RunsGoOnAtTheLowestSimdLevel) {
  const std::string usual = simd_level();
  set_simd_level(simd_levels().back());
  EXPECT_NO_THROW({
    expect_predictions("finished", "dataset");
    expect_resumes("unfinished", "dataset", 5);
    expect_resumes("embeddings", "links", 3);
  });
  set_simd_level(usual);
}

TEST_F(FormatVersion1, TheWeightsLoadAndAreTheCheckpointsBest) {
  Recipe recipe;
  read_recipe(kept("finished/recipe.toml"), recipe, ready_models());
  const DataShape shape{.features = 3, .classes = 3, .edge_attributes = 1};
  auto loaded = ready_models().make(recipe.model, shape);
  torch::load(loaded, kept("finished/weights.pt"));
  const auto best = ready_models().make(recipe.model, shape);
  const torch::NoGradGuard no_gradients;
  load_best_weights(
      *best, open_checkpoint(kept("finished/checkpoint"), std::make_shared<Disk>()).contents);
  ASSERT_FALSE(best->parameters().empty());
  for (const auto& weight : best->named_parameters())
    EXPECT_TRUE(weight.value().equal(loaded->named_parameters()[weight.key()])) << weight.key();
  for (const auto& buffer : best->named_buffers())
    EXPECT_TRUE(buffer.value().equal(loaded->named_buffers()[buffer.key()])) << buffer.key();
}

TEST_F(FormatVersion1, TheSweepReopensInAnotherPlaceAndRepeatsNothing) {
  const auto runs = contents("sweep/runs");
  const nlohmann::json chosen = run_json(sweep()).at(0).at("chosen");
  EXPECT_TRUE(contents("sweep/runs") == runs) << "a trial ran again, or under another name";
  const nlohmann::json expected = json_lines(text_of(kept("expected/sweep.jsonl"))).at(0)["chosen"];
  for (const char* key : {"varied", "done", "val", "test", "train_eval_seconds", "best_run"})
    EXPECT_EQ(chosen.at(key), expected.at(key)) << key;
  EXPECT_EQ(run_json(predict(first_trial())).at(0).at("nodes"), 48);
}

TEST_F(FormatVersion1, ARunResumesWithASeparateGraphThatHasMoved) {
  const auto validated_on = [&](const std::string& name, const char* epochs) {
    return run(resume("new") + Arguments{"--allow-split-overlap", "--val-data", kept(name),
                                         "--epochs", epochs, "--hidden", "4", "--device", "cpu"});
  };
  std::filesystem::copy(kept("dataset"), kept("val"));
  ASSERT_EQ(validated_on("val", "1").status, 0);
  EXPECT_THAT(validated_on("dataset", "2").err, ::testing::HasSubstr("cannot resume"));
  std::filesystem::rename(kept("val"), kept("moved"));
  rewrite("shop/nodes.csv", "p47,", "p47,1");
  run_json({"import", kept("shop"), "--out", kept("other"), "--attribute-columns", "years"});
  EXPECT_THAT(validated_on("other", "2").err, ::testing::HasSubstr("trained on other data"));
  const Outcome moved = validated_on("moved", "2");
  EXPECT_EQ(moved.status, 0);
  EXPECT_THAT(moved.err, ::testing::HasSubstr("resuming after epoch 1"));
}

TEST_F(FormatVersion1, ALaterManifestIsRefused) {
  rewrite("dataset/hindsight.json", R"("version": 1)", R"("version": 2)");
  expect_refused("dataset/hindsight.json", {{"info", kept("dataset")},
                                            {"import", kept("dataset"), "--out", kept("again")},
                                            resume("unfinished"),
                                            predict("finished")});
}

TEST_F(FormatVersion1, ALaterBlockFileIsRefused) {
  raise_seal("dataset/features.blocks");
  expect_refused("dataset/features.blocks",
                 {{"info", kept("dataset")}, resume("unfinished"), predict("finished")});
  raise_seal("unfinished/checkpoint");
  expect_run_refused("checkpoint");
}

TEST_F(FormatVersion1, ALaterCheckpointIsRefused) {
  raise_checkpoint("unfinished");
  expect_run_refused("checkpoint");
}

TEST_F(FormatVersion1, ALaterRunIsRefused) {
  raise_recipe("unfinished");
  std::filesystem::remove(kept("unfinished/checkpoint"));
  expect_run_refused("recipe.toml");
  expect_refused("unfinished/recipe.toml",
                 {train({"--recipe", kept("unfinished/recipe.toml"), "--out", kept("new")})});
  rewrite("unfinished/recipe.toml", "format-version = 2", "format-version = 'one'");
  EXPECT_THAT(run(resume("unfinished")).err, ::testing::HasSubstr("line 2: format-version must"));
}

TEST_F(FormatVersion1, ALaterSweepOrTrialIsRefused) {
  const std::vector commands{sweep(), sweep() + Arguments{"--only-report"},
                             sweep() + Arguments{"--retry"}};
  // In the reverse of the order in which they are read, so that each hides the one before.
  rewrite("sweep.toml", "data =", "a-new-entry = 1\nformat-version = 2\ndata =");
  expect_refused("sweep.toml", commands);
  const std::string trial = first_trial();
  std::filesystem::remove(kept(trial + "/weights.pt"));
  raise_checkpoint(trial);
  expect_refused(trial + "/checkpoint", commands);
  raise_recipe(trial);
  expect_refused(trial + "/recipe.toml", commands);
  rewrite("sweep/sweep.json", R"("version": 1)", R"("version": 2)");
  std::filesystem::remove_all(kept("sweep/trials"));
  expect_refused("sweep/sweep.json", commands);
}

}  // namespace
}  // namespace hindsight::test
