#pragma once

#include <cstddef>
#include <span>

// Each reads the bytes to their end, and swallows only InputError.

namespace hindsight::test {

void fuzz_gzip(std::span<const std::byte> bytes);
void fuzz_zip(std::span<const std::byte> bytes);

}  // namespace hindsight::test
