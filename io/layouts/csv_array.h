#pragma once

#include <cstdint>
#include <optional>

#include <hindsight/core/reporter.h>
#include <hindsight/io/archive/byte_stream.h>
#include <hindsight/io/arrays/array.h>

namespace hindsight::layouts {

/// Lines of numbers with no header, as a matrix of `T`, int64_t or float. It is parsed whenever it
/// is read, and is quick to read only in order. If `rows` is not given they are counted; if it is,
/// reading fails when there turn out to be more or fewer.
template <typename T>
Array open_csv_array(const StreamOpener& open, const Reporter& reporter,
                     std::optional<int64_t> rows = {});

}  // namespace hindsight::layouts
