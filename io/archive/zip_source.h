#pragma once

#include <cstdint>
#include <exception>

#include <zip.h>

#include <hindsight/io/archive/seekable.h>

namespace hindsight {

/// Lets libzip read a Seekable, such as a member of another archive.
class ZipSource {
 public:
  explicit ZipSource(Seekable bytes);
  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;
  ~ZipSource();

  const Seekable& bytes() const { return bytes_; }

  /// The archive, which must be discarded before this is destroyed. Throws InputError.
  zip_t* open_archive();

  /// An exception cannot pass through libzip, so after a failed call this throws any that was kept.
  void rethrow_failure() const;

 private:
  static zip_int64_t call_back(void* self, void* data, zip_uint64_t length,
                               zip_source_cmd_t command) noexcept;
  zip_int64_t obey(void* data, zip_uint64_t length, zip_source_cmd_t command);

  Seekable bytes_;
  int64_t position_ = 0;
  zip_error_t error_{};
  std::exception_ptr failure_;
};

}  // namespace hindsight
