#include <hindsight/engine/model/history_snapshot.h>
#include <hindsight/runtime/rank_group.h>
#include <hindsight/tests/engine/id_problems.h>
#include <hindsight/tests/ranks/world.h>

namespace hindsight::test {
namespace {

// Stops after `epochs`, by which time the histories are stale if they are ever to be.
void run_until(int64_t epochs, const Dataset& data, TrainOptions options,
               const std::map<std::string, std::string>& settings = {}) {
  options.epochs = epochs;
  outcome_of("sage", data, options, settings);
}

TrainOptions resumable(TrainOptions options, std::filesystem::path file) {
  options.checkpoint = std::move(file);
  options.resume = true;
  options.eval_every = 0;
  return options;
}

TEST(RankCheckpoints, ResumeToTheSameBits) {
  const SharedFolder folder;
  const Dataset data = id_problem(Inputs::kDenseAndIds);
  std::vector<TrainOptions> cases{three_steps(4), three_steps(4), sampled_steps(4)};
  cases[0].history.gradients = true;
  cases[1].history = {.place = Place::kDisk, .type = RowType::kInt8};
  for (const TrainOptions& kind : cases) {
    const std::string name = std::to_string(&kind - cases.data());
    SCOPED_TRACE(name);
    const TrainOptions broken = on_all_ranks(resumable(kind, folder / name));
    run_until(2, data, broken);
    const Outcome resumed = outcome_of("sage", data, broken);
    const Outcome straight =
        outcome_of("sage", data, on_all_ranks(resumable(kind, folder / (name + " straight"))));
    expect_identical(resumed, straight);
    EXPECT_EQ(resumed.result.best().staleness.age, straight.result.best().staleness.age);
  }
}

// Sampling takes the same steps on any number of ranks, so the table and its moments must be whole.
TEST(RankCheckpoints, ResumeOnAnotherNumberOfRanks) {
  const SharedFolder folder;
  const ScratchFolder own;
  const Dataset data = id_problem(Inputs::kIds);
  const std::map<std::string, std::string> plain{{"dropout", "0"}};
  TrainOptions options = resumable(sampled_steps(3), folder / "checkpoint");
  options.optimizer = Optimizer::kSgd;
  options.momentum = 0.9;
  options.eval_every = 1;
  run_until(1, data, on_all_ranks(options), plain);
  if (world().first()) run_until(2, data, options, plain);
  world().together().barrier();
  const Outcome resumed = outcome_of("sage", data, on_all_ranks(options), plain);
  options.checkpoint = own / "checkpoint";
  expect_alike(resumed, outcome_of("sage", data, options, plain));
}

TEST(RankCheckpoints, HoldTheHistoriesAsOneProcessDoes) {
  const Dataset graph = random_problem();
  const Reporter silent;
  const auto saved = [&](ScalableGNN& model, const EvalSubgraphLoader& loader) {
    std::vector<float> rows;
    HistorySnapshot(model, loader, silent).save([&](std::span<const std::byte> bytes) {
      rows.resize(rows.size() + (bytes.size() / 4));
      std::ranges::copy(bytes, std::as_writable_bytes(std::span(rows)).last(bytes.size()).begin());
    });
    return rows;
  };
  const auto model = ready_model_with("sage");
  const PreparedRun data = prepared_for(*model, graph, on_all_ranks(three_steps(1)));
  const SubgraphLoader whole = whole_loader(graph, data.loader).rebatched(5, Batching::kInOrder);
  model->attach(whole);
  model->infer(EvalSubgraphLoader(whole), {});
  const std::vector<float> alone = saved(*model, EvalSubgraphLoader(whole));

  model->attach(data.loader);
  const EvalSubgraphLoader divided(data.loader);
  std::span<const std::byte> unread = std::as_bytes(std::span(alone));
  HistorySnapshot(*model, divided, silent).restore([&](std::span<std::byte> out) {
    std::ranges::copy(unread.first(out.size()), out.begin());
    unread = unread.subspan(out.size());
  });
  EXPECT_TRUE(unread.empty());
  EXPECT_GT(alone.size(), 500);
  EXPECT_EQ(saved(*model, divided), world().first() ? alone : std::vector<float>());
}

TEST(RankCheckpoints, GradientsOfAnotherLayoutStartFromZero) {
  const SharedFolder folder;
  const Dataset data = random_problem();
  std::string notices;
  TrainOptions options = resumable(three_steps(6), folder / "checkpoint");
  options.batching = Batching::kFixed;
  options.history.gradients = true;
  options.reporter = collect_notices(notices);
  for (const int64_t epochs : {2, 4}) {
    if (world().first()) run_until(epochs - 1, data, options);
    world().together().barrier();
    run_until(epochs, data, on_all_ranks(options));
  }
  EXPECT_THAT(notices, ::testing::HasSubstr("gradient histories start from zero"));
  const Outcome outcome = outcome_of("sage", data, on_all_ranks(options));
  EXPECT_LT(outcome.losses().back(), outcome.losses().front());
  // Ages come last in the file, so they show whether the right bytes were passed over.
  for (const EpochReport& epoch : outcome.result.epochs)
    EXPECT_LT(std::abs(epoch.staleness.age), 4);
}

TEST(RankCheckpoints, OneThatOnlySomeRanksSeeIsRefused) {
  const ScratchFolder own;
  const TrainOptions options = on_all_ranks(resumable(three_steps(2), own / "checkpoint"));
  run_until(1, random_problem(), options);
  EXPECT_EQ(std::filesystem::exists(options.checkpoint), world().first());
  EXPECT_THAT([&] { run_until(2, random_problem(), options); }, Refuses("file system"));
}

}  // namespace
}  // namespace hindsight::test
