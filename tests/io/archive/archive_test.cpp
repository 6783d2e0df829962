#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/tests/io/archive/test_archives.h>
#include <hindsight/tests/io/test_files.h>
#include <hindsight/tests/support/held_bytes.h>

namespace hindsight::test {
namespace {

constexpr int64_t kPlenty = 1 << 24;

std::string random_digits(int64_t count) {
  Random random(RandomKey(1).with("digits"));
  std::string text;
  while (std::ssize(text) < count) text += static_cast<char>('0' + random.below(10));
  return text;
}

std::string gunzipped(const std::string& bytes) {
  return gunzip_if_needed(stream_of_bytes("a.gz", bytes))->read_all(kPlenty);
}

TEST(ByteStream, TellsGzipByContentAndPeeksWithoutConsuming) {
  const ScratchFolder folder;
  const std::string text = random_digits(300'000);
  write_bytes(folder / "plain.gz", text);
  write_bytes(folder / "packed.txt", gzipped(text));
  for (const char* name : {"plain.gz", "packed.txt"}) {
    const auto stream = open_stream(folder / name);
    EXPECT_EQ(stream->peek(5), text.substr(0, 5));
    EXPECT_EQ(stream->read_all(kPlenty), text);
    EXPECT_EQ(stream->stored_position(), stream->stored_size());
    EXPECT_EQ(stream->peek(1), "");
  }
  EXPECT_THAT([&] { open_stream(folder / "plain.gz")->read_all(9); }, Refuses("over 9 bytes"));
}

TEST(ByteStream, JoinsThePartsOfAGzipFile) {
  EXPECT_EQ(gunzipped(gzipped("ab") + gzipped("") + gzipped("c") + std::string(9, '\0')), "abc");
}

TEST(ByteStream, RefusesCutAndAlteredGzip) {
  std::string packed = gzipped(random_digits(50));
  for (size_t size = 2; size < packed.size(); ++size) {
    EXPECT_THAT([&] { gunzipped(packed.substr(0, size)); }, Refuses("a.gz", "cut short"));
  }
  EXPECT_THAT([&] { gunzipped(packed + "more"); }, Refuses("a.gz", "damaged"));
  ++packed[packed.size() - 6];
  EXPECT_THAT([&] { gunzipped(packed); }, Refuses("a.gz", "damaged"));
}

TEST(ByteStream, LimitsInflation) {
  std::string parts;
  const std::string part = gzipped(std::string(1 << 20, '\0'));
  for (int i = 0; i < 100; ++i) parts += part;
  const auto nested = gunzip_if_needed(gunzip_if_needed(stream_of_bytes("a.gz", gzipped(parts))));
  std::vector<std::byte> piece(1 << 20);
  const auto drain = [&] {
    while (nested->read(piece) > 0) {
    }
  };
  EXPECT_THAT(drain, Refuses("a.gz", "inflates"));
}

TEST(ZipArchive, StreamsMembersSideBySideAndOutlivingTheArchive) {
  const ScratchFolder folder;
  const std::string text = random_digits(200'000);
  for (const int32_t method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    write_zip(folder / "a.zip", {{"d/", ""}, {"d/text", text}, {"empty", ""}}, method);
    ASSERT_TRUE(is_zip_file(folder / "a.zip"));
    std::optional<ZipArchive> archive(folder / "a.zip");
    EXPECT_EQ(archive->members().front().kind, ZipMember::Kind::kFolder);
    EXPECT_EQ(archive->find("text"), nullptr);
    EXPECT_EQ(archive->open(*archive->find("empty"))->read_all(0), "");
    const auto first = archive->open(*archive->find("d/text"));
    const auto second = archive->open(*archive->find("d/text"));
    archive.reset();
    EXPECT_EQ(first->peek(100'000), text.substr(0, 100'000));
    EXPECT_EQ(second->read_all(kPlenty), text);
    EXPECT_EQ(first->read_all(kPlenty), text);
  }
}

TEST(ZipArchive, ReadsWhatDeflatesBest) {
  const ScratchFolder folder;
  const std::string zeros(kPlenty, '\0');
  write_zip(folder / "a.zip", {{"zeros", zeros}}, ZIP_CM_DEFLATE, 9);
  const ZipArchive archive(folder / "a.zip");
  EXPECT_GT(kPlenty / archive.members().front().stored_size, 1020);
  EXPECT_TRUE(archive.open(archive.members().front())->read_all(kPlenty) == zeros);
}

TEST(ZipArchive, RefusesCutAlteredAndLyingArchives) {
  const ScratchFolder folder;
  const auto reading = [&](const std::string& bytes) {
    write_bytes(folder / "b.zip", bytes);
    return [&] {
      const ZipArchive archive(folder / "b.zip");
      archive.open(archive.members().front())->read_all(kPlenty);
    };
  };
  write_zip(folder / "a.zip", {{"text", random_digits(1000)}});
  const std::string whole = read_bytes(folder / "a.zip");
  const auto with_field = [&](size_t offset, uint32_t value) {
    return std::string(whole).replace(whole.rfind("PK\1\2") + offset, 4,
                                      bytes_of<uint32_t>({value}));
  };
  EXPECT_THAT(reading(whole.substr(0, 300)), Refuses("b.zip", "not a whole zip"));
  EXPECT_THAT(reading(with_field(16, 7)), Refuses("b.zip/text", "damaged"));
  EXPECT_THAT(reading(with_field(20, 1'000'000)), Refuses("b.zip", "claim more"));
  EXPECT_THAT(reading(with_field(24, 999)), Refuses("b.zip/text", "damaged"));
  EXPECT_THAT(reading(with_field(24, 1001)), Refuses("b.zip/text", "damaged"));
  EXPECT_THAT(reading(with_field(24, 60'000'000)), Refuses("b.zip/text", "more than it can hold"));
  EXPECT_THAT(reading(with_field(24, 4'000'000'000)), Refuses("b.zip/text", "inflates"));
}

}  // namespace
}  // namespace hindsight::test
