#include <array>
#include <string>
#include <utility>
#include <vector>

#include <unistd.h>

#include <hindsight/core/error.h>
#include <hindsight/io/arrow/parquet.h>
#include <hindsight/io/arrow/parquet_module.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/runtime/modules.h>

namespace hindsight::columnar {
namespace {

constexpr Module kParquet{.name = "parquet", .wanting = "Parquet files need"};
constexpr bool kBuiltWithParquet = HINDSIGHT_READS_PARQUET != 0;

ParquetReader& preferred_reader() {
  static ParquetReader reader = nullptr;
  return reader;
}

int64_t open_in_module(const std::filesystem::path& file, std::span<const size_t> columns,
                       ArrowArrayStream* out) {
  static const auto open = reinterpret_cast<decltype(&hindsight_open_parquet)>(
      kParquet.symbol("hindsight_open_parquet"));
  std::string error;
  const int64_t rows = open(file.string(), columns, out, error);
  if (rows < 0) throw InputError("cannot read {} as Parquet: {}", file.string(), error);
  return rows;
}

ArrowSource source_in_module(const std::filesystem::path& file) {
  if (!kBuiltWithParquet) {
    throw InputError(
        "{} is a Parquet file, but Hindsight was built without Arrow's Parquet library; install "
        "that and build again, or read the file from Python with PyArrow, or save it as CSV",
        file.string());
  }
  Owned<ArrowArrayStream> trial;
  return {.name = file.string(),
          .rows = open_in_module(file, {}, trial.reset()),
          .open = [file = std::filesystem::absolute(file)](std::span<const size_t> columns) {
            return [file, columns = std::vector(columns.begin(), columns.end()),
                    opened = false](ArrowArrayStream* out) mutable {
              return !std::exchange(opened, true) && open_in_module(file, columns, out) >= 0;
            };
          }};
}

}  // namespace

bool is_parquet(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  if (path.extension() == ".parquet" || path.extension() == ".pq") return true;
  if (access(path.c_str(), R_OK) != 0) return false;  // It may be one that nobody asked for.
  const InputFile file(path);
  const auto has_mark = [&](int64_t offset) {
    std::array<char, 4> mark{};
    file.read(offset, std::as_writable_bytes(std::span(mark)));
    return std::string_view(mark.data(), mark.size()) == "PAR1";
  };
  return file.size() >= 12 && has_mark(0) && has_mark(file.size() - 4);
}

table::Table parquet_table(const std::filesystem::path& file) {
  const InputFile readable(file);  // It fails in the same words as for any other format.
  std::optional<ArrowSource> source;
  if (preferred_reader() != nullptr) source = preferred_reader()(file);
  table::Table table = arrow_table(source ? std::move(*source) : source_in_module(file));
  table.files = {file};
  return table;
}

void prefer_parquet_reader(ParquetReader reader) { preferred_reader() = reader; }

}  // namespace hindsight::columnar
