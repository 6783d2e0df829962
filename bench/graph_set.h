#pragma once

// What CLUSTER and PATTERN share: a recipe for 10,000 graphs, run at any size over several seeds.

#include <cstdint>
#include <optional>
#include <string>

#include <CLI/CLI.hpp>

#include <hindsight/cli/console.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/io/generators.h>

namespace hindsight::bench {

struct GraphSetFlags {
  std::string recipe;
  std::string device;
  std::optional<int64_t> graphs;
  std::optional<int64_t> epochs;
  int64_t seeds = 1;
  int64_t threads = 0;
};

/// Adds the flags, and --json. `recipe` names a file in the source tree's recipes/.
void add_graph_set_flags(CLI::App& app, Console& console, const std::string& recipe,
                         GraphSetFlags& flags);

/// The recipe with the flags applied. Its parts and batch size are scaled to `graphs`, so that an
/// epoch has about as many steps at every size. Throws InputError.
Recipe scaled_recipe(const GraphSetFlags& flags, int64_t graphs);

enum class Epochs : uint8_t { kPrint, kHide };

/// Trains once per seed, from 0, and prints one result: test scores at the best validation epoch,
/// as mean and standard deviation over the seeds.
void run_seeds(const std::string& name, Recipe recipe, const Dataset& data, int64_t seeds,
               Epochs epochs, Console& console);

}  // namespace hindsight::bench
