#include <algorithm>
#include <cstring>
#include <mutex>

#include <hindsight/core/memory.h>
#include <hindsight/history/row_requests.h>
#include <hindsight/history/stores.h>

namespace hindsight {
namespace {

// Cuts at whole blocks, even within a row, so that no two extents share a block.
void append_cut(std::vector<Extent>& extents, int64_t begin, int64_t end) {
  constexpr int64_t kStep = BlockFile::kGoodExtentBytes;
  while (begin < end) {
    const int64_t cut = std::min(((begin / kStep) + 1) * kStep, end);
    extents.push_back({begin, cut - begin});
    begin = cut;
  }
}

class OutboxStore final : public EncodedStore {
 public:
  OutboxStore(std::shared_ptr<BlockFile> file, std::shared_ptr<const OutboxLayout> layout,
              int64_t width, RowType type)
      : EncodedStore(layout->num_nodes(), width, type),
        file_(std::move(file)),
        layout_(std::move(layout)),
        offsets_(layout_->offsets(encoded_bytes())),
        cached_(layout_->cached_rows() * encoded_bytes()) {}

  void write(std::span<const RowBlock> blocks, const float* batch) override {
    int32_t writer = 0;
    NodeRange own;
    std::vector<const float*> sources;
    for (const RowBlock& block : rising_blocks(blocks, rows())) {
      for (int64_t r = 0; r < block.count; ++r) {
        const auto row = static_cast<NodeId>(block.store_row + r);
        if (!own.contains(row)) {
          if (!sources.empty()) write_own(writer, sources);
          writer = layout_->batch_of(row);
          own = layout_->own(writer);
          sources.assign(own.size(), nullptr);
        }
        sources[row - own.begin] = batch + ((block.batch_row + r) * width());
      }
    }
    if (!sources.empty()) write_own(writer, sources);
  }

  void gather(std::span<const NodeId> ids, float* out) const override {
    const RisingGather gather(*this, ids, out);
    const std::span<const NodeId> rows = gather.rows();
    auto halo = layout_->halo_copies(rows);
    if (halo) {
      const std::scoped_lock lock(counts_mutex_);
      counts_ += {.requests = std::ssize(rows), .hits = std::ssize(rows) - std::ssize(*halo)};
    }
    const auto copies = halo ? std::move(*halo) : layout_->first_copies(rows);
    RowExtents runs(encoded_bytes());
    for (const auto& copy : copies) runs.add(offsets_[copy.batch] + (copy.place * encoded_bytes()));
    runs.read(*file_, [&](int64_t copy, const std::byte* from) {
      decode_row(type(), from, gather.target(copies[copy].index));
    });
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      if (const std::byte* from = cached_row(rows[i])) decode_row(type(), from, gather.target(i));
    }
    gather.copy_repeats();
  }

  CacheCounts cache_counts() const override {
    const std::scoped_lock lock(counts_mutex_);
    return counts_;
  }

 private:
  std::byte* cached_row(NodeId row) const {
    const auto slot = layout_->cache_slot(row);
    return slot ? cached_.data() + (*slot * encoded_bytes()) : nullptr;
  }

  // `sources` has the new numbers of each of the batch's own rows, or null where there are none.
  void write_own(int32_t batch, std::span<const float* const> sources) {
    const NodeId first = layout_->own(batch).begin;
    const bool as_they_are = type() == RowType::kFp32;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would be zeroed first.
    const auto staging = std::make_unique_for_overwrite<std::byte[]>(
        as_they_are ? 0 : std::ssize(sources) * encoded_bytes());
    std::vector<const std::byte*> encoded(sources.size());
    for (NodeId r = 0; r < std::ssize(sources); ++r) {
      if (sources[r] == nullptr) continue;
      const std::span row(sources[r], width());
      if (std::byte* cached = cached_row(first + r)) {
        encode_row(type(), row, cached);
      } else if (as_they_are) {
        encoded[r] = std::as_bytes(row).data();
      } else {
        encoded[r] = &staging[r * encoded_bytes()];
        encode_row(type(), row, &staging[r * encoded_bytes()]);
      }
    }
    std::vector<const std::byte*> copies;
    copies.reserve(layout_->outbox(batch).size());
    for (const NodeId row : layout_->outbox(batch)) copies.push_back(encoded[row - first]);
    write_outbox(batch, copies);
  }

  // Writes the copies that are not null. The last takes the padding with it, which spares a read.
  void write_outbox(int32_t batch, std::span<const std::byte* const> copies) {
    const int64_t start = offsets_[batch];
    const int64_t count = std::ssize(copies);
    std::vector<Extent> extents;
    for (int64_t begin = 0, end = 0; begin < count; begin = ++end) {
      while (end < count && copies[end] != nullptr) ++end;
      append_cut(extents, start + (begin * encoded_bytes()),
                 end == count ? offsets_[batch + 1] : start + (end * encoded_bytes()));
    }
    file_->write(extents, [&](size_t extent, std::span<std::byte> bytes) {
      int64_t place = (extents[extent].offset - start) / encoded_bytes();
      int64_t skipped = (extents[extent].offset - start) % encoded_bytes();
      for (; !bytes.empty() && place < count; ++place, skipped = 0) {
        const int64_t length = std::min(encoded_bytes() - skipped, std::ssize(bytes));
        std::memcpy(bytes.data(), copies[place] + skipped, length);
        bytes = bytes.subspan(length);
      }
      std::ranges::fill(bytes, std::byte{0});
    });
  }

  std::shared_ptr<BlockFile> file_;
  std::shared_ptr<const OutboxLayout> layout_;
  std::vector<int64_t> offsets_;
  PageBuffer cached_;
  mutable std::mutex counts_mutex_;
  mutable CacheCounts counts_;
};

}  // namespace

std::shared_ptr<RowStore> outbox_store(std::shared_ptr<BlockFile> file,
                                       std::shared_ptr<const OutboxLayout> layout, int64_t width,
                                       RowType type) {
  return std::make_shared<OutboxStore>(std::move(file), std::move(layout), width, type);
}

}  // namespace hindsight
