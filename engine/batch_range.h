#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <utility>

#include <hindsight/engine/graph/batch.h>

namespace hindsight {

/// One pass over a loader's batches, for a range-based `for`. A batch lives until the loop moves
/// on, unless it is moved out.
class BatchRange {
 public:
  class Iterator {
   public:
    using value_type = Batch;                // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    explicit Iterator(BatchRange* range) : range_(range) {}
    Batch& operator*() const { return *range_->current_; }
    Iterator& operator++() {
      range_->advance();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !range_->current_; }

   private:
    BatchRange* range_;
  };

  /// `next` gives null after the last batch.
  explicit BatchRange(std::function<std::unique_ptr<Batch>()> next) : next_(std::move(next)) {}

  Iterator begin() {
    advance();
    return Iterator(this);
  }
  static std::default_sentinel_t end() { return {}; }

 private:
  void advance() {
    current_.reset();  // First, so that the next batch reuses its memory.
    current_ = next_();
  }

  std::function<std::unique_ptr<Batch>()> next_;
  std::unique_ptr<Batch> current_;
};

}  // namespace hindsight
