#pragma once

#include <cstddef>
#include <span>

// Each puts the bytes in the place of one file of a fixture, streams the whole dataset, and
// swallows only InputError.

namespace hindsight::test {

void fuzz_npz(std::span<const std::byte> bytes);           ///< Any dialect, or any other archive.
void fuzz_npy_member(std::span<const std::byte> bytes);    ///< A sparse matrix's attr_indptr.npy.
void fuzz_torch_pickle(std::span<const std::byte> bytes);  ///< data.pkl
void fuzz_ogb_csv(std::span<const std::byte> bytes);       ///< The features, not compressed.
void fuzz_class_map(std::span<const std::byte> bytes);
void fuzz_roles(std::span<const std::byte> bytes);
void fuzz_node_links(std::span<const std::byte> bytes);

}  // namespace hindsight::test
