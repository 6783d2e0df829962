#pragma once

// What an MPI back end provides: mpi/ or no_mpi.cpp, chosen at link time.

#include <memory>

#include <hindsight/runtime/collectives.h>

namespace hindsight {

/// Whether this build has MPI, and its module is at hand. Loads nothing.
bool has_mpi();

/// Starts MPI, unless the program has. Null if this build has none.
std::shared_ptr<Collectives> mpi_world();

/// Lets one rank of mpi_world() report a failure, however many have failed. A rank calls it before
/// it prints its error and exits, which ends the job. For the first rank it returns at once. For
/// one other it returns if the first has not failed, and so is left waiting. The rest wait for
/// the job to end.
void await_turn_to_report();

}  // namespace hindsight
