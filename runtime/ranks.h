#pragma once

#include <cstdint>
#include <memory>

#include <hindsight/runtime/collectives.h>

namespace hindsight {

class RankGroup;

/// What a process has sent to other ranks, and how long it has waited for them.
struct RankTraffic {
  int64_t exchanged_bytes = 0;
  /// Counted as a ring all-reduce would send them: nearly twice the size of the values.
  int64_t reduced_bytes = 0;
  double wait_seconds = 0;

  RankTraffic operator-(const RankTraffic& before) const {
    return {exchanged_bytes - before.exchanged_bytes, reduced_bytes - before.reduced_bytes,
            wait_seconds - before.wait_seconds};
  }
};

/// The processes that share a run; by default, this one alone. Copies share their state.
class Ranks {
 public:
  Ranks() = default;
  /// Every rank must construct it together.
  explicit Ranks(std::shared_ptr<Collectives> collectives);

  int rank() const;
  int size() const;
  bool first() const { return rank() == 0; }
  bool several() const { return size() > 1; }
  /// This rank's number among the ranks on its machine, and how many those are.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }
  /// This rank's share of the cores: those that it may run on, divided by the number of ranks that
  /// may run on the same ones.
  int cores() const;
  const RankGroup& together() const;

 private:
  std::shared_ptr<const RankGroup> group_;  // Null for one process.
  int local_rank_ = 0;
  int local_size_ = 1;
  int on_same_cores_ = 1;
};

/// The ranks that mpirun or srun has started with this process. Without them, or if HINDSIGHT_MPI
/// is "off", it is alone and MPI is not started. From here on, a rank that exits with a status
/// other than 0 ends them all. Throws InputError if there are others that this build cannot reach.
Ranks join_ranks();

}  // namespace hindsight
