#include <algorithm>
#include <thread>

#include <hindsight/tests/io/disk/disk_fixture.h>

namespace hindsight::test {
namespace {

using BlockFiles = DiskFixture;
HINDSIGHT_ON_EVERY_DISK(BlockFiles);

// Empty, tiny and long extents that touch, share blocks or lie apart.
std::vector<Extent> random_extents(Random& random, int64_t limit) {
  const int64_t longest = std::array{300, 9000, 200'000, 900'000}[random.below(4)];
  const int64_t widest_gap = std::array{1, 50, 9000, 100'000}[random.below(4)];
  const int64_t alignment = random.below(4) == 0 ? kBlock : 1;
  const auto draw = [&](int64_t below) {
    return random.below(5) == 0 ? 0 : random.below(below) / alignment * alignment;
  };
  std::vector<Extent> extents;
  for (int64_t at = draw(limit / 4); at < limit && extents.size() < 5000; at += draw(widest_gap)) {
    extents.push_back({at, std::min(draw(longest), limit - at)});
    at += extents.back().bytes;
  }
  return extents;
}

void expect_extents(const BlockFile& file, std::span<const Extent> extents,
                    const std::string& expected) {
  std::vector<int> matches(extents.size());
  file.read(extents, [&](size_t index, std::span<const std::byte> bytes) {
    const std::string_view got(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const auto [offset, count] = extents[index];
    matches[index] += got == std::string_view(expected).substr(offset, count) ? 1 : 2;
  });
  EXPECT_EQ(std::ranges::count(matches, 1), std::ssize(extents));
}

TEST_P(BlockFiles, BehaveLikeAnArrayInMemory) {
  constexpr int64_t kBytes = 6'000'001;  // More than the buffer, so that it wraps.
  const std::string source = random_bytes(2 * kBytes);
  Random random(RandomKey(1).with("extents"));
  for (int trial = 0; trial < 4; ++trial) {
    const auto file = BlockFile::scratch(disk(), trial % 2 * kBytes);
    std::string plain(kBytes, '\0');
    for (int round = 0; round < 6; ++round) {
      const std::vector<Extent> extents = random_extents(random, kBytes);
      const char* fresh = source.data() + random.below(kBytes);
      file->write(extents, [&](size_t index, std::span<std::byte> bytes) {
        std::copy_n(fresh + extents[index].offset, bytes.size(),
                    reinterpret_cast<char*>(bytes.data()));
      });
      for (const auto [offset, count] : extents) std::copy_n(fresh + offset, count, &plain[offset]);
      expect_extents(*file, random_extents(random, kBytes), plain);
      ASSERT_TRUE(get(*file, 0, kBytes) == plain) << "trial " << trial << ", round " << round;
    }
  }
}

TEST_P(BlockFiles, ReadUnwrittenBytesAsZerosWithoutTheDisk) {
  const auto file = BlockFile::scratch(disk(), 100'000);
  EXPECT_EQ(file->size(), 100'000);
  EXPECT_TRUE(get(*file, 5, 200'000) == std::string(200'000, '\0'));
  EXPECT_EQ(disk()->traffic().requests, 0);
}

TEST_P(BlockFiles, MergeNeighboursAndSkipGaps) {
  const auto file = scratch_with(random_bytes(64 * kBlock));
  DiskTraffic used = traffic_of([&] { file->read(strided(64, 100, kBlock), ignore_bytes); });
  EXPECT_EQ(used.requests, 1);
  used = traffic_of([&] { file->read(strided(32, 100, 2 * kBlock), ignore_bytes); });
  EXPECT_EQ(used.requests, 32);
  EXPECT_EQ(used.read_bytes, 32 * kBlock);
}

TEST_P(BlockFiles, WriteEachBlockOnceAndReadOnlyThoseCoveredInPart) {
  const auto file = scratch_with(random_bytes(3'000'000));
  const DiskTraffic used = traffic_of([&] {
    file->write(strided(2000, 1000, 1000),
                [](size_t, std::span<std::byte> bytes) { std::memset(bytes.data(), 1, 1000); });
  });
  EXPECT_EQ(used.read_bytes, kBlock);
  EXPECT_EQ(used.written_bytes, (2'000'000 / kBlock + 1) * kBlock);
}

TEST_P(BlockFiles, MoveAnExtentLongerThanTheBufferWhole) {
  const std::string bytes = random_bytes(Disk::kBytesPerCall + 5000);
  const std::vector<Extent> extents = {{0, 7}, {7, std::ssize(bytes) - 10}};
  const auto file = BlockFile::scratch(disk());
  file->write(extents, [&](size_t index, std::span<std::byte> out) {
    std::memcpy(out.data(), &bytes[extents[index].offset], out.size());
  });
  expect_extents(*file, extents, bytes);
}

TEST_P(BlockFiles, ReachBeyondFourGiB) {
  constexpr int64_t kFar = (int64_t{1} << 32) + 10;
  const auto file = scratch_with("near");
  put(*file, kFar, "far");
  EXPECT_EQ(file->size(), kFar + 3);
  EXPECT_EQ(get(*file, kFar, 3), "far");
  EXPECT_EQ(get(*file, 0, 13), "near" + std::string(9, '\0'));
}

TEST_P(BlockFiles, ServeSeveralThreadsAtOnce) {
  const std::string bytes = random_bytes(2'000'000);
  const auto shared = scratch_with(bytes);
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (uint64_t seed = 0; seed < 3; ++seed) {
    threads.emplace_back([&, seed] {
      Random random(RandomKey(seed).with("reader"));
      for (int round = 0; round < 4; ++round) {
        expect_extents(*shared, random_extents(random, std::ssize(bytes)), bytes);
        EXPECT_TRUE(get_all(*scratch_with(bytes.substr(seed))) == bytes.substr(seed));
      }
    });
  }
}

TEST_P(BlockFiles, AllowACallFromWithinACall) {
  const std::string bytes = random_bytes(400 * kBlock);
  const auto source = scratch_with(bytes);
  const auto copy = BlockFile::scratch(disk());
  const std::vector<Extent> extents = strided(40, 5000, 10 * kBlock);
  source->read(extents, [&](size_t index, std::span<const std::byte> part) {
    copy->write(extents[index].offset, part);
  });
  expect_extents(*copy, extents, bytes);
}

TEST_P(BlockFiles, RefuseExtentsThatDoNotRise) {
  const auto file = scratch_with("intact");
  const std::vector<std::vector<Extent>> cases = {
      {{0, 5}, {4, 1}}, {{9, 1}, {0, 1}}, {{-1, 2}}, {{0, -1}}, {{INT64_MAX, 2}}};
  for (const std::vector<Extent>& extents : cases) {
    EXPECT_THAT([&] { file->read(extents, ignore_bytes); }, Refuses<Error>("must rise"));
    EXPECT_THAT([&] { file->write(extents, ignore_bytes); }, Refuses<Error>("must rise"));
  }
  EXPECT_EQ(get_all(*file), "intact");
}

TEST_P(BlockFiles, LeaveNoNameInTheScratchFolder) {
  const auto file = scratch_with("bytes");
  EXPECT_TRUE(std::filesystem::is_empty(disk()->scratch_folder()));
}

}  // namespace
}  // namespace hindsight::test
