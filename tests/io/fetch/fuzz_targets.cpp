#include <cstdlib>
#include <filesystem>
#include <string>

#include <hindsight/io/fetch/partial_file.h>
#include <hindsight/io/fetch/unpack.h>
#include <hindsight/tests/io/fetch/fuzz_targets.h>

namespace hindsight::test {

void fuzz_edition(std::span<const std::byte> bytes) {
  const fetch::Edition edition =
      fetch::parse_edition({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  if (edition.version.find_first_of("\r\n") != std::string::npos) std::abort();
}

void fuzz_member_name(std::span<const std::byte> bytes) {
  const std::string name(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (!fetch::stays_inside(name)) return;
  const std::filesystem::path landing = (std::filesystem::path("folder") / name).lexically_normal();
  if (*landing.begin() != "folder") std::abort();
}

}  // namespace hindsight::test
