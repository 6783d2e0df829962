#include <algorithm>
#include <array>
#include <exception>
#include <mutex>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/random.h>
#include <hindsight/core/timers.h>
#include <hindsight/runtime/rank_group.h>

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

Collectives::Wait RankGroup::timed(Collectives::Wait wait) const {
  return [traffic = traffic_, wait = std::move(wait)] {
    const Stopwatch watch;
    wait();
    traffic->wait_seconds += watch.seconds();
  };
}

void RankGroup::barrier() const {
  if (collectives_) timed(collectives_->barrier())();
}

void RankGroup::sum_each(const std::vector<int64_t*>& values) const {
  side_by_side(values, [&](std::span<int64_t> all) { sum(all); });
}

void RankGroup::max_each(const std::vector<int64_t*>& values) const {
  side_by_side(values, [&](std::span<int64_t> all) { max(all); });
}

bool RankGroup::agree(std::string_view text) const {
  const auto hash = static_cast<int64_t>(RandomKey().with(text).bits() >> 1U);
  std::array extremes{hash, -hash};
  max(std::span<int64_t>(extremes));
  return extremes[0] == -extremes[1];
}

void RankGroup::broadcast(std::span<std::byte> bytes) const {
  if (collectives_ && !bytes.empty()) timed(collectives_->broadcast(bytes, 0))();
}

std::unique_ptr<InFlight> RankGroup::reduce(std::span<std::byte> values, Collectives::Number type,
                                            Collectives::Reduction reduction,
                                            std::shared_ptr<const void> buffers) const {
  if (!collectives_ || values.empty()) return std::make_unique<InFlight>(nullptr, nullptr);
  traffic_->reduced_bytes += 2 * std::ssize(values) * (size() - 1) / size();
  return std::make_unique<InFlight>(timed(collectives_->all_reduce(values, type, reduction)),
                                    std::move(buffers));
}

std::unique_ptr<InFlight> RankGroup::start_exchange(std::span<const std::byte> sent,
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
  if (!collectives_) {
    std::ranges::copy(sent.first(std::min(sent.size(), received.size())), received.begin());
    return std::make_unique<InFlight>(nullptr, nullptr);
  }
  traffic_->exchanged_bytes += std::ssize(sent) - sent_counts[rank()];
  return std::make_unique<InFlight>(
      timed(collectives_->all_to_all(sent, sent_counts, received, received_counts)),
      std::move(buffers));
}

std::vector<int64_t> RankGroup::exchange_counts(const std::vector<int64_t>& counts) const {
  std::vector<int64_t> got(size());
  const std::vector<int64_t> ones(size(), 1);
  start_exchange(std::as_bytes(std::span(counts)), ones, std::as_writable_bytes(std::span(got)),
                 ones, sizeof(int64_t), nullptr)
      ->wait();
  return got;
}

}  // namespace hindsight
