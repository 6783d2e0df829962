#pragma once

// Arrow's C data and stream interfaces. Their layout is fixed for ever, so that a program can take
// Arrow's data without its library. The guards let Arrow's own header stand in for this one.

#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming): the names are the standard's
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

#endif
}
// NOLINTEND(readability-identifier-naming)

namespace hindsight::columnar {

/// One of the three structs, which is released when this ends. It is empty until it is filled.
template <typename Struct>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { reset(); }

  /// Releases what it holds, and gives the place for a producer to fill.
  Struct* reset() {
    if (held_.release != nullptr) held_.release(&held_);
    held_ = {};
    return &held_;
  }

  explicit operator bool() const { return held_.release != nullptr; }
  Struct& operator*() { return held_; }
  Struct* operator->() { return &held_; }

 private:
  Struct held_{};
};

}  // namespace hindsight::columnar
