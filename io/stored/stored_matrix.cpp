#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/stored/stored_matrix.h>

namespace hindsight {
namespace {

constexpr int64_t kOffsetBytes = sizeof(EdgeId);

// `offsets` are those of the rows from `first_row` on.
void check_offsets(const StoredMatrix& matrix, NodeId first_row, std::span<const EdgeId> offsets) {
  const EdgeId entries = matrix.shape.entries;
  const bool starts = first_row == 0;
  const bool ends = first_row + std::ssize(offsets) - 1 == matrix.shape.rows;
  if (offsets.front() < 0 || offsets.back() > entries || !std::ranges::is_sorted(offsets) ||
      (starts && offsets.front() != 0) || (ends && offsets.back() != entries)) {
    matrix.offsets.refuse(fmt::format("its offsets do not rise from 0 to {}", entries));
  }
}

void check_columns(const StoredMatrix& matrix, std::span<const int32_t> columns) {
  uint32_t highest = 0;
  for (const int32_t column : columns) highest = std::max(highest, static_cast<uint32_t>(column));
  if (columns.empty() || std::cmp_less(highest, matrix.shape.columns)) return;
  matrix.columns.refuse(fmt::format("it holds {}, but its ids run from 0 to {}",
                                    static_cast<int32_t>(highest), matrix.shape.columns - 1));
}

void check_rising_columns(const StoredMatrix& matrix, const Features& rows) {
  for (size_t row = 1; row < rows.offsets.size(); ++row) {
    const auto end = rows.columns.begin() + rows.offsets[row];
    if (std::adjacent_find(rows.columns.begin() + rows.offsets[row - 1], end,
                           std::greater_equal()) != end) {
      matrix.columns.refuse("a row's columns do not rise");
    }
  }
}

std::vector<EdgeId> read_offsets(const StoredMatrix& matrix, NodeRange rows) {
  if (rows.begin < 0 || rows.end < rows.begin || rows.end > matrix.shape.rows) {
    throw Error("cannot read the nodes from {} up to {}: there are {}", rows.begin, rows.end,
                matrix.shape.rows);
  }
  std::vector<EdgeId> offsets(rows.size() + 1);
  matrix.offsets.read<EdgeId>(rows.begin, offsets);
  check_offsets(matrix, rows.begin, offsets);
  return offsets;
}

void read_entries(const StoredMatrix& matrix, EdgeId first, EdgeId count,
                  std::vector<int32_t>& columns, std::vector<float>& values) {
  columns.resize(count);
  matrix.columns.read<int32_t>(first, columns);
  check_columns(matrix, columns);
  if (!matrix.shape.valued) return;
  values.resize(count);
  if (matrix.value_type == RowType::kFp32) {
    matrix.values.read<float>(first, values);
    return;
  }
  std::vector<std::byte> encoded(row_bytes(matrix.value_type, count));
  matrix.values.read<std::byte>(row_bytes(matrix.value_type, first), encoded);
  decode_row(matrix.value_type, encoded.data(), values);
}

void for_each_offset_piece(const StoredMatrix& matrix,
                           const std::function<void(NodeId, std::span<const EdgeId>)>& visit) {
  const auto count = static_cast<NodeId>(matrix.shape.rows);
  for (NodeRange rows; rows.end < count;) {
    rows = next_dense_piece(count, 1, rows.end);
    visit(rows.begin, read_offsets(matrix, rows));
  }
}

// Entries that lie together in the files, and their place in a result.
struct EntryRun {
  EdgeId first = 0;
  EdgeId count = 0;
  EdgeId to = 0;
};

// The runs of entries of the rising `rows`. It also appends the rows' offsets to `result_offsets`,
// which comes with its first zero.
std::vector<EntryRun> find_entry_runs(const StoredMatrix& matrix, std::span<const NodeId> rows,
                                      std::vector<EdgeId>& result_offsets) {
  // Each run of neighbouring rows has one offset more than it has rows.
  std::vector<Extent> extents;
  std::vector<int64_t> places = {0};
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] < (i == 0 ? 0 : rows[i - 1] + 1) || rows[i] >= matrix.shape.rows) {
      throw Error("reading scattered rows: got node {}, but nodes must rise, from 0 to at most {}",
                  rows[i], matrix.shape.rows - 1);
    }
    if (i == 0 || rows[i] != rows[i - 1] + 1) {
      extents.push_back({.offset = rows[i] * kOffsetBytes, .bytes = kOffsetBytes});
      places.push_back(places.back() + 1);
    }
    extents.back().bytes += kOffsetBytes;
    ++places.back();
  }
  std::vector<EdgeId> all(places.back());
  matrix.offsets.file->read(extents, [&](size_t extent, std::span<const std::byte> bytes) {
    std::memcpy(&all[places[extent]], bytes.data(), bytes.size());
  });
  if (!std::ranges::is_sorted(all)) matrix.offsets.refuse("its offsets do not rise");

  std::vector<EntryRun> runs;
  for (size_t extent = 0; extent < extents.size(); ++extent) {
    const auto offsets =
        std::span(all).subspan(places[extent], places[extent + 1] - places[extent]);
    check_offsets(matrix, static_cast<NodeId>(extents[extent].offset / kOffsetBytes), offsets);
    const EdgeId shift = result_offsets.back() - offsets.front();
    for (const EdgeId offset : offsets.subspan(1)) result_offsets.push_back(offset + shift);
    for (EdgeId first = offsets.front(); first < offsets.back(); first += kPieceValues) {
      runs.push_back({first, std::min(kPieceValues, offsets.back() - first), first + shift});
    }
  }
  return runs;
}

std::vector<Extent> extents_of_runs(std::span<const EntryRun> runs, int64_t entry_bytes) {
  std::vector<Extent> extents;
  extents.reserve(runs.size());
  for (const EntryRun& run : runs) {
    extents.push_back({.offset = run.first * entry_bytes, .bytes = run.count * entry_bytes});
  }
  return extents;
}

}  // namespace

StoredMatrix::Rows StoredMatrix::read(NodeRange rows) const {
  Rows result{.offsets = read_offsets(*this, rows)};
  read_entries(*this, result.offsets.front(), result.offsets.back() - result.offsets.front(),
               result.columns, result.values);
  return result;
}

EdgeAttributes StoredMatrix::read_attributes(NodeRange rows) const {
  const int64_t width = shape.attribute_width;
  if (width == 0) return {};
  const std::vector<EdgeId> starts = read_offsets(*this, rows);
  EdgeAttributes result{width, std::vector<float>((starts.back() - starts.front()) * width)};
  attributes.read<float>(starts.front() * width, result.values);
  return result;
}

StoredMatrix::Rows StoredMatrix::read_scattered(std::span<const NodeId> rows) const {
  Rows result{.offsets = {0}};
  result.offsets.reserve(rows.size() + 1);
  const std::vector<EntryRun> runs = find_entry_runs(*this, rows, result.offsets);
  result.columns.resize(result.offsets.back());
  columns.file->read(extents_of_runs(runs, sizeof(int32_t)),
                     [&](size_t run, std::span<const std::byte> bytes) {
                       std::memcpy(&result.columns[runs[run].to], bytes.data(), bytes.size());
                     });
  check_columns(*this, result.columns);
  if (!shape.valued) return result;
  result.values.resize(result.offsets.back());
  values.file->read(extents_of_runs(runs, row_bytes(value_type, 1)),
                    [&](size_t run, std::span<const std::byte> bytes) {
                      decode_row(value_type, bytes.data(),
                                 std::span(result.values).subspan(runs[run].to, runs[run].count));
                    });
  return result;
}

Features StoredMatrix::gather(std::span<const NodeId> rows) const {
  Rows found = read_scattered(rows);
  Features result{.width = shape.columns, .offsets = std::move(found.offsets)};
  result.columns = std::move(found.columns);
  result.values = std::move(found.values);
  check_rising_columns(*this, result);
  return result;
}

void StoredMatrix::stream_entries(const TakeEdges& take) const {
  const int64_t width = shape.attribute_width;
  Rows piece;
  std::vector<float> piece_attributes;
  for_each_offset_piece(*this, [&](NodeId first_row, std::span<const EdgeId> row_offsets) {
    for_each_entry_piece(row_offsets, first_row, [&](EdgeId first, std::span<const NodeId> rows) {
      read_entries(*this, first, std::ssize(rows), piece.columns, piece.values);
      const EdgeChunk all{.sources = piece.columns, .targets = rows, .weights = piece.values};
      for_each_attribute_piece(all, width, [&](int64_t start, EdgeChunk part) {
        piece_attributes.resize(part.sources.size() * width);
        attributes.read<float>((first + start) * width, piece_attributes);
        part.attributes = piece_attributes;
        take(part);
      });
    });
  });
}

void StoredMatrix::stream_rows(const TakeFeatures& take) const {
  Features piece{.width = shape.columns};
  for_each_offset_piece(*this, [&](NodeId first_row, std::span<const EdgeId> row_offsets) {
    for (NodeRange rows; rows.end + 1 < std::ssize(row_offsets);) {
      rows = next_sparse_piece(row_offsets, rows.end);
      const EdgeId first = row_offsets[rows.begin];
      piece.offsets.clear();
      for (const EdgeId offset : row_offsets.subspan(rows.begin, rows.size() + 1)) {
        piece.offsets.push_back(offset - first);
      }
      read_entries(*this, first, piece.offsets.back(), piece.columns, piece.values);
      check_rising_columns(*this, piece);
      take(ids_in({first_row + rows.begin, first_row + rows.end}), piece);
    }
  });
}

MatrixWriter::MatrixWriter(const StoredMatrix& empty)
    : matrix_(empty),
      offsets_(empty.offsets),
      columns_(empty.columns),
      values_(empty.values),
      attributes_(empty.attributes) {
  matrix_.shape.entries = 0;
}

void MatrixWriter::add(const EdgeChunk& entries) {
  for (int64_t i = 0; i < std::ssize(entries.targets); ++i) {
    start_rows_through(entries.targets[i], matrix_.shape.entries + i);
  }
  matrix_.shape.entries += std::ssize(entries.targets);
  columns_.append_values(entries.sources);
  attributes_.append_values(entries.attributes);
  if (entries.weights.empty()) return;
  encoded_.resize(row_bytes(matrix_.value_type, std::ssize(entries.weights)));
  encode_row(matrix_.value_type, entries.weights, encoded_.data());
  values_.append(encoded_);
}

StoredMatrix MatrixWriter::finish() {
  start_rows_through(matrix_.shape.rows, matrix_.shape.entries);
  for (ArrayWriter* array : {&offsets_, &columns_, &values_, &attributes_}) array->finish();
  return matrix_;
}

void MatrixWriter::start_rows_through(int64_t row, EdgeId entry) {
  for (; started_rows_ <= row; ++started_rows_) offsets_.append_values(std::span(&entry, 1));
}

namespace {

EdgeBlock block_of(StoredMatrix::Rows read) {
  const auto rows = std::make_shared<const StoredMatrix::Rows>(std::move(read));
  return {
      .offsets = rows->offsets, .sources = rows->columns, .weights = rows->values, .owner = rows};
}

class StoredTopology final : public Topology {
 public:
  StoredTopology(StoredMatrix matrix, bool symmetric)
      : matrix_(std::move(matrix)), symmetric_(symmetric) {}

  NodeId num_nodes() const override { return static_cast<NodeId>(matrix_.shape.rows); }
  bool weighted() const override { return matrix_.shape.valued; }
  bool symmetric() const override { return symmetric_; }

  EdgeBlock incoming(NodeRange nodes) const override { return block_of(matrix_.read(nodes)); }
  EdgeBlock incoming_of(std::span<const NodeId> nodes) const override {
    return block_of(matrix_.read_scattered(nodes));
  }

  int64_t attribute_width() const override { return matrix_.shape.attribute_width; }
  EdgeAttributes incoming_attributes(NodeRange nodes) const override {
    return matrix_.read_attributes(nodes);
  }

 private:
  StoredMatrix matrix_;
  bool symmetric_;
};

}  // namespace

std::shared_ptr<const Topology> stored_topology(StoredMatrix matrix, bool symmetric) {
  return std::make_shared<const StoredTopology>(std::move(matrix), symmetric);
}

}  // namespace hindsight
