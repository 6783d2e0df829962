#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/stored/stored_matrix.h>

namespace hindsight {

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

}  // namespace hindsight
