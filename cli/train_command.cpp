#include <torch/serialize/output-archive.h>

#include <hindsight/cli/commands.h>
#include <hindsight/cli/plan_report.h>
#include <hindsight/cli/provenance.h>
#include <hindsight/cli/recipe_flags.h>
#include <hindsight/cli/run_folder.h>
#include <hindsight/cli/train_report.h>
#include <hindsight/models/train_recipe.h>

namespace hindsight {
namespace {

// What `train` and `plan` both take.
struct TrainArguments {
  TrainArguments(CLI::App& command, ModelRegistry registry) : models(std::move(registry)) {
    command.add_option("DATA", data, kDataHelp)->required();
    command.add_option("--recipe", recipe, "A TOML file of the keys below; flags override it")
        ->type_name("FILE");
    command
        .add_option("--out", out,
                    "A new folder for the recipe, metrics, checkpoint, best weights and report")
        ->type_name("RUN")
        ->check(not_empty);
    command.add_flag("--resume", resume,
                     "Go on with the run in --out, or start it if there is none");
    command.add_flag("--profile", profile, "Show where an epoch's time goes");
    flags = RecipeFlags(command, models);
  }

  void apply(Recipe& to) const {
    if (!recipe.empty()) read_recipe(recipe, to, models);
    flags.apply(to);
  }

  // The recipe as far as it can be known without claiming the folder, checked.
  Recipe asked(const Ranks& ranks) const {
    Recipe result;
    if (resume && !out.empty())
      result = recorded_recipe(out, models, ranks, [&](Recipe& to) { apply(to); });
    apply(result);
    result.train.ranks = ranks;
    validate(result, models);
    return result;
  }

  ModelRegistry models;
  std::string data;
  std::string recipe;
  std::string out;
  bool resume = false;
  bool profile = false;
  RecipeFlags flags;
};

void save_weights(torch::nn::Module& model, std::ostream& out) {
  model.to(torch::kCPU);  // So that the file opens on any machine.
  torch::serialize::OutputArchive archive;
  model.save(archive);
  archive.save_to(out);
}

// A layer that cannot be probed must not cost a finished run its results.
std::vector<std::optional<double>> lipschitz_if_possible(Trainer& trainer, Console& console) try {
  return trainer.lipschitz_estimates();
} catch (const std::exception& error) {
  const std::string_view cause = error.what();
  console.notice(
      fmt::format("there are no Lipschitz estimates: {}", cause.substr(0, cause.find('\n'))));
  return {};
}

void run_train(const TrainArguments& arguments, Console& console) {
  arguments.asked(console.ranks);  // Before a folder is made for it.
  RunFolder folder(arguments.out, arguments.resume, arguments.models, console.ranks);
  Recipe recipe = folder.recipe([&](Recipe& to) { arguments.apply(to); });
  recipe.train.ranks = console.ranks;

  const auto print = [&](const ReportLine& line) {
    folder.add_metrics(line.json);
    console.result(line.json, line.text);
  };
  const IoMethod asked_io = recipe.train.storage.disk.method;
  const Recipe* chosen = nullptr;
  bool recipe_saved = false;
  const auto save_provenance = [&] {
    folder.save_provenance(provenance_of(*chosen, arguments.data), chosen->train.storage.disk);
  };
  recipe.train.on_epoch = [&](const EpochReport& report) {
    if (!std::exchange(recipe_saved, true)) folder.save_recipe(*chosen, asked_io);
    print(epoch_line(report, chosen->train));
  };
  GraphSource source = open_data(arguments.data, recipe, console);
  RecipeRun run = prepare_run(recipe, std::move(source), arguments.models);
  chosen = &run.recipe;
  console.notice(start_notice(run.recipe, run.trainer.partition(),
                              console.ranks.sum_of(run.model->history_bytes())));
  // A checkpoint may yet refuse this data, and its run must then stay as it was.
  recipe_saved = !std::filesystem::exists(chosen->train.checkpoint);
  if (recipe_saved) {
    folder.save_recipe(run.recipe, asked_io);
    save_provenance();
  }

  const TrainResult result = run.trainer.fit();
  const auto lipschitz = lipschitz_if_possible(run.trainer, console);
  folder.write("weights.pt", [&](std::ostream& out) { save_weights(*run.model, out); });
  save_provenance();
  print(summary_line(result, chosen->train, run.trainer.partition(), lipschitz, arguments.profile));
  folder.save_report(run.recipe, arguments.data);
}

void run_plan(const TrainArguments& arguments, Forecast kind, Console& console) {
  Recipe recipe = arguments.asked(console.ranks);
  if (!arguments.out.empty()) recipe.train.checkpoint = checkpoint_file(arguments.out);
  const GraphSource source = open_data(arguments.data, recipe, console);
  const RunPlan plan = plan_run(recipe, source, kind, arguments.models);
  const ReportLine line = plan_line(plan);
  console.result(line.json, line.text);
  if (!plan.refusal.empty()) throw InputError("{}", plan.refusal);
}

}  // namespace

void add_train_command(CLI::App& app, Console& console, const ModelRegistry& models) {
  CLI::App* command = add_shared_command(app, console, "train", "Train a model");
  command->callback([arguments = std::make_shared<TrainArguments>(*command, models), &console] {
    run_train(*arguments, console);
  });
}

void add_plan_command(CLI::App& app, Console& console, const ModelRegistry& models) {
  CLI::App* command = add_shared_command(
      app, console, "plan", "Show what train would need on the device, in RAM and on disk");
  const CLI::Option* quick = command->add_flag(
      "--quick", "Assume that a quarter of the edges are cut, instead of cutting the graph to see");
  command->callback(
      [arguments = std::make_shared<TrainArguments>(*command, models), quick, &console] {
        run_plan(*arguments, quick->as<bool>() ? Forecast::kQuick : Forecast::kMeasured, console);
      });
}

}  // namespace hindsight
