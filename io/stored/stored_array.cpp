#include <algorithm>
#include <bit>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/stored/stored_array.h>

namespace hindsight {

static_assert(std::endian::native == std::endian::little, "arrays are stored as they lie in RAM");

void StoredArray::refuse(std::string_view fault) const {
  throw InputError("{} is damaged: {}; {}", name, fault, remedy);
}

void ArrayWriter::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    int64_t count = std::min(std::ssize(bytes), kBufferBytes - std::ssize(buffer_));
    if (count == kBufferBytes) {
      count = std::ssize(bytes) / kBufferBytes * kBufferBytes;
      write(bytes.first(count));
    } else {
      buffer_.reserve(kBufferBytes);
      buffer_.insert(buffer_.end(), bytes.begin(), bytes.begin() + count);
    }
    if (std::ssize(buffer_) == kBufferBytes) {
      write(buffer_);
      buffer_.clear();
    }
    bytes = bytes.subspan(count);
  }
}

StoredArray ArrayWriter::finish() {
  if (!buffer_.empty()) write(std::exchange(buffer_, {}));
  return array_;
}

void ArrayWriter::write(std::span<const std::byte> bytes) {
  array_.file->write(written_, bytes);
  written_ += std::ssize(bytes);
}

}  // namespace hindsight
