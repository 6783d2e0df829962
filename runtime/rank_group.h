#pragma once

#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <hindsight/runtime/ranks.h>

namespace hindsight {

/// Values for each rank in turn, or from each.
template <typename T>
struct Parcels {
  std::vector<T> values;
  std::vector<int64_t> counts;

  /// Calls `visit` with the values of each rank.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    std::span<const T> rest(values);
    for (const int64_t count : counts) {
      visit(rest.first(count));
      rest = rest.subspan(count);
    }
  }
};

/// An operation that is under way, and its buffers. Destroying it waits, unless an exception is the
/// cause: the other ranks may then never take part, so the buffers are given up instead.
class InFlight {
 public:
  InFlight(Collectives::Wait wait, std::shared_ptr<const void> buffers)
      : wait_(std::move(wait)), buffers_(std::move(buffers)) {}
  InFlight(const InFlight&) = delete;
  InFlight& operator=(const InFlight&) = delete;
  ~InFlight();

  void wait();

 private:
  Collectives::Wait wait_;
  std::shared_ptr<const void> buffers_;
};

/// What ranks do together. Every rank must call these operations in the same order, and from one
/// thread at a time. Without `collectives`, the process is alone.
class RankGroup {
 public:
  explicit RankGroup(std::shared_ptr<Collectives> collectives = nullptr)
      : collectives_(std::move(collectives)) {}

  int rank() const { return collectives_ ? collectives_->rank() : 0; }
  int size() const { return collectives_ ? collectives_->size() : 1; }
  RankTraffic traffic() const { return *traffic_; }

  void barrier() const;

  template <typename T>
  void sum(std::span<T> values) const {
    start_sum(values, nullptr)->wait();
  }
  template <typename T>
  void max(std::span<T> values) const {
    reduce(std::as_writable_bytes(values), number<T>(), Collectives::Reduction::kMax, nullptr)
        ->wait();
  }
  template <typename T>
  T sum_of(T value) const {
    sum(std::span<T>(&value, 1));
    return value;
  }
  template <typename T>
  T max_of(T value) const {
    max(std::span<T>(&value, 1));
    return value;
  }
  /// As `sum` and `max` for scattered values, in one operation.
  void sum_each(const std::vector<int64_t*>& values) const;
  void max_each(const std::vector<int64_t*>& values) const;
  int64_t min_of(int64_t value) const { return -max_of(-value); }
  bool any(bool value) const { return max_of(value ? 1 : 0) != 0; }
  /// Whether every rank has this text.
  bool agree(std::string_view text) const;

  /// Gives every rank the first rank's bytes.
  void broadcast(std::span<std::byte> bytes) const;
  template <typename T>
  void broadcast(std::vector<T>& values) const {
    values.resize(max_of(rank() == 0 ? std::ssize(values) : int64_t{0}));
    broadcast(std::as_writable_bytes(std::span(values)));
  }

  template <typename T>
  Parcels<T> exchange(const Parcels<T>& sent) const {
    Parcels<T> got{.counts = exchange_counts(sent.counts)};
    got.values.resize(std::reduce(got.counts.begin(), got.counts.end()));
    start_exchange(std::as_bytes(std::span(sent.values)), sent.counts,
                   std::as_writable_bytes(std::span(got.values)), got.counts, sizeof(T), nullptr)
        ->wait();
    return got;
  }
  /// The `values` of every rank.
  template <typename T>
  Parcels<T> gather(const std::vector<T>& values) const {
    Parcels<T> copies{.counts = std::vector<int64_t>(size(), std::ssize(values))};
    for (int to = 0; to < size(); ++to)
      copies.values.insert(copies.values.end(), values.begin(), values.end());
    return exchange(copies);
  }
  /// The same for the first rank alone.
  template <typename T>
  std::vector<T> gather_on_first(std::vector<T> values) const {
    std::vector<int64_t> counts(size());
    counts.front() = std::ssize(values);
    return exchange(Parcels<T>{std::move(values), std::move(counts)}).values;
  }

  // These two return at once. `buffers` keeps what the spans view alive.
  template <typename T>
  std::unique_ptr<InFlight> start_sum(std::span<T> values,
                                      std::shared_ptr<const void> buffers) const {
    return reduce(std::as_writable_bytes(values), number<T>(), Collectives::Reduction::kSum,
                  std::move(buffers));
  }
  /// The counts are of items, not bytes, and have an entry for each rank.
  std::unique_ptr<InFlight> start_exchange(std::span<const std::byte> sent,
                                           std::vector<int64_t> sent_counts,
                                           std::span<std::byte> received,
                                           std::vector<int64_t> received_counts, int64_t item_bytes,
                                           std::shared_ptr<const void> buffers) const;

 private:
  template <typename T>
  static constexpr Collectives::Number number() {
    static_assert(std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
    using enum Collectives::Number;
    if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? kFloat32 : kFloat64;
    return sizeof(T) == 4 ? kInt32 : kInt64;
  }
  std::unique_ptr<InFlight> reduce(std::span<std::byte> values, Collectives::Number type,
                                   Collectives::Reduction reduction,
                                   std::shared_ptr<const void> buffers) const;
  std::vector<int64_t> exchange_counts(const std::vector<int64_t>& counts) const;
  Collectives::Wait timed(Collectives::Wait wait) const;

  std::shared_ptr<Collectives> collectives_;
  // An operation under way may outlive the group.
  std::shared_ptr<RankTraffic> traffic_ = std::make_shared<RankTraffic>();
};

}  // namespace hindsight
