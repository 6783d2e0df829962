#include <atomic>
#include <cerrno>
#include <fstream>

#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/train/run_checkpoint.h>
#include <hindsight/engine/train/run_request.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/disk/faults.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;

class Checkpoints : public DeviceTest {
 public:
  struct Ending {
    std::vector<double> figures;
    torch::Tensor output;
  };

  TrainOptions checkpointed() const {
    TrainOptions options = small_batches(6);
    options.batching = Batching::kFixed;
    options.checkpoint = file();
    options.resume = true;
    return options;
  }
  TrainOptions on_disk() const {
    TrainOptions options = checkpointed();
    options.history.place = Place::kDisk;
    options.storage = {
        .feature_store = HostPlace::kDisk, .edge_store = HostPlace::kDisk, .cache_size = 0};
    return options;
  }
  fs::path file() const { return folder / "checkpoint"; }

  Ending train(const TrainOptions& options, const std::string& name = "sage") const {
    Trainer trainer(ready_model_with(name, {{"hidden", "40"}, {"dropout", "0.2"}}), as_source(data),
                    options);
    const TrainResult result = trainer.fit();
    std::vector<double> figures = losses_of(result);
    for (const EpochReport& epoch : result.epochs) figures.push_back(epoch.lr);
    figures.insert(figures.end(),
                   {static_cast<double>(result.best_epoch), result.test.value_or(-1)});
    return {figures, trainer.predict()};
  }

  // Leaves the checkpoint of `epoch`.
  void train_until(int64_t epoch, TrainOptions options, const std::string& name = "sage") const {
    options.on_epoch = [=](const EpochReport& report) {
      if (report.epoch > epoch) throw Error("cut off");
    };
    EXPECT_THAT([&] { train(options, name); }, Refuses<Error>("cut off"));
    EXPECT_EQ(read_trained_graph(file()).epochs, epoch);
  }

  static void expect_same(const Ending& actual, const Ending& expected) {
    EXPECT_EQ(actual.figures, expected.figures);
    EXPECT_TRUE(actual.output.equal(expected.output));
  }

  // Makes each of many calls of one kind fail in turn.
  void expect_recovery(DiskCall::Kind kind, const DiskFault& fault,
                       const std::string& cause) const {
    TrainOptions options = on_disk();
    options.epochs = 3;
    options.eval_every = 2;
    std::atomic<int> calls = 0;
    int failing = -1;
    options.storage.disk.faults = inject_faults([&](const DiskCall& call) {
      return call.kind == kind && calls++ == failing ? fault : DiskFault();
    });
    const Ending unbroken = train(options);
    const int all_calls = calls;
    int failures = 0;
    for (int call = 0; call < all_calls; call += 1 + (all_calls / 12)) {
      SCOPED_TRACE(call);
      fs::remove(file());
      calls = 0;
      failing = call;
      try {
        expect_same(train(options), unbroken);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), ::testing::ContainsRegex(cause));
        ++failures;
      }
      failing = -1;
      expect_same(train(options), unbroken);
      EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1) << "no draft is left";
    }
    EXPECT_GT(failures, 2);
  }

  ScratchFolder folder;
  Dataset data = problem_on(random_graph(0, {.nodes = 200, .edges = 500}), 0);
};
HINDSIGHT_TEST_ON_EVERY_DEVICE(Checkpoints);
// An accelerator remembers a failure for good, so one cannot be reused after it.
using DiskFaults = Checkpoints;
HINDSIGHT_TEST_ON(DiskFaults, "cpu");

TEST_P(Checkpoints, AResumedRunEndsAsAnUnbrokenOne) {
  require_repeatable_bits();
  const std::vector<std::function<void(TrainOptions&)>> variants{
      [](TrainOptions& options) { options.lr_patience = 1, options.lr = 0.3; },
      [](TrainOptions& options) { options.optimizer = Optimizer::kSgd, options.momentum = 0.9; },
      [](TrainOptions& options) { options.eval_every = 2, options.batching = Batching::kRegroup; },
      [](TrainOptions& options) { options.eval_every = 0, options.history.type = RowType::kInt8; }};
  int turn = 0;
  for (const auto& vary : variants) {
    const std::string name = ++turn % 2 == 0 ? "sage" : "gin";
    TrainOptions in_ram = checkpointed();
    TrainOptions out_of_core = on_disk();
    vary(in_ram);
    vary(out_of_core);
    fs::remove(file());
    const Ending unbroken = train(in_ram, name);
    expect_same(train(in_ram, name), unbroken);  // Nothing is left to do.
    fs::remove(file());
    train_until(1, in_ram, name);
    train_until(3, out_of_core, name);
    train_until(4, in_ram, name);
    expect_same(train(out_of_core, name), unbroken);
  }
}

TEST_P(Checkpoints, AnEarlyStopIsRemembered) {
  require_repeatable_bits();
  TrainOptions options = checkpointed();
  options.lr = 0;
  options.early_stop = 2;
  options.checkpoint_every = 100;
  const Ending stopped = train(options);
  EXPECT_EQ(read_trained_graph(file()).epochs, 3);
  expect_same(train(options), stopped);
}

TEST_P(Checkpoints, HoldHistoriesOnlyWhereInferenceCannotRebuildThem) {
  TrainOptions options = checkpointed();
  options.eval_every = 2;
  train_until(2, options);
  const auto fresh = fs::file_size(file());
  train_until(3, options);
  EXPECT_GT(fs::file_size(file()), fresh + (100 * 2 * 40 * sizeof(float)));
  train_until(4, options);
  EXPECT_LE(fs::file_size(file()), fresh + 4096);
}

TEST_P(Checkpoints, RefuseAnotherRunAndStayWhole) {
  train_until(2, checkpointed());
  EXPECT_THAT([&] { train(checkpointed(), "gcn"); }, Refuses("another model"));
  TrainOptions options = checkpointed();
  options.optimizer = Optimizer::kSgd;
  EXPECT_THAT([&] { train(options); }, Refuses("optimiser"));
  options = checkpointed();
  options.batch_size = 3;
  EXPECT_THAT([&] { train(options); }, Refuses("batch size"));
  data.features.values[7] += 1;
  EXPECT_THAT([&] { train(checkpointed()); }, Refuses("other data"));
  EXPECT_EQ(read_trained_graph(file()).epochs, 2);
}

TEST(DatasetCheckpoints, ResumeWithoutAChecksumAndThenNoticeOtherFeatures) {
  const ScratchFolder folder;
  TrainOptions options = small_batches(1);
  options.checkpoint = folder / "checkpoint";
  options.resume = true;
  const auto model = ready_model_with("sage");
  const GraphSource source = as_source(random_problem());
  PreparedRun run =
      prepare_for_training(*model, source, checked_request(model.get(), source, options));
  run.checksums.clear();
  run.trained.checksum.clear();
  RunCheckpoint(run, *gas_method().attach(*model, run))
      .save(TrainingState(*model, nullptr, *run.inputs.task, run.options()), /*evaluated=*/true);

  EXPECT_EQ(Trainer(model, random_problem(), options).fit().epochs.size(), 1);
  Dataset changed = random_problem();
  changed.features.values.front() += 1;
  EXPECT_THAT([&] { Trainer(model, changed, options).fit(); }, Refuses("trained on other data"));
}

TEST_P(Checkpoints, DamageIsRefusedByName) {
  TrainOptions options = checkpointed();
  options.eval_every = 0;
  train_until(1, options);
  const fs::path sound = folder / "sound";
  fs::copy_file(file(), sound);
  const auto size = static_cast<int64_t>(fs::file_size(sound));
  for (int64_t place = 0; place < size; place += size / 7) {
    fs::copy_file(sound, file(), fs::copy_options::overwrite_existing);
    {
      std::fstream bytes(file(), std::ios::in | std::ios::out | std::ios::binary);
      const int byte = bytes.seekg(place).get();
      bytes.seekp(place).put(static_cast<char>(byte ^ 4));
    }
    EXPECT_THAT([&] { train(options); }, Refuses(file().string())) << "flipped at " << place;
    fs::resize_file(file(), place);
    EXPECT_THAT([&] { train(options); }, Refuses(file().string())) << "cut at " << place;
  }
}

TEST_P(DiskFaults, RunsOutliveAFullDisk) {
  expect_recovery(DiskCall::Kind::kWrite, {.error = ENOSPC}, "No space left");
  fs::remove(file());
  expect_recovery(DiskCall::Kind::kSync, {.error = ENOSPC}, "No space left");
}

TEST_P(DiskFaults, RunsOutliveReadErrors) {
  expect_recovery(DiskCall::Kind::kRead, {.error = EIO}, "Input/output error");
}

TEST_P(DiskFaults, RunsOutliveFlippedBits) {
  expect_recovery(DiskCall::Kind::kRead, {.flipped_bit = 77}, "checksum|damaged");
}

TEST_P(DiskFaults, RunsOutliveAFileThatEndsEarly) {
  expect_recovery(DiskCall::Kind::kRead, {.most_bytes = 0}, "truncated|ends");
}

TEST_P(Checkpoints, AFailedTransferEndsTheRunBeforeItsEpochIsSaved) {
  const Ending unbroken = train(on_disk());
  fs::remove(file());
  TrainOptions options = on_disk();
  std::atomic<bool> failing = false;
  options.on_epoch = [&](const EpochReport& report) { failing = report.epoch == 2; };
  options.storage = {.disk = {.faults = inject_faults([&](const DiskCall& call) {
                                const bool history = call.kind == DiskCall::Kind::kRead &&
                                                     call.file == cache_folder();
                                return DiskFault{.error = failing && history ? EIO : 0};
                              })}};
  EXPECT_THAT([&] { train(options); }, Refuses<Error>("Input/output error"));
  EXPECT_EQ(read_trained_graph(file()).epochs, 2);
  options = on_disk();
  if (!options.accelerator) expect_same(train(options), unbroken);
}

TEST_P(Checkpoints, ShortAndInterruptedTransfersChangeNoNumber) {
  require_repeatable_bits();
  const Ending plain = train(on_disk());
  for (const IoMethod method : {IoMethod::kAuto, IoMethod::kPread}) {
    fs::remove(file());
    TrainOptions options = on_disk();
    std::atomic<int> calls = 0;
    options.storage.disk = {
        .method = method,
        .faults = inject_faults([&](const DiskCall& call) -> DiskFault {
          if (call.kind != DiskCall::Kind::kRead && call.kind != DiskCall::Kind::kWrite) return {};
          return ++calls % 3 == 0 ? DiskFault{.error = EINTR} : DiskFault{.most_bytes = 5000};
        })};
    expect_same(train(options), plain);
    EXPECT_GT(calls, 100);
  }
}

}  // namespace
}  // namespace hindsight::test
