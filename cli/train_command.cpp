#include <torch/serialize/output-archive.h>

#include <hindsight/cli/commands.h>
#include <hindsight/cli/provenance.h>
#include <hindsight/cli/recipe_flags.h>
#include <hindsight/cli/recipe_run.h>
#include <hindsight/cli/run_folder.h>
#include <hindsight/cli/train_report.h>
#include <hindsight/io/disk/opened_files.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

std::shared_ptr<TrainJob> add_train_arguments(CLI::App& command, const ModelRegistry& models) {
  auto job = std::make_shared<TrainJob>(TrainJob{.models = models});
  command.add_option("DATA", job->data.name, kDataHelp);
  command
      .add_option("--recipe", job->recipe,
                  "A TOML file of the keys below, or a ready one's name; flags override it")
      ->type_name("FILE");
  command
      .add_option("--out", job->out,
                  "A new folder for the recipe, metrics, checkpoint, best weights and report")
      ->type_name("RUN")
      ->check(not_empty);
  command.add_flag("--resume", job->resume,
                   "Go on with the run in --out, or start it if there is none");
  command.add_flag("--profile", job->profile, "Show where an epoch's time goes");
  job->set_keys = RecipeFlags(command, models);
  return job;
}

SetKeys file_and_keys(const TrainJob& job) {
  return [&job](Recipe& recipe) {
    if (!job.recipe.empty()) read_recipe(find_recipe(job.recipe), recipe, job.models);
    job.set_keys(recipe);
  };
}

// A run's recipe names the tables of that run's graph, which would be mixed with another's.
void require_tables_of_this_data(const TrainJob& job, const Recipe& recipe) {
  if (job.recipe.empty()) return;
  const std::filesystem::path run =
      std::filesystem::absolute(find_recipe(job.recipe)).parent_path();
  const std::string then = recorded_data(run);
  const std::string& now = job.data.name.empty() ? recipe.data.tables.edges : job.data.name;
  std::error_code absent;
  if (then.empty() || then == now || std::filesystem::equivalent(then, now, absent) ||
      std::filesystem::equivalent(run, job.out, absent))
    return;
  Recipe flags;
  job.set_keys(flags);
  for (const auto& [flag, file] :
       {std::pair{"features", &TableOptions::features}, {"labels", &TableOptions::labels}}) {
    if ((recipe.data.tables.*file).empty() || !(flags.data.tables.*file).empty()) continue;
    throw InputError(
        "{} is of a run on {}, and names that graph's {}, {}; pass --{} with those of {}",
        job.recipe, then, flag, recipe.data.tables.*file, flag, now);
  }
}

// The recipe as far as it can be known without claiming the folder, checked.
Recipe asked_recipe(const TrainJob& job, const Ranks& ranks) {
  Recipe recipe;
  if (job.resume && !job.out.empty())
    recipe = recorded_recipe(job.out, job.models, ranks, file_and_keys(job));
  file_and_keys(job)(recipe);
  recipe.train.ranks = ranks;
  validate(recipe, job.models);
  require_data(job.data, recipe);
  require_tables_of_this_data(job, recipe);
  return recipe;
}

void save_weights(torch::nn::Module& model, std::ostream& out) {
  model.to(torch::kCPU);  // So that the file opens on any machine.
  torch::serialize::OutputArchive archive;
  model.save(archive);
  archive.save_to(out);
}

// A layer that cannot be probed must not cost a finished run its results. What is none of these,
// such as Python's interrupt, is the caller's.
std::vector<std::optional<double>> lipschitz_if_possible(Trainer& trainer, Console& console) {
  std::string cause;
  try {
    return trainer.lipschitz_estimates();
  } catch (const std::runtime_error& error) {
    cause = error.what();
  } catch (const std::logic_error& error) {
    cause = error.what();
  } catch (const c10::Error& error) {
    cause = error.what();
  } catch (const std::bad_alloc&) {
    cause = "out of memory";
  }
  console.notice(
      fmt::format("there are no Lipschitz estimates: {}", cause.substr(0, cause.find('\n'))));
  return {};
}

}  // namespace

void run_train(const TrainJob& job, Console& console) {
  asked_recipe(job, console.ranks);  // Before a folder is made for it.
  RunFolder folder(job.out, job.resume, job.models, console.ranks);
  Recipe recipe = folder.recipe(file_and_keys(job));
  recipe.train.ranks = console.ranks;
  recipe.train.profile = job.profile;

  const auto print = [&](const ReportLine& line) {
    folder.add_metrics(line.json);
    console.result(line.json, line.text);
  };
  const std::string data_name = job.data.name.empty() ? recipe.data.tables.edges : job.data.name;
  const IoMethod asked_io = recipe.train.storage.disk.method;
  const Recipe* chosen = nullptr;
  bool recipe_saved = false;
  std::string labels;
  const auto save_provenance = [&] {
    folder.save_provenance(provenance_of(*chosen, data_name, labels), chosen->train.storage.disk);
  };
  std::set<std::filesystem::path> inputs;
  const auto save_recipe = [&] {
    folder.save_recipe(*chosen, asked_io);
    folder.save_inputs(inputs);
  };
  recipe.train.on_epoch = [&](const EpochReport& report) {
    if (!std::exchange(recipe_saved, true)) save_recipe();
    print(epoch_line(report, chosen->train));
  };
  recipe.train.after_epoch = [&](const EpochReport&) { console.epoch_saved(); };
  GraphSource source = [&] {
    const OpenedFiles opened;
    GraphSource found = open_data(job.data, recipe, console);
    inputs = opened.paths();
    return found;
  }();
  if (!job.out.empty()) labels = labels_checksum(source);
  RecipeRun run = prepare_run(recipe, std::move(source), job.models);
  chosen = &run.recipe;
  const std::string trained_on = run.trainer.describe();
  console.notice(start_notice(run.recipe, trained_on, run.trainer.partition(),
                              console.ranks.together().sum_of(run.model->history_bytes())));
  // A checkpoint may yet refuse this data, and its run must then stay as it was.
  recipe_saved = !std::filesystem::exists(chosen->train.checkpoint);
  if (recipe_saved) {
    save_provenance();  // First, since it is what makes the folder a run.
    save_recipe();
  }

  const TrainResult result = run.trainer.fit();
  const auto lipschitz = lipschitz_if_possible(run.trainer, console);
  folder.write("weights.pt", [&](std::ostream& out) { save_weights(*run.model, out); });
  save_provenance();
  print(summary_line(result, chosen->train, run.trainer.partition(), lipschitz));
  folder.save_report(run.recipe, data_name);
}

void run_plan(const TrainJob& job, Forecast kind, Console& console) {
  Recipe recipe = asked_recipe(job, console.ranks);
  if (!job.out.empty()) recipe.train.checkpoint = checkpoint_file(job.out);
  recipe.train.resume = job.resume;
  const GraphSource source = open_data(job.data, recipe, console);
  const RunPlan plan = plan_run(recipe, source, kind, job.models);
  const ReportLine line = plan_line(plan);
  console.result(line.json, line.text);
  if (!plan.refusal.empty()) throw InputError("{}", plan.refusal);
}

void add_train_command(CLI::App& app, Console& console, const ModelRegistry& models) {
  CLI::App* command = add_shared_command(app, console, "train", "Train a model");
  command->callback(
      [job = add_train_arguments(*command, models), &console] { run_train(*job, console); });
}

void add_plan_command(CLI::App& app, Console& console, const ModelRegistry& models) {
  CLI::App* command = add_shared_command(
      app, console, "plan", "Show what train would need on the device, in RAM and on disk");
  const CLI::Option* estimate = command->add_flag(
      "--estimate",
      "Assume that a quarter of the edges are cut, instead of cutting the graph to see");
  const auto job = add_train_arguments(*command, models);
  command->get_option("--out")->description("The run's folder, to count its checkpoint");
  command->get_option("--profile")->group("");  // Hidden, but any line of train's is accepted.
  command->callback([job, estimate, &console] {
    run_plan(*job, estimate->as<bool>() ? Forecast::kEstimated : Forecast::kMeasured, console);
  });
}

}  // namespace hindsight
