#pragma once

#include <cerrno>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/disk/faults.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {

inline constexpr int64_t kBlock = BlockFile::kBlockBytes;
using Kind = DiskCall::Kind;
using Faults = std::function<DiskFault(const DiskCall&)>;

inline std::string random_bytes(int64_t count, uint64_t seed = 0) {
  Random random(RandomKey(seed).with("bytes"));
  std::string bytes(count + 8, '\0');
  for (int64_t at = 0; at < count; at += 8) {
    const uint64_t bits = random.bits();
    std::memcpy(&bytes[at], &bits, 8);
  }
  bytes.resize(count);
  return bytes;
}

inline void put(BlockFile& file, int64_t offset, const std::string& bytes) {
  file.write(offset, std::as_bytes(std::span(bytes)));
}

inline std::string get(const BlockFile& file, int64_t offset, int64_t count) {
  std::string bytes(count, '?');
  file.read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

inline std::string get_all(const BlockFile& file) { return get(file, 0, file.size()); }

/// `count` extents of `bytes`, one every `stride`.
inline std::vector<Extent> strided(int64_t count, int64_t bytes, int64_t stride) {
  std::vector<Extent> extents(count);
  for (int64_t index = 0; index < count; ++index) extents[index] = {index * stride, bytes};
  return extents;
}

inline void ignore_bytes(size_t, std::span<const std::byte>) {}

inline Faults on_every(Kind kind, DiskFault fault) {
  return [=](const DiskCall& call) { return call.kind == kind ? fault : DiskFault{}; };
}

/// Runs a test on each way to the disk: "uring", "pread" and "buffered".
class DiskFixture : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const bool uring = GetParam() == "uring";
    if (uring && !uring_available()) GTEST_SKIP() << "the kernel refuses io_uring";
    const auto faults = [this](const DiskCall& call) {
      if (call.kind == Kind::kOpenDirect && GetParam() == "buffered") {
        return DiskFault{.error = EINVAL};
      }
      return faults_ ? faults_(call) : DiskFault{};
    };
    disk_ = std::make_shared<Disk>(DiskOptions{uring ? IoMethod::kUring : IoMethod::kPread,
                                               folder_ / "scratch", inject_faults(faults)});
  }

  const std::shared_ptr<Disk>& disk() const { return disk_; }
  const ScratchFolder& folder() const { return folder_; }
  void inject(Faults faults) { faults_ = std::move(faults); }

  std::shared_ptr<BlockFile> scratch_with(const std::string& bytes) const {
    auto file = BlockFile::scratch(disk_);
    put(*file, 0, bytes);
    return file;
  }

  std::filesystem::path sealed_with(const std::string& bytes) const {
    const auto file = BlockFile::create(disk_, folder_ / "sealed.bin");
    put(*file, 0, bytes);
    file->seal();
    return folder_ / "sealed.bin";
  }

  DiskTraffic traffic_of(const std::function<void()>& work) const {
    const DiskTraffic before = disk_->traffic();
    work();
    const DiskTraffic after = disk_->traffic();
    return {after.read_bytes - before.read_bytes, after.written_bytes - before.written_bytes,
            after.requests - before.requests};
  }

 private:
  ScratchFolder folder_;
  Faults faults_;
  std::shared_ptr<Disk> disk_;
};

#define HINDSIGHT_ON_EVERY_DISK(suite)                                                    \
  INSTANTIATE_TEST_SUITE_P(Disks, suite, ::testing::Values("uring", "pread", "buffered"), \
                           [](const auto& way) { return way.param; })

}  // namespace hindsight::test
