#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include <hindsight/runtime/worker.h>

namespace hindsight {

/// Yields `make(0)` to `make(count - 1)` in order, with up to `ahead` of them made in advance on
/// workers. With `ahead` 0 each is made on request, on the calling thread. Calls to `make` overlap
/// only with several workers, and what one throws comes out of the `next` that asks for it.
template <typename Item>
class Prefetcher {
 public:
  Prefetcher(int64_t count, int64_t ahead, std::function<Item(int64_t)> make, int64_t workers = 1)
      : count_(count), make_(std::move(make)), workers_(ahead > 0 ? workers : 0) {
    while (std::ssize(pending_) < ahead && started_ < count_) start_next();
  }

  /// Empty after the last item.
  std::optional<Item> next() {
    if (started_ < count_) {
      if (workers_.empty()) return make_(started_++);
      start_next();
    }
    if (pending_.empty()) return std::nullopt;
    std::future<Item> item = std::move(pending_.front());
    pending_.pop_front();
    return item.get();
  }

 private:
  void start_next() {
    Worker& worker = workers_[started_ % std::ssize(workers_)];
    pending_.push_back(worker.submit([this, i = started_++] { return make_(i); }));
  }

  int64_t count_;
  int64_t started_ = 0;
  std::function<Item(int64_t)> make_;
  std::deque<std::future<Item>> pending_;
  std::vector<Worker> workers_;  // Last, so that they finish before the rest is destroyed.
};

}  // namespace hindsight
