#pragma once

#include <cstddef>
#include <span>

// Each aborts if what it accepts is unsafe to use.

namespace hindsight::test {

void fuzz_edition(std::span<const std::byte> bytes);
/// Judges the name, and writes nothing.
void fuzz_member_name(std::span<const std::byte> bytes);

}  // namespace hindsight::test
