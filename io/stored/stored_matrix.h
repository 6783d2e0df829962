#pragma once

#include <memory>
#include <span>
#include <vector>

#include <hindsight/core/graph.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/storage.h>
#include <hindsight/io/stored/matrix_shape.h>
#include <hindsight/io/stored/stored_array.h>

namespace hindsight {

/// A sparse matrix on disk, in CSR form. All that it reads is checked to lie within its shape.
struct StoredMatrix {
  MatrixShape shape;
  StoredArray offsets;
  StoredArray columns;
  StoredArray values;
  StoredArray attributes;
  RowType value_type = RowType::kFp32;

  /// Some rows. Their offsets count from the start of the whole matrix.
  struct Rows {
    std::vector<EdgeId> offsets;
    std::vector<int32_t> columns;
    std::vector<float> values;
  };
  Rows read(NodeRange rows) const;
  /// The rising `rows`. Their offsets count from 0.
  Rows read_scattered(std::span<const NodeId> rows) const;
  EdgeAttributes read_attributes(NodeRange rows) const;

  /// The rising `rows`, as features.
  Features gather(std::span<const NodeId> rows) const;

  /// Every entry in order, with long rows cut.
  void stream_entries(const TakeEdges& take) const;
  /// Every row in order, as features.
  void stream_rows(const TakeFeatures& take) const;
};

/// The graph whose edges are `matrix`. It holds nothing per node or edge.
std::shared_ptr<const Topology> stored_topology(StoredMatrix matrix, bool symmetric);

/// Fills the empty arrays of a matrix with entries that come in order.
class MatrixWriter {
 public:
  explicit MatrixWriter(const StoredMatrix& empty);

  void add(const EdgeChunk& entries);
  /// The matrix, with its entries counted.
  StoredMatrix finish();

 private:
  void start_rows_through(int64_t row, EdgeId entry);

  StoredMatrix matrix_;
  ArrayWriter offsets_;
  ArrayWriter columns_;
  ArrayWriter values_;
  ArrayWriter attributes_;
  int64_t started_rows_ = 0;
  std::vector<std::byte> encoded_;
};

}  // namespace hindsight
