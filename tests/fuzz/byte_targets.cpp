// Containers and arrays, read from memory.

#include <algorithm>
#include <bit>

#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/tests/fuzz/targets.h>
#include <hindsight/tests/io/archive/test_archives.h>
#include <hindsight/tests/io/test_files.h>
#include <hindsight/tests/support/held_bytes.h>

namespace hindsight::fuzz {
namespace {

constexpr int64_t kMostInflatedBytes = 1 << 20;

// `bytes` must outlive it.
Seekable seekable_over(const std::string& name, std::string_view bytes) {
  const auto read = [bytes](int64_t offset, std::span<std::byte> out) {
    require(offset >= 0 && std::ssize(out) <= std::ssize(bytes) - offset, "reads stay in the file");
    std::ranges::copy(std::as_bytes(std::span(bytes.substr(offset, out.size()))), out.begin());
  };
  return {.name = name, .size = std::ssize(bytes), .stored_size = std::ssize(bytes), .read = read};
}

// Seeking is ours, and streaming libzip's.
void read_member(const ZipArchive& archive, const ZipMember& member) {
  if (member.method == ZipMember::Method::kOther) return;
  const Seekable seekable = archive.open_seekable(member, {});
  if (seekable.size > kMostInflatedBytes) return;
  const int64_t half = seekable.size / 2;
  const std::string end = seekable.read_text(half, seekable.size - half);
  const std::string whole = seekable.read_text(0, half) + end;
  require(archive.open(member)->read_all(kMostInflatedBytes) == whole, "seeking equals streaming");
}

bool read_archive(const Files& files) {
  const auto& [name, bytes] = *files.begin();
  if (name == "gzip") {
    gunzip_if_needed(stream_of_bytes(name, bytes))->read_all(kMostInflatedBytes);
    return true;
  }
  const ZipArchive archive(seekable_over(name, bytes));
  for (const ZipMember& member : archive.members()) read_member(archive, member);
  return true;
}

std::vector<Files> archive_seeds() {
  const std::string text = "0,1\n0,2\n0,1\n0,2\n0,1\n1,2\n";
  std::vector<Files> seeds = {{{"gzip", test::gzipped(text)}},
                              {{"gzip", test::gzipped(text) + test::gzipped("2,3\n")}}};
  const test::ScratchFolder folder;
  for (const int32_t method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    test::write_zip(folder / "a.zip", {{"a/b", text}, {"c", ""}}, method);
    seeds.push_back({{"zip", test::read_bytes(folder / "a.zip")}});
  }
  // NumPy writes the 64-bit form.
  seeds.push_back(
      {{"zip", test::read_bytes(HINDSIGHT_SOURCE_DIR "/tests/io/layouts/fixtures/deflated.npz")}});
  return seeds;
}

bool read_npy(const Files& files) {
  const auto& [name, bytes] = *files.begin();
  if (read_npy_strings(seekable_over(name, bytes))) return true;
  const Array array = open_npy(seekable_over(name, bytes));
  const std::vector<double> values = array.read_all();
  require(values.size() < bytes.size(), "each element takes a byte");
  const std::vector<double> swapped = array.transposed().read_all();
  for (int64_t at = 0; at < array.size(); ++at) {
    const int64_t mirror = (at % array.columns() * array.rows()) + (at / array.columns());
    require(std::bit_cast<uint64_t>(values[at]) == std::bit_cast<uint64_t>(swapped[mirror]),
            "rows are the columns of the transpose");
  }
  return true;
}

std::vector<Files> npy_seeds() {
  std::vector<Files> seeds = {
      {{"npy", npy_header({"<U2", {2}}) + test::bytes_of<uint32_t>({'a', 0, 0xe9, 0x1f600})}},
      {{"npy", npy_header({"|S2", {2}}) + "abcd"}}};
  for (const std::string& dtype : words_in("|b1 |u1 <i2 >u4 <i8 <f2 >f4 <f8")) {
    const std::string elements(size_t{6} * (dtype.back() - '0'), '\1');
    seeds.push_back({{"npy", npy_header({dtype, {6}}) + elements}});
    seeds.push_back({{"npy", npy_header({dtype, {2, 3}, true}) + elements}});
  }
  return seeds;
}

}  // namespace

Target archive_target() {
  return {"archive", archive_seeds, read_archive,
          words_in("PK\3\4 PK\1\2 PK\5\6 PK\6\6 PK\6\7 PK\7\10 \x1f\x8b\x08 \xff\xff\xff\xff")};
}

Target npy_target() {
  return {"npy", npy_seeds, read_npy,
          words_in("'descr': 'fortran_order': 'shape': True False (), (0, 0,) L, [( <c8 <U1 |O")};
}

}  // namespace hindsight::fuzz
