
#include <hindsight/engine/loading/sample_file.h>
#include <hindsight/io/disk/blocks.h>

namespace hindsight {
namespace {

template <typename Visit>
void for_each_array(Sample& sample, const Visit& visit) {
  visit(sample.rising);  // First, for `rising_nodes`.
  visit(sample.nodes);
  visit(sample.reached);
  visit(sample.places);
  visit(sample.degrees);
  visit(sample.edges.offsets);
  visit(sample.edges.columns);
  visit(sample.edges.values);
  visit(sample.attributes.values);
}

template <typename T>
void read_extent(const BlockFile& file, Extent extent, std::vector<T>& values) {
  values.resize(extent.bytes / sizeof(T));
  if (!values.empty()) file.read(extent.offset, std::as_writable_bytes(std::span(values)));
}

}  // namespace

void SampleFile::append(Sample sample) {
  Entry entry{.attribute_width = sample.attributes.width};
  std::vector<std::byte> record;
  for_each_array(sample, [&](const auto& values) {
    const auto bytes = std::as_bytes(std::span(values));
    entry.arrays.push_back({end_ + std::ssize(record), std::ssize(bytes)});
    record.insert(record.end(), bytes.begin(), bytes.end());
  });
  // Whole blocks are written without being read first.
  constexpr int64_t kBlock = BlockFile::kBlockBytes;
  record.resize((std::ssize(record) + kBlock - 1) / kBlock * kBlock);
  file_->write(end_, record);
  end_ += std::ssize(record);
  entries_.push_back(std::move(entry));
}

Sample SampleFile::read(int64_t index) const {
  const Entry& entry = entries_.at(index);
  Sample sample{.attributes = {.width = entry.attribute_width}};
  auto extent = entry.arrays.begin();
  for_each_array(sample, [&](auto& values) { read_extent(*file_, *extent++, values); });
  sample.edges.num_columns = std::ssize(sample.nodes);
  return sample;
}

std::vector<NodeId> SampleFile::rising_nodes(int64_t index) const {
  std::vector<NodeId> nodes;
  read_extent(*file_, entries_.at(index).arrays.front(), nodes);
  return nodes;
}

}  // namespace hindsight
