#include <algorithm>
#include <exception>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <hindsight/io/arrow/parquet_module.h>

namespace {

constexpr int64_t kBatchBytes = int64_t{2} << 20;
// Each column of each batch has a cost of its own, so a wide table gets larger batches.
constexpr int64_t kLeastColumnBytes = int64_t{8} << 10;

// Arrow's reader of batches does not keep its file's reader alive.
class FileBatches final : public arrow::RecordBatchReader {
 public:
  FileBatches(std::unique_ptr<parquet::arrow::FileReader> file,
              std::unique_ptr<arrow::RecordBatchReader> batches)
      : file_(std::move(file)), batches_(std::move(batches)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return batches_->schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      ARROW_RETURN_NOT_OK(batches_->ReadNext(batch));
    } catch (const std::exception& error) {
      return arrow::Status::IOError(error.what());
    }
    // A damaged file may give offsets or codes that point outside their arrays.
    return *batch ? (*batch)->ValidateFull() : arrow::Status::OK();
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

// Parquet numbers the leaves of nested columns.
std::vector<int> leaves_of(const parquet::SchemaDescriptor& schema,
                           std::span<const size_t> columns) {
  std::vector<int> leaves;
  for (int leaf = 0; leaf < schema.num_columns(); ++leaf) {
    const size_t column = schema.group_node()->FieldIndex(*schema.GetColumnRoot(leaf));
    if (columns.empty() || std::ranges::binary_search(columns, column)) leaves.push_back(leaf);
  }
  return leaves;
}

int64_t rows_per_batch(const parquet::FileMetaData& file, const std::vector<int>& leaves) {
  if (file.num_row_groups() == 0) return 1;
  const auto group = file.RowGroup(0);
  int64_t bytes = 1;
  for (const int leaf : leaves) {
    const auto chunk = group->ColumnChunk(leaf);
    bytes += std::max(8 * chunk->num_values(), chunk->total_uncompressed_size());
  }
  const int64_t row_bytes = bytes / std::max<int64_t>(group->num_rows(), 1) + 8;
  return std::max({kBatchBytes, kLeastColumnBytes * std::ssize(leaves), row_bytes}) / row_bytes;
}

arrow::Result<int64_t> open_parquet(const std::string& path, std::span<const size_t> columns,
                                    ArrowArrayStream* out) {
  // Arrow's own allocator would keep what is freed, beyond the reach of the budget.
  arrow::MemoryPool* const pool = arrow::system_memory_pool();
  // With a buffer, pages are read one by one, however large a row group is.
  parquet::ReaderProperties pages(pool);
  pages.enable_buffered_stream();
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrays(/*use_threads=*/false);
  arrays.set_pre_buffer(false);

  ARROW_ASSIGN_OR_RAISE(auto input, arrow::io::ReadableFile::Open(path, pool));
  parquet::arrow::FileReaderBuilder builder;
  ARROW_RETURN_NOT_OK(builder.Open(std::move(input), pages));
  const std::shared_ptr<parquet::FileMetaData> facts = builder.raw_reader()->metadata();
  const std::vector<int> leaves = leaves_of(*facts->schema(), columns);
  arrays.set_batch_size(rows_per_batch(*facts, leaves));
  ARROW_ASSIGN_OR_RAISE(auto file, builder.memory_pool(pool)->properties(arrays)->Build());

  std::vector<int> groups(facts->num_row_groups());
  std::iota(groups.begin(), groups.end(), 0);
  ARROW_ASSIGN_OR_RAISE(auto batches, file->GetRecordBatchReader(groups, leaves));
  ARROW_RETURN_NOT_OK(arrow::ExportRecordBatchReader(
      std::make_shared<FileBatches>(std::move(file), std::move(batches)), out));
  return facts->num_rows();
}

}  // namespace

int64_t hindsight_open_parquet(const std::string& file, std::span<const size_t> columns,
                               ArrowArrayStream* out, std::string& error) {
  try {
    const arrow::Result<int64_t> rows = open_parquet(file, columns, out);
    error = rows.status().message();
    return rows.ValueOr(-1);
  } catch (const std::exception& thrown) {
    error = thrown.what();
    return -1;
  }
}
