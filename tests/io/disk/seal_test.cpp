#include <fstream>
#include <sstream>

#include <hindsight/tests/io/disk/disk_fixture.h>

namespace hindsight::test {
namespace {

using SealedFiles = DiskFixture;
HINDSIGHT_ON_EVERY_DISK(SealedFiles);

std::string raw_contents(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void overwrite(const std::filesystem::path& path, int64_t offset, const std::string& bytes) {
  std::fstream(path, std::ios::binary | std::ios::in | std::ios::out).seekp(offset) << bytes;
}

TEST_P(SealedFiles, BeginWithTheirPlainBytesAndReadBack) {
  // The checksums of 1,016 blocks fill the trailer's block; one more needs another.
  for (const int64_t size : {int64_t{0}, int64_t{1}, kBlock, 1016 * kBlock, 1016 * kBlock + 1}) {
    const std::string bytes = random_bytes(size);
    const std::filesystem::path path = sealed_with(bytes);
    EXPECT_TRUE(raw_contents(path).starts_with(bytes)) << size;
    EXPECT_TRUE(get_all(*BlockFile::open(disk(), path)) == bytes) << size;
  }
}

TEST_P(SealedFiles, HoldMoreChecksumsThanFitInABuffer) {
  constexpr int64_t kFar = int64_t{4100} << 20;
  const auto file = BlockFile::create(disk(), folder() / "sparse");
  put(*file, kFar, "far");
  file->seal();
  EXPECT_EQ(get(*BlockFile::open(disk(), folder() / "sparse"), kFar - 1, 4),
            '\0' + std::string("far"));
}

TEST_P(SealedFiles, HaveAChecksumOfTheirContentsAlone) {
  const auto checksum_of = [&](const std::string& bytes) {
    return BlockFile::open(disk(), sealed_with(bytes))->checksum();
  };
  const auto with_hole = BlockFile::create(disk(), folder() / "hole");
  put(*with_hole, 9000, "end");
  EXPECT_THAT([&] { with_hole->checksum(); }, Refuses<Error>("until sealed"));
  with_hole->seal();
  const std::string bytes = std::string(9000, '\0') + "end";
  EXPECT_EQ(get_all(*with_hole), bytes);
  EXPECT_EQ(with_hole->checksum(), checksum_of(bytes));
  EXPECT_NE(with_hole->checksum(), checksum_of(bytes + '\0'));
  EXPECT_NE(checksum_of("a"), checksum_of("b"));
}

// Files on users' disks depend on this number.
TEST_P(SealedFiles, KeepTheirFormat) {
  const std::filesystem::path path = sealed_with(std::string(5000, 'x'));
  EXPECT_EQ(BlockFile::open(disk(), path)->checksum(), 0xD3DB74EAC2CDAFC5U);
  EXPECT_EQ(raw_contents(path).substr(3 * kBlock - 32, 8), "HSBLOCKS");
}

TEST_P(SealedFiles, RefuseWritesAndReadsPastTheEnd) {
  const auto file = BlockFile::open(disk(), sealed_with("four"));
  EXPECT_THAT([&] { put(*file, 0, "x"); }, Refuses<Error>("sealed.bin", "is sealed"));
  EXPECT_THAT([&] { get(*file, 1, 4); }, Refuses("sealed.bin", "holds only 4"));
}

TEST_P(SealedFiles, AreRefusedWhenMissingOrUnfinished) {
  const auto opening = [&](const char* name) {
    return [this, name] { BlockFile::open(disk(), folder() / name); };
  };
  EXPECT_THAT(opening("data"), Refuses("/data", "No such file"));
  EXPECT_THAT(opening("."), Refuses("is no file"));
  put(*BlockFile::create(disk(), folder() / "data"), 0, random_bytes(9000));
  EXPECT_THAT(opening("data"), Refuses("/data", "never finished"));
}

TEST_P(SealedFiles, AreRefusedWhenTruncatedOrExtended) {
  for (const int64_t length : {0, 100, 4096, 12'288, 16'383, 16'385, 20'480}) {
    const std::filesystem::path path = sealed_with(random_bytes(9000));
    std::filesystem::resize_file(path, length);
    EXPECT_THAT([&] { BlockFile::open(disk(), path); },
                Refuses("sealed.bin", "truncated", "extended"));
  }
  const std::filesystem::path path = sealed_with(random_bytes(9000));
  overwrite(path, 16'384, raw_contents(path));
  EXPECT_THAT([&] { BlockFile::open(disk(), path); }, Refuses("extended", "32768 bytes"));
}

TEST_P(SealedFiles, NoticeATruncationWhileOpen) {
  for (const int64_t length : {8192, 5000, 0}) {
    const auto file = BlockFile::open(disk(), sealed_with(random_bytes(20'000)));
    std::filesystem::resize_file(folder() / "sealed.bin", length);
    EXPECT_THAT([&] { get_all(*file); },
                Refuses("sealed.bin is truncated", fmt::format("no byte {}", length)));
  }
}

TEST_P(SealedFiles, NoticeAFlippedBitAnywhere) {
  const std::filesystem::path path = sealed_with(random_bytes(5000));
  const std::string intact = raw_contents(path);
  // Contents, their padding, the checksums and theirs; then every byte of the trailer.
  std::vector<int64_t> places = {0, 4999, 5000, 8191, 8192, 8199, 8200, 3 * kBlock - 33};
  for (int64_t back = 1; back <= 32; ++back) places.push_back(3 * kBlock - back);
  for (const int64_t place : places) {
    overwrite(path, place, {static_cast<char>(intact[place] ^ (1 << place % 8))});
    EXPECT_THAT([&] { get_all(*BlockFile::open(disk(), path)); }, Refuses("sealed.bin", "damaged"))
        << place;
    overwrite(path, place, {intact[place]});
  }
  EXPECT_EQ(get_all(*BlockFile::open(disk(), path)), intact.substr(0, 5000));
}

TEST_P(SealedFiles, GiveEqualBlocksDifferentChecksums) {
  const std::string bytes = random_bytes(2 * kBlock);
  const std::string whole = raw_contents(sealed_with(bytes.substr(0, kBlock) + bytes));
  EXPECT_NE(whole.substr(3 * kBlock, 4), whole.substr(3 * kBlock + 4, 4));
}

TEST_P(SealedFiles, AreRefusedInALaterVersion) {
  const std::filesystem::path path = sealed_with("x");
  overwrite(path, 2 * kBlock - 24, "\2");
  EXPECT_THAT([&] { BlockFile::open(disk(), path); },
              Refuses("sealed.bin", "format version 2", "later Hindsight"));
}

}  // namespace
}  // namespace hindsight::test
