#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include <hindsight/io/disk/disk.h>

namespace hindsight {

/// A run of a file's bytes, at any alignment.
struct Extent {
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// An array of bytes on disk, moved in aligned blocks, each checked against a checksum in RAM.
/// Bytes that were never written read as zero, at no cost.
///
/// Any number of threads may read at once; a write needs the file to itself. Every failure is
/// thrown, names the file and the cause, and leaves no request in flight. Damage to a sealed file
/// is an InputError; all else is an Error.
class BlockFile {
 public:
  static constexpr int64_t kBlockBytes = 4096;
  /// Extents up to this long keep the queue deep. Cut longer runs, at rows for example.
  static constexpr int64_t kGoodExtentBytes = int64_t{256} << 10;

  /// A file without a name in the disk's scratch folder, which is gone when this object or the
  /// process is. Its size is `bytes`, reserved now so that a full disk shows before any work.
  static std::shared_ptr<BlockFile> scratch(std::shared_ptr<Disk> disk, int64_t bytes = 0);
  /// A new file, which `open` refuses until it is sealed.
  static std::shared_ptr<BlockFile> create(std::shared_ptr<Disk> disk,
                                           const std::filesystem::path& path);
  /// A sealed file, for reading. A `remedy` ends each message on damage, in place of the usual one.
  static std::shared_ptr<BlockFile> open(std::shared_ptr<Disk> disk,
                                         const std::filesystem::path& path,
                                         std::string_view remedy = {});

  /// The RAM that the checksums of a file of `bytes` take.
  static int64_t index_bytes(int64_t bytes);

  BlockFile(const BlockFile&) = delete;
  BlockFile& operator=(const BlockFile&) = delete;
  ~BlockFile();

  int64_t size() const;

  using Take = std::function<void(size_t extent, std::span<const std::byte> bytes)>;
  using Give = std::function<void(size_t extent, std::span<std::byte> bytes)>;

  /// Hands each extent to `take`, whole and once, on the calling thread and in any order. Extents
  /// must rise without overlap. Those that share a block, or lie in neighbouring ones, travel in
  /// one request. Reading past the end is an error only in a sealed file.
  void read(std::span<const Extent> extents, const Take& take) const;
  void read(int64_t offset, std::span<std::byte> out) const;

  /// The same for writing: `give` fills each extent. The file grows as needed. A block that is
  /// covered only in part keeps its other bytes, which costs a read. After a failure, the blocks
  /// that the extents touch cannot be read until they are written whole.
  void write(std::span<const Extent> extents, const Give& give);
  void write(int64_t offset, std::span<const std::byte> bytes);

  /// Appends the checksums, and syncs. The file can then only be read.
  void seal();
  /// A hash of a sealed file's contents.
  uint64_t checksum() const;

 private:
  struct State;
  explicit BlockFile(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace hindsight
