#include <algorithm>
#include <array>
#include <exception>
#include <mutex>
#include <utility>

#include <sched.h>
#include <unistd.h>

#include <hindsight/core/environment.h>
#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/random.h>
#include <hindsight/core/timers.h>
#include <hindsight/runtime/mpi_world.h>
#include <hindsight/runtime/ranks.h>

namespace hindsight {
namespace {

void give_up(std::shared_ptr<const void> buffers) {
  static std::mutex mutex;
  static auto* const abandoned = new std::vector<std::shared_ptr<const void>>();
  const std::scoped_lock lock(mutex);
  abandoned->push_back(std::move(buffers));
}

template <typename Change>
void side_by_side(const std::vector<int64_t*>& values, const Change& change) {
  std::vector<int64_t> all(values.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = *values[i];
  change(all);
  for (size_t i = 0; i < all.size(); ++i) *values[i] = all[i];
}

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

InFlight::~InFlight() {
  if (!wait_) return;
  try {
    if (std::uncaught_exceptions() == 0) wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the next operation will fail too, and say why
  }
  if (buffers_) give_up(std::move(buffers_));
}

void InFlight::wait() {
  if (wait_) std::exchange(wait_, nullptr)();
  buffers_.reset();
}

struct Ranks::State {
  std::shared_ptr<Collectives> collectives;
  int local_rank = 0;
  int local_size = 1;
  int on_same_cores = 1;
  RankTraffic traffic;
};

Ranks::Ranks(std::shared_ptr<Collectives> collectives) {
  if (!collectives || collectives->size() == 1) return;
  state_ = std::make_shared<State>(State{.collectives = std::move(collectives)});
  const Whereabouts here = whereabouts();
  const std::vector<Whereabouts> all = gather(std::vector{here}).values;
  const auto count = [&](int among, uint64_t Whereabouts::* part) {
    return static_cast<int>(std::ranges::count(std::span(all).first(among), here.*part, part));
  };
  state_->local_rank = count(rank(), &Whereabouts::machine);
  state_->local_size = count(size(), &Whereabouts::machine);
  state_->on_same_cores = count(size(), &Whereabouts::cores);
}

int Ranks::rank() const { return state_ ? state_->collectives->rank() : 0; }
int Ranks::size() const { return state_ ? state_->collectives->size() : 1; }
int Ranks::local_rank() const { return state_ ? state_->local_rank : 0; }
int Ranks::local_size() const { return state_ ? state_->local_size : 1; }
RankTraffic Ranks::traffic() const { return state_ ? state_->traffic : RankTraffic(); }

int Ranks::cores() const {
  return std::max(available_cores() / (state_ ? state_->on_same_cores : 1), 1);
}

Collectives::Wait Ranks::timed(Collectives::Wait wait) const {
  return [state = state_, wait = std::move(wait)] {
    const Stopwatch watch;
    wait();
    state->traffic.wait_seconds += watch.seconds();
  };
}

void Ranks::barrier() const {
  if (state_) timed(state_->collectives->barrier())();
}

void Ranks::sum_each(const std::vector<int64_t*>& values) const {
  side_by_side(values, [&](std::span<int64_t> all) { sum(all); });
}

void Ranks::max_each(const std::vector<int64_t*>& values) const {
  side_by_side(values, [&](std::span<int64_t> all) { max(all); });
}

bool Ranks::agree(std::string_view text) const {
  const auto hash = static_cast<int64_t>(RandomKey().with(text).bits() >> 1U);
  std::array extremes{hash, -hash};
  max(std::span<int64_t>(extremes));
  return extremes[0] == -extremes[1];
}

void Ranks::broadcast(std::span<std::byte> bytes) const {
  if (state_ && !bytes.empty()) timed(state_->collectives->broadcast(bytes, 0))();
}

std::unique_ptr<InFlight> Ranks::reduce(std::span<std::byte> values, Collectives::Number type,
                                        Collectives::Reduction reduction,
                                        std::shared_ptr<const void> buffers) const {
  if (!state_ || values.empty()) return std::make_unique<InFlight>(nullptr, nullptr);
  state_->traffic.reduced_bytes += 2 * std::ssize(values) * (size() - 1) / size();
  return std::make_unique<InFlight>(timed(state_->collectives->all_reduce(values, type, reduction)),
                                    std::move(buffers));
}

std::unique_ptr<InFlight> Ranks::start_exchange(std::span<const std::byte> sent,
                                                std::vector<int64_t> sent_counts,
                                                std::span<std::byte> received,
                                                std::vector<int64_t> received_counts,
                                                int64_t item_bytes,
                                                std::shared_ptr<const void> buffers) const {
  const auto to_bytes = [&](std::vector<int64_t>& counts, int64_t total) {
    for (int64_t& count : counts) count *= item_bytes;
    if (std::ssize(counts) == size() && std::reduce(counts.begin(), counts.end()) == total) return;
    throw InputError("an exchange needs a count for each of {} ranks, which add up to its {} bytes",
                     size(), total);
  };
  to_bytes(sent_counts, std::ssize(sent));
  to_bytes(received_counts, std::ssize(received));
  if (!state_) {
    std::ranges::copy(sent.first(std::min(sent.size(), received.size())), received.begin());
    return std::make_unique<InFlight>(nullptr, nullptr);
  }
  state_->traffic.exchanged_bytes += std::ssize(sent) - sent_counts[rank()];
  return std::make_unique<InFlight>(
      timed(state_->collectives->all_to_all(sent, sent_counts, received, received_counts)),
      std::move(buffers));
}

std::vector<int64_t> Ranks::exchange_counts(const std::vector<int64_t>& counts) const {
  std::vector<int64_t> got(size());
  const std::vector<int64_t> ones(size(), 1);
  start_exchange(std::as_bytes(std::span(counts)), ones, std::as_writable_bytes(std::span(got)),
                 ones, sizeof(int64_t), nullptr)
      ->wait();
  return got;
}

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
