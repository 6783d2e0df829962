#pragma once

// What the commands do once their flags are read. The Python package calls the same.

#include <functional>
#include <set>
#include <string>

#include <hindsight/cli/console.h>
#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/predictor.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/run_plan.h>
#include <hindsight/io/loading/formats.h>
#include <hindsight/models/ready_models.h>

namespace hindsight {

/// A path or a dataset's name; or with `read`, what messages call the graph that it gives.
struct DataInput {
  std::string name;
  SourceReader read;
};

/// Sets the keys that the user gave.
using SetKeys = std::function<void(Recipe&)>;

/// Throws InputError unless `data` or the recipe's `edges` names a graph.
void require_data(const DataInput& data, const Recipe& recipe);

/// Opens `data` as `recipe` says. The recipe then reports to the console, and records how a stored
/// dataset was imported.
GraphSource open_data(const DataInput& data, Recipe& recipe, Console& console);

/// What `train` and `plan` both take.
struct TrainJob {
  DataInput data;
  std::string recipe;  ///< A file or a ready recipe's name; empty for none.
  std::string out;     ///< The run's folder; empty for none.
  bool resume = false;
  bool profile = false;
  SetKeys set_keys;
  ModelRegistry models = ready_models();
};

void run_train(const TrainJob& job, Console& console);
void run_plan(const TrainJob& job, Forecast kind, Console& console);

std::set<std::string> import_keys();
void run_import(const DataInput& data, const std::string& folder, const SetKeys& set_keys,
                Console& console);

/// The arguments for `predict` with a run's model.
struct PredictionInputs {
  Recipe recipe;
  TrainedGraph trained;
  GraphSource source;
  LoadOptions training_data;  ///< As the run recorded it, with the names of its files.
};

std::set<std::string> prediction_keys();
PredictionInputs open_for_prediction(const std::string& run, const DataInput& data,
                                     const SetKeys& set_keys, const ModelRegistry& models,
                                     Console& console);

/// Builds the model of a run's `recipe`, and predicts with its checkpoint.
Predictions predict(Recipe recipe, const TrainedGraph& trained, GraphSource source,
                    const PredictOptions& options, const ModelRegistry& models = ready_models());

}  // namespace hindsight
