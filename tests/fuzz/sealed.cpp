#include <hindsight/io/disk/block_checksum.h>
#include <hindsight/io/disk/blocks.h>
#include <hindsight/tests/fuzz/sealed.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::fuzz {

std::string sealed(std::string contents) {
  const int64_t size = std::ssize(contents);
  contents.resize(disk_io::padded(size));
  std::vector<uint32_t> checksums;
  for (int64_t block = 0; block < disk_io::blocks_for(size); ++block) {
    const auto bytes = std::as_bytes(std::span(contents)).subspan(block * disk_io::kBlock);
    checksums.push_back(disk_io::block_checksum(bytes.data(), block));
  }
  contents += test::bytes_of(checksums);
  contents.resize(disk_io::padded(std::ssize(contents) + int64_t{kTrailerBytes}) - kTrailerBytes);
  return contents + "HSBLOCKS" + test::bytes_of<int64_t>({1, size}) +
         test::bytes_of<uint64_t>({disk_io::file_checksum(checksums, size)});
}

std::string contents_of(const std::filesystem::path& block_file) {
  const auto file = BlockFile::open(shared_disk(), block_file);
  std::string contents(file->size(), '\0');
  file->read(0, std::as_writable_bytes(std::span(contents)));
  return contents;
}

std::shared_ptr<Disk> shared_disk() {
  static const auto disk = std::make_shared<Disk>();
  return disk;
}

}  // namespace hindsight::fuzz
