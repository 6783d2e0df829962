// The small records that Hindsight writes, told apart by the name of the first file.

#include <array>

#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/io/disk/blocks.h>
#include <hindsight/io/fetch/partial_file.h>
#include <hindsight/io/fetch/unpack.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/stored/manifest.h>
#include <hindsight/partition/cache_entry.h>
#include <hindsight/tests/fuzz/sealed.h>
#include <hindsight/tests/fuzz/targets.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::fuzz {
namespace {

bool read_checkpoint_parts(const Files& files) {
  if (!files.contains("rest")) return false;
  const std::string& header = files.at("header");
  const std::string length = test::bytes_of<int64_t>({std::ssize(header)});
  const test::ScratchFolder folder;
  test::write_bytes(folder / "checkpoint", sealed(length + header + files.at("rest")));
  const OpenCheckpoint opened = open_checkpoint(folder / "checkpoint", shared_disk());
  for (const auto& [name, array] : opened.contents.arrays) array.stream([](auto) {});
  std::array<std::byte, 8> row{};
  if (opened.histories) opened.histories(row);
  return true;
}

Files checkpoint_seed() {
  const EpochReport epoch{.scores = {.val = Scores{{{"accuracy", 0.5}, {"roc_auc", 0.75}}}},
                          .history_error = {0.25}};
  const auto eight_bytes = [](const ByteSink& sink) { sink(std::vector<std::byte>(8)); };
  const Checkpoint checkpoint{
      .graph = {.schema = {.nodes = 3, .labels = {.num_classes = 2, .names = {"p", "q"}}}},
      .epochs = {epoch},
      .arrays = {{"w", {"float32", {2, 1}, 8, eight_bytes}}}};
  const test::ScratchFolder folder;
  write_checkpoint(folder / "checkpoint", shared_disk(), checkpoint, eight_bytes);
  const std::string contents = contents_of(folder / "checkpoint");
  const auto length = value_at<int64_t>(contents, 0);
  return {{"header", contents.substr(sizeof(length), length)},
          {"rest", contents.substr(sizeof(length) + length)}};
}

constexpr size_t kPartsChecksumAt = 32;
constexpr size_t kPartsAt = 40;

CacheEntry entry_in(const test::ScratchFolder& folder) {
  return {folder.path(), build_graph(4, EdgeChunk()), 2, 0, "METIS"};
}

bool read_parts(std::string bytes) {
  if (bytes.size() >= kPartsAt) {
    const uint64_t checksum = std::stoull(hash_text(bytes.substr(kPartsAt)), nullptr, 16);
    bytes.replace(kPartsChecksumAt, sizeof(checksum), test::bytes_of<uint64_t>({checksum}));
  }
  const test::ScratchFolder folder;
  const CacheEntry entry = entry_in(folder);
  test::write_bytes(entry.path(), bytes);
  const auto [part_of, fault] = entry.read();
  require(part_of.size() == (fault.empty() ? 4 : 0), "each node has a part, or there is a fault");
  for (const int32_t part : part_of) require(part == 0 || part == 1, "parts are in range");
  return fault.empty();
}

// The bytes are a seal's trailer and then its table, without the zeros between them.
bool read_seal_of_one_block(const std::string& bytes) {
  if (bytes.size() < kTrailerBytes) return false;
  std::string file = sealed("contents");
  file.replace(disk_io::kBlock, bytes.size() - kTrailerBytes, bytes.substr(kTrailerBytes));
  file.replace(file.size() - kTrailerBytes, kTrailerBytes, bytes.substr(0, kTrailerBytes));
  const test::ScratchFolder folder;
  test::write_bytes(folder / "file", file);
  require(contents_of(folder / "file") == "contents", "a seal admits only what was sealed");
  return true;
}

bool read_record(const Files& files) {
  const auto& [kind, bytes] = *files.begin();
  if (kind == "header") return read_checkpoint_parts(files);
  if (kind == "parts") return read_parts(bytes);
  if (kind == "seal") return read_seal_of_one_block(bytes);
  if (kind == "edition") {
    const fetch::Edition edition = fetch::parse_edition(bytes);
    require(edition.version.find_first_of("\r\n") == std::string::npos, "a version is one line");
    return edition.resumable();
  }
  if (!fetch::stays_inside(bytes)) return false;
  const auto landing = (std::filesystem::path("folder") / bytes).lexically_normal();
  require(*landing.begin() == "folder", "a member lands in its folder");
  return true;
}

std::vector<Files> record_seeds() {
  const test::ScratchFolder folder;
  entry_in(folder).write(std::vector{0, 1, 1, 0});
  const std::string file = sealed("contents");
  return {checkpoint_seed(),
          {{"parts", test::read_bytes(entry_in(folder).path())}},
          {{"seal", file.substr(file.size() - kTrailerBytes) + file.substr(disk_io::kBlock, 4)}},
          {{"edition", "12345 \"abc\"\n"}},
          {{"member", "./.a/.b./c"}}};
}

}  // namespace

Target records_target() {
  return {"records", record_seeds, read_record, words_in(fmt::format("{} ../ /.. //", kJsonWords))};
}

}  // namespace hindsight::fuzz
