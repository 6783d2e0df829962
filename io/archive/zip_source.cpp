#include <algorithm>
#include <new>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/archive/zip_source.h>

namespace hindsight {

ZipSource::ZipSource(Seekable bytes) : bytes_(std::move(bytes)) { zip_error_init(&error_); }

ZipSource::~ZipSource() { zip_error_fini(&error_); }

zip_t* ZipSource::open_archive() {
  zip_source_t* const source = zip_source_function_create(call_back, this, &error_);
  if (!source) throw std::bad_alloc();
  if (zip_t* const archive = zip_open_from_source(source, ZIP_RDONLY, &error_)) return archive;
  zip_source_free(source);
  rethrow_failure();
  throw InputError("{} is not a whole zip archive ({}); copy it again", bytes_.name,
                   zip_error_strerror(&error_));
}

void ZipSource::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

zip_int64_t ZipSource::call_back(void* self, void* data, zip_uint64_t length,
                                 zip_source_cmd_t command) noexcept {
  auto& source = *static_cast<ZipSource*>(self);
  try {
    return source.obey(data, length, command);
  } catch (...) {
    source.failure_ = std::current_exception();
    zip_error_set(&source.error_, ZIP_ER_READ, 0);
    return -1;
  }
}

zip_int64_t ZipSource::obey(void* data, zip_uint64_t length, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_READ: {
      const size_t count = std::min<uint64_t>(length, bytes_.size - position_);
      if (count > 0) bytes_.read(position_, {static_cast<std::byte*>(data), count});
      position_ += static_cast<int64_t>(count);
      return static_cast<zip_int64_t>(count);
    }
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t target =
          zip_source_seek_compute_offset(position_, bytes_.size, data, length, &error_);
      if (target < 0) return -1;
      position_ = target;
      return 0;
    }
    case ZIP_SOURCE_STAT: {
      auto* const status = static_cast<zip_stat_t*>(data);
      status->size = bytes_.size;
      status->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_TELL:
      return position_;
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&error_, data, length);
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default:  // Opening, closing and freeing.
      position_ = 0;
      return 0;
  }
}

}  // namespace hindsight
