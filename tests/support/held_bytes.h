#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include <hindsight/io/archive/byte_stream.h>

namespace hindsight {

class HeldByteStream final : public ByteStream {
 public:
  HeldByteStream(std::string name, std::string bytes)
      : ByteStream(std::move(name)), bytes_(std::move(bytes)) {}

  int64_t stored_size() const override { return std::ssize(bytes_); }
  int64_t stored_position() const override { return position_; }

 private:
  size_t read_some(std::span<std::byte> out) override {
    const int64_t count = std::min(std::ssize(out), stored_size() - position_);
    std::memcpy(out.data(), bytes_.data() + position_, count);
    position_ += count;
    return count;
  }

  std::string bytes_;
  int64_t position_ = 0;
};

inline std::unique_ptr<ByteStream> stream_of_bytes(std::string name, std::string bytes) {
  return std::make_unique<HeldByteStream>(std::move(name), std::move(bytes));
}

}  // namespace hindsight
