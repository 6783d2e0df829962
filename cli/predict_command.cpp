#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include <hindsight/cli/commands.h>
#include <hindsight/cli/prediction_files.h>
#include <hindsight/cli/protected_files.h>
#include <hindsight/cli/recipe_flags.h>
#include <hindsight/cli/run_folder.h>
#include <hindsight/core/cpu_limits.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/disk/opened_files.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/table/id_list.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

const std::map<std::string, CsvStyle>& csv_styles() {
  static const std::map<std::string, CsvStyle> styles{{"guarded", CsvStyle::kGuarded},
                                                      {"exact", CsvStyle::kExact},
                                                      {"spreadsheet", CsvStyle::kSpreadsheet}};
  return styles;
}

struct PredictArguments {
  std::string run;
  std::string data;
  std::string out;
  std::string embeddings;
  std::string nodes;
  std::string csv = "guarded";
};

// Drops from a run's recipe the choices that were made for its machine and for training's needs.
void adapt_to_prediction(Recipe& recipe, const Ranks& ranks) {
  TrainOptions& train = recipe.train;
  train.history = {.type = train.history.type};
  train.embedding.place = Place::kAuto;
  const std::filesystem::path scratch = train.storage.disk.scratch;
  train.storage = {.memory = train.storage.memory, .feature_type = train.storage.feature_type};
  if (std::filesystem::is_directory(scratch)) train.storage.disk.scratch = scratch;
  train.threads =
      std::min<int64_t>(train.threads, usual_threads(ranks.cores(), ranks.local_size()));
  train.ranks = ranks;
  if (recipe.device != "cpu") recipe.device = "auto";
  // Its columns are read as in training, but its files are for the caller to name.
  TableOptions& tables = recipe.data.tables;
  tables.edges = tables.features = tables.labels = "";
  recipe.data.read_labels = false;
}

void require_read_as_in_training(const GraphSource& source, const LoadOptions& run) {
  const auto refuse = [&](std::string_view flag) {
    throw InputError("{} was imported with --{}, but the run was trained without; import it again",
                     source.name, flag);
  };
  if (source.directed && !run.directed) refuse("directed");
  if (source.normalized && !run.normalize_features) refuse("normalize-features");
}

void require_feature_columns(const GraphSource& source, const TrainedGraph& trained) {
  const auto names = trained.schema.column_names.find("feature-columns");
  if (source.feature_width == trained.schema.feature_width ||
      names == trained.schema.column_names.end())
    return;
  const auto shown = std::span(names->second).first(std::min<size_t>(names->second.size(), 8));
  throw InputError(
      "{} has {} features, but the model was trained on {}; its table of features needs the "
      "columns '{}'{}",
      source.name, source.feature_width, trained.schema.feature_width, fmt::join(shown, "', '"),
      shown.size() < names->second.size() ? " and so on" : "");
}

ProtectedFiles inputs_of(const PredictArguments& arguments, const OpenedFiles& opened,
                         const LoadOptions& given, const LoadOptions& training_data) {
  ProtectedFiles inputs(arguments.run);
  for (const std::filesystem::path& file : opened.paths()) inputs.add(file);
  inputs.add(arguments.data);
  inputs.add(recorded_data(arguments.run));
  for (const LoadOptions& data : {given, training_data}) {
    for (const std::string& named : {data.tables.edges, data.tables.features, data.tables.labels})
      inputs.add_table(named);
    inputs.add(data.val_data);
    inputs.add(data.test_data);
  }
  return inputs;
}

// With its links followed, as they are when it is written.
std::filesystem::path place_of_output(const std::string& name) {
  std::error_code left_to_the_writer;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(name), left_to_the_writer);
}

void run_predict(const PredictArguments& arguments, const RecipeFlags& flags,
                 const ModelRegistry& models, Console& console) {
  const OutputFormat format = format_of(arguments.out);
  PredictOptions options{.embeddings = !arguments.embeddings.empty()};
  const OutputFormat embedding_format =
      options.embeddings ? format_of(arguments.embeddings) : format;
  if (options.embeddings &&
      place_of_output(arguments.out) == place_of_output(arguments.embeddings)) {
    throw InputError("--out and --embeddings name the same file");
  }
  const OpenedFiles opened;
  PredictionInputs inputs =
      open_for_prediction(arguments.run, {arguments.data}, flags, models, console);
  const Recipe& recipe = inputs.recipe;
  const std::shared_ptr<const Task> task = make_task(inputs.trained.schema.labels);
  const std::shared_ptr<const NodeNames> names = inputs.source.node_names;
  if (!arguments.nodes.empty()) {
    const std::string& encoding = recipe.data.tables.encoding;
    options.nodes = names ? read_id_list(arguments.nodes, *names, encoding)
                          : read_id_list(arguments.nodes, inputs.source.num_nodes, encoding);
  }
  const ProtectedFiles files = inputs_of(arguments, opened, recipe.data, inputs.training_data);
  files.require_replaceable(arguments.out);
  files.require_replaceable(arguments.embeddings);
  files.require_outside_the_data(arguments.out);
  if (options.embeddings) files.require_outside_the_data(arguments.embeddings);

  // Both files are opened before the work, so that a bad name costs nothing.
  const PredictionWriter writer{options.nodes, names.get(), recipe.train.reporter,
                                csv_styles().at(arguments.csv)};
  int64_t rows = 0;
  const auto write_both = [&](std::ostream& out, std::ostream* embeddings) {
    const Predictions found =
        predict(recipe, inputs.trained, std::move(inputs.source), options, models);
    writer.scores(found.scores, *task, format, out);
    if (found.embeddings) writer.embeddings(*found.embeddings, embedding_format, *embeddings);
    rows = found.scores.rows();
  };
  const auto write_with_embeddings = [&](std::ostream& out) {
    if (!options.embeddings) {
      write_both(out, nullptr);
      return;
    }
    write_file_atomically(arguments.embeddings,
                          [&](std::ostream& second) { write_both(out, &second); });
  };
  if (console.ranks.first()) {
    write_file_atomically(arguments.out, write_with_embeddings);
    mark_as_result(arguments.out);
    if (options.embeddings) mark_as_result(arguments.embeddings);
  } else {
    predict(recipe, inputs.trained, std::move(inputs.source), options, models);
  }
  console.members({{"out", arguments.out},
                   {"nodes", rows},
                   {"classes", task->outputs()},
                   {"elapsed_seconds", process_seconds()},
                   {"peak_rss_mb", console.ranks.together().max_of(peak_resident_bytes()) >> 20}});
}

}  // namespace

std::set<std::string> prediction_keys() {
  std::set<std::string> keys = with_source_keys(
      {"device", "precision", "threads", "memory", "history", "embedding-store", "feature-store",
       "edge-store", "cache-size", "remote-cache-size", "cache-partition", "io", "scratch"});
  keys.erase("feature-width");  // The training graph has fixed it.
  return keys;
}

PredictionInputs open_for_prediction(const std::string& run, const DataInput& data,
                                     const SetKeys& set_keys, const ModelRegistry& models,
                                     Console& console) {
  require_known_run(run, models);
  Recipe recipe{.train = {.checkpoint = checkpoint_file(run)}};
  if (!std::filesystem::exists(recipe.train.checkpoint)) {
    throw InputError("{} has no checkpoint; give the --out folder of a run that finished an epoch",
                     run);
  }
  read_recipe(recipe_file(run), recipe, models);
  LoadOptions training_data = recipe.data;
  adapt_to_prediction(recipe, console.ranks);
  set_keys(recipe);
  TrainedGraph trained = read_trained_graph(recipe.train.checkpoint, recipe.train.storage.disk);
  recipe.data.tables.feature_width = trained.schema.feature_width;
  recipe.data.tables.follows_training = true;
  recipe.data.tables.trained_columns = trained.schema.column_names;
  if (!trained.schema.weighted) recipe.data.tables.trained_columns["weight-column"] = {};
  GraphSource source = open_data(data, recipe, console);
  require_read_as_in_training(source, training_data);
  require_feature_columns(source, trained);
  return {std::move(recipe), std::move(trained), std::move(source), std::move(training_data)};
}

void add_predict_command(CLI::App& app, Console& console, const ModelRegistry& models) {
  CLI::App* command = add_shared_command(app, console, "predict", "Run a trained model on a graph");
  const auto arguments = std::make_shared<PredictArguments>();
  command->add_option("RUN", arguments->run, "The --out folder of train")->required();
  command->add_option("DATA", arguments->data,
                      "The training graph or a new one, which needs no labels; or give --edges");
  command
      ->add_option("--out", arguments->out,
                   "Class scores as .npy, or node,label,confidence as .csv")
      ->type_name("FILE")
      ->required();
  command
      ->add_option("--embeddings", arguments->embeddings,
                   "Each node's input to the last layer, as .npy or .csv")
      ->type_name("FILE");
  command
      ->add_option("--nodes", arguments->nodes,
                   "Only these nodes: a text file with an id on each line")
      ->type_name("FILE")
      ->check(not_empty);
  command->add_option("--csv", arguments->csv, "How ids and labels are written in a .csv file")
      ->check(CLI::IsMember(csv_styles()))
      ->capture_default_str();
  const RecipeFlags flags(*command, prediction_keys());
  command->callback(
      [arguments, flags, models, &console] { run_predict(*arguments, flags, models, console); });
}

}  // namespace hindsight
