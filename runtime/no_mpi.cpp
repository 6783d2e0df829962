#include <hindsight/runtime/mpi_world.h>

namespace hindsight {

bool has_mpi() { return false; }

std::shared_ptr<Collectives> mpi_world() { return nullptr; }

void await_turn_to_report() {}

}  // namespace hindsight
