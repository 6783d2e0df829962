#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/tests/io/archive/fuzz_targets.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

constexpr int64_t kMostFuzzedBytes = 1 << 20;

std::string as_string(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

void fuzz_gzip(std::span<const std::byte> bytes) {
  try {
    gunzip_if_needed(stream_of_bytes("fuzz", as_string(bytes)))->read_all(kMostFuzzedBytes);
  } catch (const InputError&) {
    return;
  }
}

void fuzz_zip(std::span<const std::byte> bytes) {
  const ScratchFolder folder;
  write_bytes(folder / "fuzz.zip", as_string(bytes));
  try {
    const ZipArchive archive(folder / "fuzz.zip");
    for (const ZipMember& member : archive.members()) {
      archive.open(member)->read_all(kMostFuzzedBytes);
    }
  } catch (const InputError&) {
    return;
  }
}

}  // namespace hindsight::test
