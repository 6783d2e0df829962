#include <tuple>

#include <hindsight/io/stored/edge_sorter.h>
#include <hindsight/io/stored/row_sorter.h>
#include <hindsight/tests/io/stored/stored_support.h>

namespace hindsight::test {
namespace {

using Sorters = StoredFixture;

TEST_F(Sorters, SortEdgesAsStdSortDoesAtAnyBudget) {
  using Entry = std::tuple<NodeId, NodeId, float>;
  for (const MatrixShape shape : {MatrixShape{1, 1, 0, false}, MatrixShape{1, 1, 5000, true},
                                  MatrixShape{40, 7, 30'000, true},
                                  MatrixShape{INT32_MAX - 1, INT32_MAX - 1, 24'576, false}}) {
    Random random(RandomKey(shape.entries).with("entries"));
    std::vector<Entry> listed(shape.entries);
    for (Entry& entry : listed) {
      entry = {random.below(shape.rows), random.below(shape.columns),
               shape.valued ? random.below(9) - 4 : 0};
    }
    std::vector<Entry> expected = listed;
    std::ranges::sort(expected);
    for (const int64_t memory : {int64_t{0}, 8 * kMiB}) {
      const auto device = disk();
      const auto sorter = EdgeSorter::make(shape, memory, device, [] {});
      for (const auto& [row, column, value] : listed) {
        sorter->add({{&column, 1}, {&row, 1}, {&value, shape.valued ? 1U : 0U}});
      }
      std::vector<Entry> sorted;
      sorter->drain([&](const EdgeChunk& edges) {
        for (size_t i = 0; i < edges.sources.size(); ++i) {
          sorted.emplace_back(edges.targets[i], edges.sources[i],
                              shape.valued ? edges.weights[i] : 0);
        }
      });
      EXPECT_TRUE(sorted == expected);
      EXPECT_EQ(device->traffic().written_bytes > 0, memory == 0 && shape.entries > 0);
    }
  }
}

TEST_F(Sorters, PutRowsInOrderAtAnyBudget) {
  for (const auto& [rows, width] : {std::pair(1, 3), {50'000, 1}, {3001, 100}, {7, 300'000}}) {
    std::vector<std::byte> table(int64_t{rows} * width);
    for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<std::byte>(i * i % 251);
    for (const int64_t memory : {RowSorter::least_memory(rows, width), 8 * kMiB}) {
      const auto device = disk();
      RowSorter sorter(rows, width, memory, device);
      for (const int64_t row : shuffled_order(rows, 3).old_id) {
        sorter.add(row, std::span(table).subspan(row * width, width));
      }
      std::vector<std::byte> sorted;
      sorter.drain([&, width = width](int64_t first, std::span<const std::byte> bytes) {
        EXPECT_EQ(first * width, std::ssize(sorted));
        sorted.insert(sorted.end(), bytes.begin(), bytes.end());
      });
      EXPECT_TRUE(sorted == table);
      EXPECT_EQ(device->traffic().written_bytes > 0, memory < std::ssize(table));
      EXPECT_LE(RowSorter::needs(rows, width, memory).memory, memory);
    }
  }
}

TEST_F(Sorters, RefuseARowThatIsRepeatedMissingOrOutOfRange) {
  const std::vector<std::byte> row(4);
  RowSorter sorter(2, 4, kMiB, disk());
  sorter.add(1, row);
  EXPECT_THAT([&] { sorter.add(1, row); }, Refuses<Error>("row 1 twice"));
  EXPECT_THAT([&] { sorter.add(2, row); }, Refuses<Error>("row 2", "2 rows"));
  EXPECT_THAT([&] { sorter.drain({}); }, Refuses<Error>("only 1 of 2"));
}

}  // namespace
}  // namespace hindsight::test
