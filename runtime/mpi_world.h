#pragma once

// What an MPI back end provides: mpi/ or no_mpi.cpp, chosen at link time.

#include <memory>

#include <hindsight/runtime/collectives.h>

namespace hindsight {

/// Whether this build has MPI, and its module is at hand. Loads nothing.
bool has_mpi();

/// Starts MPI, unless the program has. Null if this build has none.
std::shared_ptr<Collectives> mpi_world();

}  // namespace hindsight
