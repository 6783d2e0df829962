#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <hindsight/bench/graph_set.h>
#include <hindsight/bench/training.h>
#include <hindsight/cli/train_report.h>
#include <hindsight/core/error.h>
#include <hindsight/models/ready_models.h>

namespace hindsight::bench {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double deviation_of(const std::vector<double>& values) {
  if (values.size() < 2) return 0;
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

// Figures gathered over seeds.
struct Tally {
  std::vector<double> accuracy;
  std::vector<double> mean_recall;
  std::vector<double> history_error;  // Of every history at every epoch.
  std::vector<double> epoch_seconds;
  PartitionStats partition;

  void add(const Outcome& outcome) {
    const std::optional<Scores>& test = outcome.result.best().scores.test;
    if (!test) throw InputError("the recipe never evaluates; set eval-every to 1 or more");
    accuracy.push_back(test->at("accuracy"));
    mean_recall.push_back(test->at("mean_recall"));
    epoch_seconds.push_back(outcome.result.epoch_seconds);
    for (const EpochReport& epoch : outcome.result.epochs) {
      std::ranges::copy(epoch.history_error, std::back_inserter(history_error));
    }
    partition = outcome.partition;
  }
};

void add_score(ReportLine& line, const std::string& key, std::string_view label,
               const std::vector<double>& values) {
  line.json[key] = mean_of(values);
  line.text += fmt::format("  {} {:5.2f}%", label, 100 * mean_of(values));
  if (values.size() < 2) return;
  line.json[key + "_deviation"] = deviation_of(values);
  line.text += fmt::format(" ± {:.2f}", 100 * deviation_of(values));
}

ReportLine tally_line(const std::string& name, const TrainOptions& options, const Tally& tally) {
  ReportLine line{
      .json = {{"name", name},
               {"seeds", tally.accuracy.size()},
               {"parts", tally.partition.parts},
               {"batch_size", std::min<int64_t>(options.batch_size, tally.partition.parts)}},
      .text = fmt::format("{:<14}", name)};
  add_score(line, "accuracy", "accuracy", tally.accuracy);
  add_score(line, "mean_recall", "mean recall", tally.mean_recall);
  line.json["edge_cut"] = tally.partition.edge_cut;
  line.text += fmt::format("  cut {:5.1f}%", 100 * tally.partition.edge_cut);
  if (options.history_error) {
    const double error = tally.history_error.empty() ? 0 : mean_of(tally.history_error);
    line.json["history_error"] = error;
    line.text += fmt::format("  history error {:.4f}", error);
  }
  line.json["epoch_seconds"] = mean_of(tally.epoch_seconds);
  line.text += fmt::format("  {:.3f} s an epoch", mean_of(tally.epoch_seconds));
  return line;
}

}  // namespace

void add_graph_set_flags(CLI::App& app, Console& console, const std::string& recipe,
                         GraphSetFlags& flags) {
  flags.recipe = HINDSIGHT_RECIPE_DIR "/" + recipe;
  app.add_option("--graphs", flags.graphs, "Training graphs; parts and batch size scale with them");
  app.add_option("--epochs", flags.epochs, "Epochs of each run");
  app.add_option("--seeds", flags.seeds, "Runs to average")->capture_default_str();
  app.add_option("--threads", flags.threads, "Computing threads; by default one per core");
  app.add_option("--device", flags.device, "auto, cpu, cuda or cuda:N; by default the recipe's");
  app.add_option("--recipe", flags.recipe, "A recipe for 10,000 graphs; by default " + recipe);
  app.add_flag("--json", console.json, "Print results as JSON lines");
}

Recipe scaled_recipe(const GraphSetFlags& flags, int64_t graphs) {
  require_range<int64_t>("graphs", graphs, 1, 1'000'000);
  require_range<int64_t>("seeds", flags.seeds, 1, 1000);
  Recipe recipe;
  read_recipe(flags.recipe, recipe, ready_models());
  TrainOptions& options = recipe.train;
  options.epochs = flags.epochs.value_or(options.epochs);
  if (!flags.device.empty()) recipe.device = flags.device;
  if (flags.threads != 0) options.threads = flags.threads;
  validate(options);

  const double scale = static_cast<double>(graphs) / static_cast<double>(GraphSetOptions{}.graphs);
  for (int64_t* count : {&options.parts, &options.batch_size}) {
    if (*count == 0) continue;  // Left for the trainer to choose.
    *count = std::max<int64_t>(1, std::llround(scale * static_cast<double>(*count)));
  }
  return recipe;
}

void run_seeds(const std::string& name, Recipe recipe, const Dataset& data, int64_t seeds,
               Epochs epochs, Console& console) {
  TrainOptions& options = recipe.train;
  if (options.metric == Metric::kAuto) options.metric = Metric::kAccuracy;
  if (epochs == Epochs::kPrint) options.reporter = console.reporter();
  options.on_epoch = [&](const EpochReport& report) {
    if (epochs == Epochs::kHide) {
      console.progress(fmt::format("{}, seed {}", name, options.seed), report.epoch,
                       options.epochs);
      return;
    }
    ReportLine line = epoch_line(report, options);
    line.json["seed"] = options.seed;
    console.result(line.json, fmt::format("seed {}  {}", options.seed, line.text));
  };
  Tally tally;
  for (int64_t seed = 0; seed < seeds; ++seed) {
    options.seed = seed;
    tally.add(train(recipe, data));
  }
  const ReportLine line = tally_line(name, options, tally);
  console.result(line.json, line.text);
}

}  // namespace hindsight::bench
