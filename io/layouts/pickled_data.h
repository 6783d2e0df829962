#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include <hindsight/io/arrays/array.h>
#include <hindsight/io/dataset.h>

// The three kinds of pickled file that are read. Anything else in their place is an InputError.

namespace hindsight {

Array read_pickled_array(const std::filesystem::path& path);

/// A SciPy CSR matrix, with each row sorted and its repeated columns summed, as SciPy does.
Features read_pickled_csr(const std::filesystem::path& path);

struct KeyedList {
  int64_t key = 0;
  std::vector<int64_t> values;
};

/// A dict or defaultdict from integers to lists of integers.
std::vector<KeyedList> read_pickled_lists(const std::filesystem::path& path);

}  // namespace hindsight
