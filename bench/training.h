#pragma once

// Training as the benchmark programs see it. Only this header's source needs LibTorch.

#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/partition/partition.h>

namespace hindsight::bench {

struct Outcome {
  TrainResult result;
  PartitionStats partition;
};

Outcome train(const Recipe& recipe, Dataset data);

}  // namespace hindsight::bench
