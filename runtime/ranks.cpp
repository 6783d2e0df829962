#include <algorithm>
#include <array>
#include <utility>

#include <sched.h>
#include <unistd.h>

#include <hindsight/core/environment.h>
#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/random.h>
#include <hindsight/runtime/mpi_world.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

// Hashes of the machine, and of that and the cores that the process may run on.
struct Whereabouts {
  uint64_t machine = 0;
  uint64_t cores = 0;
};

Whereabouts whereabouts() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const RandomKey machine = RandomKey().with(std::string_view(name.data()));
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  const std::string_view mask(reinterpret_cast<const char*>(&allowed), sizeof(allowed));
  return {machine.bits(), machine.with(mask).bits()};
}

// The count that Open MPI's launcher, MPICH's or Slurm's has left; empty if it is one.
std::string_view launched_count() {
  if (environment_variable("HINDSIGHT_MPI") == "off") return {};
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const std::string_view count = environment_variable(name);
    if (!count.empty()) return count == "1" ? std::string_view() : count;
  }
  return {};
}

}  // namespace

Ranks::Ranks(std::shared_ptr<Collectives> collectives) {
  if (!collectives || collectives->size() == 1) return;
  group_ = std::make_shared<const RankGroup>(std::move(collectives));
  const Whereabouts here = whereabouts();
  const std::vector<Whereabouts> all = group_->gather(std::vector{here}).values;
  const auto count = [&](int among, uint64_t Whereabouts::* part) {
    return static_cast<int>(std::ranges::count(std::span(all).first(among), here.*part, part));
  };
  local_rank_ = count(rank(), &Whereabouts::machine);
  local_size_ = count(size(), &Whereabouts::machine);
  on_same_cores_ = count(size(), &Whereabouts::cores);
}

const RankGroup& Ranks::together() const {
  static const RankGroup alone;
  return group_ ? *group_ : alone;
}

int Ranks::rank() const { return together().rank(); }
int Ranks::size() const { return together().size(); }
int Ranks::cores() const { return std::max(available_cores() / on_same_cores_, 1); }

Ranks join_ranks() {
  const std::string_view launched = launched_count();
  if (launched.empty()) return {};
  constexpr std::string_view kOrAlone = "or set HINDSIGHT_MPI=off to let each run on its own";
  const std::shared_ptr<Collectives> world = mpi_world();
  if (!world) {
    throw InputError("{} processes were started, but this build has no MPI; build with it, {}",
                     launched, kOrAlone);
  }
  if (world->size() == 1) {
    throw InputError(
        "{} processes were started, but MPI sees one; use this build's own mpirun or srun "
        "--mpi=pmix, {}",
        launched, kOrAlone);
  }
  return Ranks(world);
}

}  // namespace hindsight
