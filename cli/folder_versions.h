#pragma once

#include <filesystem>

#include <hindsight/engine/recipe/model_registry.h>
#include <hindsight/sweep/sweep.h>

// These come before all other work on a folder, which would misread or change one of a later
// version. They throw InputError.

namespace hindsight {

/// Of the recipe, whose version is the folder's, and the checkpoint. Missing or damaged files are
/// left to their readers.
void require_known_run(const std::filesystem::path& run, const ModelRegistry& models);

/// Of the folder and of each run in it.
void require_known_sweep(const SweepFolder& folder, const ModelRegistry& models);

/// Makes it a sweep's, unless it is one. Refuses a folder that holds anything else.
void claim_sweep_folder(const SweepFolder& folder);

/// Whether release 0.1 began the sweep in `folder`.
bool is_first_release_sweep(const SweepFolder& folder);

}  // namespace hindsight
