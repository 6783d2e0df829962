#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/budget.h>
#include <hindsight/io/disk/block_file.h>

namespace hindsight {

/// One file of a stored dataset, or of an import's scratch. Without a `file` it is absent.
struct StoredArray {
  std::shared_ptr<BlockFile> file;
  std::string name;    ///< For messages.
  std::string remedy;  ///< What to do if it is damaged.

  /// Reads the elements from `first` on.
  template <typename T>
  void read(int64_t first, std::span<T> out) const {
    if (!out.empty()) file->read(first * int64_t{sizeof(T)}, std::as_writable_bytes(out));
  }

  template <typename T>
  std::vector<T> read_all() const {
    std::vector<T> all(file->size() / sizeof(T));
    read<T>(0, all);
    return all;
  }

  /// Throws InputError.
  [[noreturn]] void refuse(std::string_view fault) const;
};

/// Makes the empty file for the array of a name.
using ArrayMaker = std::function<StoredArray(std::string_view array)>;

/// Fills an array from its start, in whole blocks.
class ArrayWriter {
 public:
  static constexpr int64_t kBufferBytes = kMiB;

  explicit ArrayWriter(StoredArray array) : array_(std::move(array)) {}

  void append(std::span<const std::byte> bytes);
  template <typename T>
  void append_values(const T& values) {
    append(std::as_bytes(std::span(values)));
  }

  StoredArray finish();

 private:
  void write(std::span<const std::byte> bytes);

  StoredArray array_;
  std::vector<std::byte> buffer_;
  int64_t written_ = 0;
};

}  // namespace hindsight
