#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <hindsight/core/progress.h>

namespace hindsight {

/// Gets past `bytes` bytes by having `read_next` fill a buffer with them, piece by piece.
template <typename ReadNext>
void skip_ahead(int64_t bytes, const Reporter& reporter, const ReadNext& read_next) {
  constexpr int64_t kPieceBytes = 1 << 16;
  constexpr int64_t kWorthReporting = 1 << 24;
  if (bytes <= 0) return;
  std::optional<Progress> progress;
  if (bytes >= kWorthReporting) progress.emplace(reporter, "reading through an archive", bytes);
  std::vector<std::byte> piece;
  for (int64_t left = bytes; left > 0; left -= std::ssize(piece)) {
    piece.resize(std::min(left, kPieceBytes));
    read_next(std::span(piece));
    if (progress) progress->advance(std::ssize(piece));
  }
  if (progress) progress->finish();
}

}  // namespace hindsight
