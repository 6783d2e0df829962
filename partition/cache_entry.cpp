#include <algorithm>
#include <fstream>
#include <system_error>
#include <type_traits>
#include <utility>

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <hindsight/io/disk/private_folder.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/partition/cache_entry.h>

namespace hindsight {
namespace {

// A file is this header and then an int32 part per node, in the machine's byte order.
struct CacheHeader {
  std::array<char, 8> magic{'H', 'S', 'P', 'A', 'R', 'T', 'S', '\n'};
  // Raise it when the layout changes, or anything about the way that METIS is called.
  uint64_t format_version = 1;
  CacheEntry::Key key{};
  uint64_t checksum = 0;  // Of the parts.
};
static_assert(std::has_unique_object_representations_v<CacheHeader>, "no padding may reach a file");

CacheEntry::Key question_hash(const Graph& graph, int32_t parts, uint64_t seed,
                              std::string_view method) {
  const std::string settings = fmt::format("{}, {} nodes, {} edges, {} parts, seed {}", method,
                                           graph.num_nodes(), graph.num_edges(), parts, seed);
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  XXH3_128bits_update(&state, settings.data(), settings.size());
  XXH3_128bits_update(&state, graph.offsets().data(), graph.offsets().size_bytes());
  XXH3_128bits_update(&state, graph.sources().data(), graph.sources().size_bytes());
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return {hash.high64, hash.low64};
}

uint64_t parts_checksum(std::span<const int32_t> part_of) {
  return XXH3_64bits(part_of.data(), part_of.size_bytes());
}

template <typename Value>
bool read_values(std::istream& file, std::span<Value> values) {
  file.read(reinterpret_cast<char*>(values.data()), std::ssize(std::as_bytes(values)));
  return file.good();
}

template <typename Value>
void write_values(std::ostream& file, std::span<const Value> values) {
  file.write(reinterpret_cast<const char*>(values.data()), std::ssize(std::as_bytes(values)));
}

}  // namespace

CacheEntry::CacheEntry(const std::filesystem::path& folder, const Graph& graph, int32_t parts,
                       uint64_t seed, std::string_view method)
    : nodes_(graph.num_nodes()),
      parts_(parts),
      key_(question_hash(graph, parts, seed, method)),
      path_(folder / fmt::format("{:016x}{:016x}.parts", key_[0], key_[1])) {}

CacheEntry::Contents CacheEntry::read() const {
  std::error_code unreachable;
  if (!std::filesystem::is_regular_file(path_, unreachable)) return {};
  std::ifstream file(path_, std::ios::binary);
  if (!file) return {.fault = "cannot be read"};

  const CacheHeader expected{.key = key_};
  CacheHeader header;
  if (!read_values(file, std::span(&header, 1))) return {.fault = "is truncated"};
  if (header.magic != expected.magic) return {.fault = "is not a partition file"};
  if (header.format_version != expected.format_version) {
    return {.fault = fmt::format("has format version {}, not {}", header.format_version,
                                 expected.format_version)};
  }
  if (header.key != expected.key) return {.fault = "belongs to another graph or other settings"};

  std::vector<int32_t> part_of(nodes_);
  if (!read_values<int32_t>(file, part_of)) return {.fault = "is truncated"};
  const auto is_a_part = [&](int32_t part) { return part >= 0 && part < parts_; };
  if (file.peek() != std::ifstream::traits_type::eof() ||
      header.checksum != parts_checksum(part_of) || !std::ranges::all_of(part_of, is_a_part)) {
    return {.fault = "is corrupt"};
  }
  return {.part_of = std::move(part_of)};
}

void CacheEntry::write(std::span<const int32_t> part_of) const {
  const CacheHeader header{.key = key_, .checksum = parts_checksum(part_of)};
  write_file_atomically(path_, [&](std::ostream& file) {
    write_values(file, std::span(&header, 1));
    write_values(file, part_of);
  });
  make_private(path_);
}

}  // namespace hindsight
