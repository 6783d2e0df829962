#include <algorithm>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/history/outbox_layout.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/rows/read_schedule.h>

namespace hindsight {

OutboxLayout::OutboxLayout(const ClusterBatches& grouping, int64_t cached_rows) {
  require_range<int64_t>("an outbox's cached rows", cached_rows, 0, INT64_MAX);
  std::vector<ClusterBatches::Group> groups = grouping.groups(0);
  std::ranges::sort(groups);
  for (const ClusterBatches::Group& group : groups) {
    if (group.back() - group.front() + 1 != std::ssize(group)) {
      throw InputError("outboxes need batches that are ranges of nodes; use fixed batching");
    }
    first_node_.push_back(grouping.clusters().nodes(group.back()).end);
  }
  reserve_outboxes(grouping, groups, cached_rows);

  std::vector<bool> posted(num_nodes());
  for (const ClusterBatches::Group& group : groups) {
    std::vector<NodeId> halo = grouping.nodes(group).halo;
    const uint64_t fingerprint = fingerprint_rows(halo);
    // Batches with the same halo share their copies.
    if (!inboxes_.contains(fingerprint)) inboxes_[fingerprint] = post(std::move(halo), posted);
  }
  for (int32_t batch = 0; batch < std::ssize(groups); ++batch) {
    for (NodeId row = own(batch).begin; row < own(batch).end; ++row) {
      if (!posted[row] && !cached_.contains(row)) outboxes_[batch].push_back(row);
    }
  }
}

int64_t OutboxLayout::bytes(int64_t nodes, int64_t batches, int64_t halo_rows) {
  // The counts of readers are gone before the outboxes are filled.
  const int64_t copies = (nodes + halo_rows) * int64_t{sizeof(NodeId)};
  const int64_t segments = std::min(halo_rows, batches * batches) * int64_t{sizeof(Segment)};
  const int64_t bit_sets = nodes / 2;
  const int64_t one_batch = 2 * copies / std::max<int64_t>(batches, 1);
  return copies + segments + bit_sets + one_batch + (256 * batches);
}

void OutboxLayout::reserve_outboxes(const ClusterBatches& grouping,
                                    std::span<const ClusterBatches::Group> groups,
                                    int64_t cached_rows) {
  std::vector<int32_t> readers(num_nodes());
  for (const ClusterBatches::Group& group : groups) {
    for (const NodeId row : grouping.nodes(group).halo) ++readers[row];
  }
  choose_cached(readers, cached_rows);
  std::vector<int64_t> sizes(groups.size());
  for (int32_t batch = 0; batch < std::ssize(groups); ++batch) {
    for (NodeId row = own(batch).begin; row < own(batch).end; ++row) {
      if (!cached_.contains(row)) sizes[batch] += std::max(readers[row], 1);
    }
    if (sizes[batch] > INT32_MAX) {
      throw InputError("one batch's outbox would have {} rows; use smaller batches", sizes[batch]);
    }
  }
  readers = std::vector<int32_t>();
  for (const int64_t size : sizes) outboxes_.emplace_back().reserve(size);
}

void OutboxLayout::choose_cached(std::span<const int32_t> readers, int64_t most) {
  // How many rows have each number of readers, and then how many of those are cached.
  std::vector<int64_t> quota(first_node_.size());
  for (const int32_t count : readers) ++quota[count];
  for (int64_t count = std::ssize(quota) - 1; count > 0; --count) {
    quota[count] = std::min(quota[count], most);
    most -= quota[count];
  }
  quota[0] = 0;
  cached_ = NodeSet(num_nodes());
  for (NodeId row = 0; row < num_nodes(); ++row) {
    if (quota[readers[row]]-- > 0) cached_.insert(row);
  }
  cached_rows_ = cached_.number();
}

// Appends one reader's segment to each outbox that has rows of its halo.
std::vector<OutboxLayout::Segment> OutboxLayout::post(std::vector<NodeId> halo,
                                                      std::vector<bool>& posted) {
  std::erase_if(halo, [&](NodeId row) { return cached_.contains(row); });
  std::vector<Segment> inbox;
  for (auto next = halo.begin(); next != halo.end();) {
    const int32_t writer = batch_of(*next);
    const std::span rows(next, std::lower_bound(next, halo.end(), own(writer).end));
    std::vector<NodeId>& outbox = outboxes_[writer];
    inbox.push_back(
        {writer, static_cast<int32_t>(outbox.size()), static_cast<int32_t>(rows.size())});
    for (const bool repeats : {false, true}) {
      std::ranges::copy_if(rows, std::back_inserter(outbox),
                           [&](NodeId row) { return posted[row] == repeats; });
    }
    for (const NodeId row : rows) posted[row] = true;
    next += std::ssize(rows);
  }
  inbox.shrink_to_fit();
  return inbox;
}

int32_t OutboxLayout::batch_of(NodeId row) const {
  return static_cast<int32_t>(std::ranges::upper_bound(first_node_, row) - first_node_.begin() - 1);
}

std::vector<int64_t> OutboxLayout::offsets(int64_t row_bytes) const {
  constexpr int64_t kBlock = BlockFile::kBlockBytes;
  std::vector<int64_t> starts{0};
  for (const std::vector<NodeId>& outbox : outboxes_) {
    const int64_t blocks = ((std::ssize(outbox) * row_bytes) + kBlock - 1) / kBlock;
    starts.push_back(starts.back() + (blocks * kBlock));
  }
  return starts;
}

std::optional<int32_t> OutboxLayout::cache_slot(NodeId row) const {
  if (!cached_.contains(row)) return std::nullopt;
  return cached_.place_of(row);
}

// Every row is compared, so a fingerprint that matches by chance does no harm.
std::optional<std::vector<OutboxLayout::Copy>> OutboxLayout::halo_copies(
    std::span<const NodeId> rows) const {
  const auto inbox = inboxes_.find(fingerprint_rows(rows));
  if (inbox == inboxes_.end()) return std::nullopt;
  std::vector<int32_t> wanted;
  for (int32_t index = 0; index < std::ssize(rows); ++index) {
    if (!cached_.contains(rows[index])) wanted.push_back(index);
  }
  std::vector<Copy> copies(wanted.size());
  int64_t done = 0;
  for (const Segment& segment : inbox->second) {
    if (done + segment.count > std::ssize(wanted)) return std::nullopt;
    const std::span listed = outbox(segment.writer).subspan(segment.start, segment.count);
    const auto split = static_cast<int32_t>(std::ranges::is_sorted_until(listed) - listed.begin());
    int32_t first = 0;
    int32_t second = split;
    for (const int32_t index : std::span(wanted).subspan(done, segment.count)) {
      const int32_t at = first < split && listed[first] == rows[index] ? first++ : second++;
      if (at == segment.count || listed[at] != rows[index]) return std::nullopt;
      copies[done + at] = {segment.writer, segment.start + at, index};
    }
    done += segment.count;
  }
  if (done != std::ssize(wanted)) return std::nullopt;
  return copies;
}

std::vector<OutboxLayout::Copy> OutboxLayout::first_copies(std::span<const NodeId> rows) const {
  constexpr int32_t kUnwanted = -1;
  std::vector<Copy> copies;
  std::vector<int32_t> index_of;
  for (int32_t index = 0; index < std::ssize(rows);) {
    const int32_t batch = batch_of(rows[index]);
    const NodeRange range = own(batch);
    index_of.assign(range.size(), kUnwanted);
    for (; index < std::ssize(rows) && rows[index] < range.end; ++index) {
      index_of[rows[index] - range.begin] = index;
    }
    const std::span listed = outbox(batch);
    for (int32_t place = 0; place < std::ssize(listed); ++place) {
      const int32_t wanted = std::exchange(index_of[listed[place] - range.begin], kUnwanted);
      if (wanted != kUnwanted) copies.push_back({batch, place, wanted});
    }
  }
  return copies;
}

}  // namespace hindsight
