#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <zip.h>
#include <zlib.h>

#include <hindsight/core/error.h>

// Its users link Libzip::Libzip and ZLIB::ZLIB.

namespace hindsight::test {

inline std::string gzipped(std::string bytes) {
  z_stream state{};
  deflateInit2(&state, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&state, bytes.size()), '\0');
  state.next_in = reinterpret_cast<Bytef*>(bytes.data());
  state.avail_in = static_cast<uInt>(bytes.size());
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = static_cast<uInt>(packed.size());
  deflate(&state, Z_FINISH);
  packed.resize(state.total_out);
  deflateEnd(&state);
  return packed;
}

inline void write_zip(const std::filesystem::path& path,
                      const std::map<std::string, std::string>& members,
                      int32_t method = ZIP_CM_DEFLATE, uint32_t level = 1) {
  zip_t* const archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  if (!archive) throw Error("cannot create {}", path.string());
  for (const auto& [name, bytes] : members) {
    zip_source_t* const source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    zip_set_file_compression(archive, zip_file_add(archive, name.c_str(), source, 0), method,
                             level);
  }
  if (zip_close(archive) != 0) throw Error("cannot write {}", path.string());
}

}  // namespace hindsight::test
