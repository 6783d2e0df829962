#include <bit>
#include <iterator>

#include <fmt/ranges.h>

#include <hindsight/cli/prediction_files.h>
#include <hindsight/core/error.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/text/words.h>

namespace hindsight {
namespace {

using RowCells = std::function<std::string(std::span<const float>, CsvNames&)>;

// Only a CSV file has a `header` and `cells`, which come after the column of nodes.
void write_rows(const PredictionWriter& writer, const PredictedRows& rows, OutputFormat format,
                std::ostream& out, const std::string& header, const RowCells& cells) {
  const auto read = [&](const PredictedRows::Take& take) {
    rows.read([&](int64_t first_row, std::span<const float> some) {
      take(first_row, some);
      writer.reporter.progress("writing", first_row + (std::ssize(some) / rows.width()),
                               rows.rows());
    });
  };
  if (format == OutputFormat::kNpy) {
    out << npy_header({.dtype = std::endian::native == std::endian::little ? "<f4" : ">f4",
                       .shape = {rows.rows(), rows.width()}});
    read([&](int64_t, std::span<const float> some) {
      out.write(reinterpret_cast<const char*>(some.data()), std::ssize(std::as_bytes(some)));
    });
    return;
  }
  CsvNames csv(writer.style);
  out << csv.opening() << "node" << header << '\n';
  read([&](int64_t row, std::span<const float> some) {
    std::string text;
    for (; !some.empty(); some = some.subspan(rows.width()), ++row) {
      const auto node = writer.nodes ? (*writer.nodes)[row] : static_cast<NodeId>(row);
      const std::string id =
          writer.names ? csv.cell(writer.names->name(node)) : std::to_string(node);
      fmt::format_to(std::back_inserter(text), "{},{}\n", id, cells(some.first(rows.width()), csv));
    }
    out << text;
  });
  csv.report(writer.reporter);
}

}  // namespace

OutputFormat format_of(const std::filesystem::path& file) {
  if (text::same_word(file.extension().string(), ".npy")) return OutputFormat::kNpy;
  if (text::same_word(file.extension().string(), ".csv")) return OutputFormat::kCsv;
  throw InputError("cannot tell what to write to '{}'; end its name in .npy or .csv",
                   file.string());
}

void PredictionWriter::scores(const PredictedRows& rows, const Task& task, OutputFormat format,
                              std::ostream& out) const {
  write_rows(
      *this, rows, format, out, "," + task.prediction_header(),
      [&](std::span<const float> row, CsvNames& csv) { return task.prediction_cells(row, csv); });
}

void PredictionWriter::embeddings(const PredictedRows& rows, OutputFormat format,
                                  std::ostream& out) const {
  std::string header;
  for (int64_t column = 0; column < rows.width(); ++column) header += fmt::format(",e{}", column);
  write_rows(*this, rows, format, out, header, [](std::span<const float> row, CsvNames&) {
    return fmt::to_string(fmt::join(row, ","));
  });
}

}  // namespace hindsight
