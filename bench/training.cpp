#include <hindsight/bench/training.h>
#include <hindsight/cli/recipe_run.h>

namespace hindsight::bench {

Outcome train(const Recipe& recipe, Dataset data) {
  RecipeRun run = prepare_run(recipe, as_source(std::move(data)));
  return {.result = run.trainer.fit(), .partition = run.trainer.partition()};
}

}  // namespace hindsight::bench
