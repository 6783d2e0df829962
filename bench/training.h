#pragma once

#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/train_result.h>
#include <hindsight/partition/partition.h>

// Training as the benchmark programs see it. Only this header's source needs LibTorch.

namespace hindsight::bench {

struct Outcome {
  TrainResult result;
  PartitionStats partition;
};

Outcome train(const Recipe& recipe, Dataset data);

}  // namespace hindsight::bench
