#pragma once

// Only a module that is loaded on demand links MPI. Its libraries may patch a process's memory
// calls as they load, which takes UCX 0.4 s, and a run on one rank has no use for them.

#include <hindsight/runtime/collectives.h>

/// Starts MPI, unless the program has. Call it once; the world ends with the process.
extern "C" [[gnu::visibility("default")]] hindsight::Collectives* hindsight_start_mpi();

/// As await_turn_to_report, in the `world` that was started.
extern "C" [[gnu::visibility("default")]] void hindsight_await_turn_to_report(
    hindsight::Collectives* world);
