#include <fmt/format.h>
#include <torch/utils.h>

#include <hindsight/models/make_model.h>
#include <hindsight/models/predict_recipe.h>
#include <hindsight/models/train_recipe.h>

namespace hindsight {
namespace {

void open_device(Recipe& recipe) {
  recipe.train.accelerator =
      open_accelerator(recipe.device, recipe.train.history.transfers, recipe.train.reporter);
  recipe.device = device_name(recipe.train.accelerator.get());
}

// Fills in the recipe's model settings and device.
std::shared_ptr<ScalableGNN> start_run(Recipe& recipe, int64_t features, const Labels& labels,
                                       bool weighted) {
  recipe.model = resolved(recipe.model);
  open_device(recipe);
  torch::manual_seed(recipe.train.seed);
  auto model = make_model(recipe.model, features, labels.num_classes);

  const Reporter& reporter = recipe.train.reporter;
  if (weighted && !model->edge_rules().normalize) {
    reporter.notice(fmt::format("{} ignores the edge weights; gcn uses them", recipe.model.name));
  }
  if (recipe.model.lipschitz.value_or(0) > 0 && model->num_layers() < 3) {
    reporter.notice(
        "lipschitz has no effect below three layers, since it spares the first and the last");
  }
  return model;
}

std::shared_ptr<ScalableGNN> start_run(Recipe& recipe, const Dataset& data) {
  check_trainable(data);
  return start_run(recipe, data.features.width, data.labels, data.graph.weighted());
}

std::shared_ptr<ScalableGNN> start_run(Recipe& recipe, const GraphSource& source) {
  check_trainable(source);
  return start_run(recipe, source.feature_width, source.labels, source.weighted);
}

template <typename Data>
RecipeRun run_on(Recipe recipe, Data data) {
  auto model = start_run(recipe, data);
  Trainer trainer(model, std::move(data), recipe.train);
  recipe.train = trainer.options();
  return {std::move(recipe), std::move(model), std::move(trainer)};
}

}  // namespace

void validate(const Recipe& recipe) {
  resolved(recipe.model);
  validate(recipe.train);
  open_accelerator(recipe.device);
}

RecipeRun prepare_run(Recipe recipe, Dataset data) {
  return run_on(std::move(recipe), std::move(data));
}

RecipeRun prepare_run(Recipe recipe, GraphSource source) {
  return run_on(std::move(recipe), std::move(source));
}

RunPlan plan_run(Recipe recipe, const GraphSource& source, Forecast kind) {
  const auto model = start_run(recipe, source);
  return plan_run(*model, source, recipe.train, kind);
}

Predictions predict(Recipe recipe, const TrainedGraph& trained, GraphSource source,
                    const PredictOptions& options) {
  open_device(recipe);
  if (!recipe.train.accelerator) recipe.train.precision = Precision::kFp32;
  const auto model = make_model(recipe.model, trained.feature_width, trained.classes);
  return predict(*model, std::move(source), std::move(recipe.train), options);
}

}  // namespace hindsight
