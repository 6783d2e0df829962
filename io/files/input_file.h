#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace hindsight {

/// A regular file open for reading, from any thread. Every failure is an InputError that names it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }

  /// Fills all of `out`, or throws.
  void read(int64_t offset, std::span<std::byte> out) const;
  std::string read_all() const;

 private:
  std::string name_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

/// Text from a file, made fit for a message: cut short, with what may not show as itself escaped.
std::string printable(std::string_view text);

}  // namespace hindsight
