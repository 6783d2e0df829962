#pragma once

#include <string>
#include <system_error>
#include <utility>

#include <unistd.h>

namespace hindsight::disk_io {

/// An open file, closed with this object. A negative number stands for none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

inline std::string errno_text(int error) { return std::generic_category().message(error); }

}  // namespace hindsight::disk_io
