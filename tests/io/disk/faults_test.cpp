#include <atomic>

#include <hindsight/io/disk/faults.h>
#include <hindsight/tests/io/disk/disk_fixture.h>

namespace hindsight::test {
namespace {

using DiskFaults = DiskFixture;
HINDSIGHT_ON_EVERY_DISK(DiskFaults);

Faults on_byte(Kind kind, int64_t byte, DiskFault fault) {
  return [=](const DiskCall& call) {
    const bool hit = call.kind == kind && call.offset <= byte && byte < call.offset + call.bytes;
    return hit ? fault : DiskFault{};
  };
}

TEST_P(DiskFaults, ShortTransfersAreContinued) {
  for (const int64_t most : {1000, 4096, 5000, 12'800}) {
    const std::string bytes = random_bytes(50'000, most);
    inject([=](const DiskCall&) { return DiskFault{.most_bytes = most}; });
    const DiskTraffic used = traffic_of(
        [&] { EXPECT_TRUE(get_all(*BlockFile::open(disk(), sealed_with(bytes))) == bytes); });
    EXPECT_GE(used.requests, 2 * std::ssize(bytes) / most);
  }
}

TEST_P(DiskFaults, AMixOfInterruptsAndShortTransfersChangesNothing) {
  std::atomic<uint64_t> calls = 0;
  inject([&](const DiskCall& call) {
    Random random(RandomKey(calls++).with("fault"));
    const int64_t choice = random.below(4);
    if (choice == 0) return DiskFault{.error = EINTR};
    if (choice == 1 && (call.kind == Kind::kRead || call.kind == Kind::kWrite)) {
      return DiskFault{.error = EAGAIN};
    }
    return choice == 2 ? DiskFault{.most_bytes = 1 + random.below(call.bytes + 1)} : DiskFault{};
  });
  std::string bytes = random_bytes(5'000'000);
  const auto file = BlockFile::create(disk(), folder() / "data");
  put(*file, 0, bytes);
  const std::vector<Extent> rows = strided(300, 1000, 15'000);
  file->write(rows, [&](size_t row, std::span<std::byte> out) {
    std::memset(out.data(), 'r', out.size());
    std::memset(&bytes[rows[row].offset], 'r', out.size());
  });
  file->seal();
  EXPECT_TRUE(get_all(*BlockFile::open(disk(), folder() / "data")) == bytes);
}

TEST_P(DiskFaults, NoProgressEndsInAnError) {
  const auto file = scratch_with("bytes");
  inject(on_every(Kind::kRead, {.error = EINTR}));
  EXPECT_THAT([&] { get_all(*file); }, Refuses<Error>("cannot read", "Interrupted"));
  inject(on_every(Kind::kRead, {.most_bytes = 0}));
  EXPECT_THAT([&] { get_all(*file); }, Refuses<Error>("scratch file", "truncated"));
  inject(on_every(Kind::kWrite, {.most_bytes = 0}));
  EXPECT_THAT([&] { put(*file, 0, "x"); }, Refuses<Error>("cannot write"));
}

TEST_P(DiskFaults, AFailedReadLeavesNothingInFlight) {
  const std::string bytes = random_bytes(600 * kBlock);
  const auto file = scratch_with(bytes);
  const std::vector<Extent> extents = strided(300, 100, 2 * kBlock);
  inject(on_byte(Kind::kRead, 20 * kBlock, {.error = EIO}));
  EXPECT_THAT([&] { file->read(extents, ignore_bytes); },
              Refuses<Error>(disk()->scratch_folder().string(), "Input/output error"));
  inject({});
  EXPECT_TRUE(get_all(*file) == bytes);
  EXPECT_THAT([&] { file->read(extents, [](size_t, auto) { throw Error("gave up"); }); },
              Refuses<Error>("gave up"));
  EXPECT_TRUE(get_all(*file) == bytes);
}

TEST_P(DiskFaults, AFlippedBitIsNeitherHandedOverNorWrittenBack) {
  const auto file = scratch_with(random_bytes(3 * kBlock));
  inject(on_every(Kind::kRead, {.flipped_bit = 30'000}));
  const auto never = [](size_t, std::span<const std::byte>) { ADD_FAILURE(); };
  EXPECT_THAT([&] { file->read(strided(1, 10, 0), never); }, Refuses<Error>("checksum"));
  EXPECT_THAT([&] { put(*file, kBlock, "x"); }, Refuses<Error>("byte 4096", "checksum"));
}

TEST_P(DiskFaults, AFailedWriteLosesItsBlocksUntilTheyAreWrittenAgain) {
  const std::string old_bytes = random_bytes(2000 * kBlock);
  const std::string new_bytes = random_bytes(1500 * kBlock, 1);
  const auto file = BlockFile::create(disk(), folder() / "data");
  put(*file, 0, old_bytes);
  inject(on_byte(Kind::kWrite, 200 * kBlock, {.error = EIO}));
  EXPECT_THAT([&] { put(*file, 0, new_bytes); }, Refuses<Error>("/data", "Input/output error"));
  inject({});
  for (const int64_t block : {0, 200, 1499}) {
    EXPECT_THAT([&] { get(*file, block * kBlock, 1); }, Refuses<Error>("a failed write"));
  }
  EXPECT_THAT([&] { put(*file, 10, "part"); }, Refuses<Error>("a failed write"));
  EXPECT_THAT([&] { file->seal(); }, Refuses<Error>("a write to it failed"));
  put(*file, 0, new_bytes);
  EXPECT_TRUE(get_all(*file) == new_bytes + old_bytes.substr(new_bytes.size()));
}

TEST_P(DiskFaults, AWriterThatThrowsSparesOtherBlocks) {
  const std::string bytes = random_bytes(200 * kBlock);
  const auto file = scratch_with(bytes);
  const auto give = [](size_t index, std::span<std::byte> out) {
    if (index == 90) throw Error("gave up");
    std::memset(out.data(), 0, out.size());
  };
  EXPECT_THAT([&] { file->write(strided(100, kBlock, 2 * kBlock), give); },
              Refuses<Error>("gave up"));
  EXPECT_THAT([&] { get(*file, 190 * kBlock, 1); }, Refuses<Error>("a failed write"));
  EXPECT_EQ(get(*file, kBlock, kBlock), bytes.substr(kBlock, kBlock));
}

TEST_P(DiskFaults, AFullDiskNamesTheFolderAndTheRemedy) {
  const auto full = Refuses<Error>(disk()->scratch_folder().string(), "full", "set scratch");
  for (const int error : {ENOSPC, EDQUOT, EFBIG}) {
    inject(on_every(Kind::kReserve, {.error = error}));
    EXPECT_THAT([&] { BlockFile::scratch(disk(), 1); }, full);
    EXPECT_THAT([&] { scratch_with("x"); }, full);
    inject(on_every(Kind::kWrite, {.error = error}));
    EXPECT_THAT([&] { scratch_with("x"); }, full);
    EXPECT_THAT([&] { sealed_with("x"); }, Refuses<Error>("sealed.bin", "full"));
  }
  EXPECT_THAT([&] { BlockFile::scratch(disk(), int64_t{1} << 59); }, full);
}

TEST_P(DiskFaults, ReservingIsOptionalAndSyncingIsNot) {
  inject(on_every(Kind::kReserve, {.error = EOPNOTSUPP}));
  EXPECT_EQ(get_all(*scratch_with("bytes")), "bytes");
  inject(on_every(Kind::kSync, {.error = EIO}));
  EXPECT_THAT([&] { sealed_with("x"); }, Refuses<Error>("cannot sync", "sealed.bin"));
}

}  // namespace
}  // namespace hindsight::test
