#include <algorithm>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/runtime/arena.h>

namespace hindsight {

std::byte* Arena::Segment::allocate(int64_t bytes) {
  const auto fit = std::ranges::find_if(free, [&](const auto& gap) { return gap.second >= bytes; });
  if (fit == free.end()) return nullptr;
  const auto [block, size] = *fit;
  free.erase(fit);
  if (size > bytes) free.emplace(block + bytes, size - bytes);
  used.emplace(block, bytes);
  return block;
}

bool Arena::Segment::release(std::byte* block) {
  auto node = used.extract(block);
  if (node.empty()) return false;
  const auto merge_with_next = [this](auto gap) {
    const auto next = std::next(gap);
    if (next == free.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    free.erase(next);
  };
  const auto gap = free.insert(std::move(node)).position;
  merge_with_next(gap);
  if (gap != free.begin()) merge_with_next(std::prev(gap));
  return true;
}

std::byte* Arena::allocate(int64_t bytes) {
  bytes = (std::max<int64_t>(bytes, 1) + kAlignment - 1) / kAlignment * kAlignment;
  const std::scoped_lock lock(mutex_);
  for (Segment& segment : segments_) {
    if (std::byte* block = segment.allocate(bytes)) return block;
  }
  drop_unused_segments();
  Segment segment;
  try {
    segment.pages = PageBuffer(std::max(bytes, segment_bytes_));
  } catch (const Error&) {
    segment.pages = PageBuffer(bytes);  // Address space is limited: take only what is needed.
  }
  segment.free.emplace(segment.pages.data(), segment.pages.size());
  return segments_.emplace_back(std::move(segment)).allocate(bytes);
}

bool Arena::release(void* block) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(
      segments_, [&](Segment& segment) { return segment.release(static_cast<std::byte*>(block)); });
}

void Arena::trim() {
  const std::scoped_lock lock(mutex_);
  drop_unused_segments();
}

void Arena::drop_unused_segments() {
  std::erase_if(segments_, [](const Segment& segment) { return segment.used.empty(); });
}

int64_t Arena::reserved_bytes() const {
  const std::scoped_lock lock(mutex_);
  int64_t bytes = 0;
  for (const Segment& segment : segments_) bytes += segment.pages.size();
  return bytes;
}

}  // namespace hindsight
