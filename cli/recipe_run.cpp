#include <algorithm>

#include <fmt/format.h>
#include <torch/utils.h>

#include <hindsight/cli/jobs.h>
#include <hindsight/cli/recipe_run.h>
#include <hindsight/engine/prepare/preparation.h>
#include <hindsight/engine/probes/absent_weights.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/runtime/accelerator.h>

namespace hindsight {
namespace {

void open_device(Recipe& recipe) {
  TrainOptions& train = recipe.train;
  const std::string name = device_of_rank(recipe.device, train.ranks, train.reporter);
  train.accelerator = open_accelerator(name, train.history.transfers, train.reporter);
  // A recipe that named one rank's GPU would put all on it.
  recipe.device = name != recipe.device ? "cuda" : device_name(train.accelerator.get());
}

DataShape shape_of(const Schema& graph) {
  return {graph.input_width(), make_task(graph.labels)->outputs(), graph.attribute_width};
}

void notice_what_is_unused(const ModelSettings& settings, const ScalableGNN& model,
                           const DataShape& shape, bool weighted, const Reporter& reporter) {
  if (shape.edge_attributes > 0 && !model.edge_rules().attributes) {
    reporter.notice(fmt::format("{} ignores the edge attributes", settings.name));
  }
  // Of a user's model, nothing more is known.
  if (std::ranges::count(ready_models().names(), settings.name) == 0) return;
  if (weighted && !model.edge_rules().normalize) {
    reporter.notice(
        fmt::format("{} ignores the edge weights; gcn, gcn2 and appnp use them", settings.name));
  }
  const auto differs = [&](const std::string& option, std::string_view from) {
    const auto found = settings.options.find(option);
    return found != settings.options.end() && found->second != from;
  };
  const bool ends_in_linear =
      differs("output-linear", "false") || differs("jumping-knowledge", "false");
  const std::vector<int64_t>& widths = model.history_widths();
  const bool widths_agree = widths.size() > 1 || std::ranges::count(widths, shape.features) > 0;
  if (differs("residual", "false") && settings.name != "gcn2" && !ends_in_linear &&
      !differs("input-linear", "false") && !widths_agree) {
    reporter.notice(
        "residual has no effect, since no layer keeps its width; use three layers, or "
        "input-linear");
  }
  if (differs("output-heads", "1") && ends_in_linear) {
    reporter.notice("output-heads has no effect, since a linear map gives the scores");
  }
  if (differs("lipschitz", "0") && model.num_layers() < 3) {
    reporter.notice(
        "lipschitz has no effect below three layers, since it spares the first and the last");
  }
}

// Fills in the recipe's model settings and device.
std::shared_ptr<ScalableGNN> start_run(Recipe& recipe, const GraphSource& source,
                                       const ModelRegistry& models) {
  validate(recipe.train);
  make_task(source.labels)->require_trainable(source);
  recipe.model = models.resolved(recipe.model);
  open_device(recipe);
  const DataShape shape = shape_of(schema_of(source, recipe.train));
  const auto make = [&] {
    torch::manual_seed(recipe.train.seed);
    return models.make(recipe.model, shape);
  };
  auto model = make_within_budget(make, recipe.train, source_bytes(source), /*trains=*/true);
  notice_what_is_unused(recipe.model, *model, shape, source.weighted, recipe.train.reporter);
  return model;
}

}  // namespace

void validate(const Recipe& recipe, const ModelRegistry& models) {
  models.resolved(recipe.model);
  validate(recipe.train);
  open_accelerator(device_of_rank(recipe.device, recipe.train.ranks));
}

RecipeRun prepare_run(Recipe recipe, GraphSource source, const ModelRegistry& models) {
  auto model = start_run(recipe, source, models);
  Trainer trainer(model, std::move(source), recipe.train);
  recipe.train = trainer.options();
  return {std::move(recipe), std::move(model), std::move(trainer)};
}

RunPlan plan_run(Recipe recipe, const GraphSource& source, Forecast kind,
                 const ModelRegistry& models) {
  const auto model = start_run(recipe, source, models);
  return plan_run(*model, source, recipe.train, kind);
}

Predictions predict(Recipe recipe, const TrainedGraph& trained, GraphSource source,
                    const PredictOptions& options, const ModelRegistry& models) {
  open_device(recipe);
  const DataShape shape = shape_of(trained.schema);
  const auto model = make_within_budget([&] { return models.make(recipe.model, shape); },
                                        recipe.train, source_bytes(source), /*trains=*/false);
  return predict(*model, std::move(source), std::move(recipe.train), options);
}

}  // namespace hindsight
