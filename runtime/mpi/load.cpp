#include <hindsight/runtime/modules.h>
#include <hindsight/runtime/mpi/module.h>
#include <hindsight/runtime/mpi_world.h>

namespace hindsight {
namespace {

// MPI's own plug-ins look for its symbols.
constexpr Module kMpi{.name = "mpi", .wanting = "several ranks need", .shares_symbols = true};

}  // namespace

bool has_mpi() { return kMpi.is_installed(); }

// MPI can start only once in a process, so its world lasts until the exit.
std::shared_ptr<Collectives> mpi_world() {
  static Collectives* const world =
      reinterpret_cast<decltype(&hindsight_start_mpi)>(kMpi.symbol("hindsight_start_mpi"))();
  return {std::shared_ptr<void>(), world};
}

void await_turn_to_report() {
  reinterpret_cast<decltype(&hindsight_await_turn_to_report)>(
      kMpi.symbol("hindsight_await_turn_to_report"))(mpi_world().get());
}

}  // namespace hindsight
