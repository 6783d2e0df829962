#pragma once

#include <cstdint>
#include <vector>

namespace hindsight {

/// A cache's slots, numbered from 0, with the one of least worth on top. Unlike the standard
/// library's heaps, it can change any slot's worth.
class SlotHeap {
 public:
  static constexpr int64_t kBytesPerSlot = sizeof(int64_t) + (2 * sizeof(int32_t));

  explicit SlotHeap(int64_t capacity) {
    worth_.reserve(capacity);
    place_.reserve(capacity);
    heap_.reserve(capacity);
  }

  int32_t size() const { return static_cast<int32_t>(heap_.size()); }
  int32_t least() const { return heap_.front(); }
  int64_t worth(int32_t slot) const { return worth_[slot]; }

  /// Adds the next slot, and returns it.
  int32_t add(int64_t worth) {
    const int32_t slot = size();
    worth_.push_back(worth);
    place_.push_back(slot);
    heap_.push_back(slot);
    set_worth(slot, worth);
    return slot;
  }

  void set_worth(int32_t slot, int64_t worth) {
    worth_[slot] = worth;
    int64_t at = place_[slot];
    for (; at > 0 && worth < worth_at((at - 1) / 2); at = (at - 1) / 2) {
      put(heap_[(at - 1) / 2], at);
    }
    for (int64_t child = (2 * at) + 1; child < size(); child = (2 * at) + 1) {
      if (child + 1 < size() && worth_at(child + 1) < worth_at(child)) ++child;
      if (worth <= worth_at(child)) break;
      put(heap_[child], at);
      at = child;
    }
    put(slot, at);
  }

  void clear() {
    worth_.clear();
    place_.clear();
    heap_.clear();
  }

 private:
  int64_t worth_at(int64_t place) const { return worth_[heap_[place]]; }
  void put(int32_t slot, int64_t place) {
    heap_[place] = slot;
    place_[slot] = static_cast<int32_t>(place);
  }

  std::vector<int64_t> worth_;
  std::vector<int32_t> place_;
  std::vector<int32_t> heap_;
};

}  // namespace hindsight
