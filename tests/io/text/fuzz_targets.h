#pragma once

#include <cstddef>
#include <span>

// Each feeds any bytes to a parser. An InputError is swallowed; whatever else happens is a bug.

namespace hindsight::test {

void fuzz_number_rows(std::span<const std::byte> bytes);
/// Matrix Market too, if the bytes begin so.
void fuzz_edge_list(std::span<const std::byte> bytes);
/// As features, which may be triples, and as labels.
void fuzz_node_table(std::span<const std::byte> bytes);
void fuzz_json_features(std::span<const std::byte> bytes);

}  // namespace hindsight::test
