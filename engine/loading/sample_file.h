#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <hindsight/core/sampler.h>
#include <hindsight/io/disk/block_file.h>

namespace hindsight {

/// Samples in a scratch file. Once all are written, any number of threads may read.
class SampleFile {
 public:
  explicit SampleFile(std::shared_ptr<Disk> disk) : file_(BlockFile::scratch(std::move(disk))) {}

  void append(Sample sample);
  Sample read(int64_t index) const;
  std::vector<NodeId> rising_nodes(int64_t index) const;

 private:
  struct Entry {
    std::vector<Extent> arrays;
    int64_t attribute_width = 0;
  };

  std::shared_ptr<BlockFile> file_;
  std::vector<Entry> entries_;
  int64_t end_ = 0;
};

}  // namespace hindsight
