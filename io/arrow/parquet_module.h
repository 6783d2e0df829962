#pragma once

// Only a module that is loaded on demand links Arrow's library, which brings over a hundred others.

#include <cstdint>
#include <span>
#include <string>

#include <hindsight/io/arrow/c_interface.h>

/// Opens a stream of a Parquet file's `columns`, or of all if there are none, and gives the number
/// of its rows. If it cannot, it gives -1 and sets `error`.
extern "C" [[gnu::visibility("default")]] int64_t hindsight_open_parquet(
    const std::string& file, std::span<const size_t> columns, ArrowArrayStream* out,
    std::string& error);
