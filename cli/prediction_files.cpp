#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <iterator>

#include <fmt/ranges.h>

#include <hindsight/cli/prediction_files.h>
#include <hindsight/core/error.h>
#include <hindsight/io/arrays/npy.h>

namespace hindsight {
namespace {

void read_with_progress(const PredictedRows& rows, const Reporter& reporter,
                        const PredictedRows::Take& take) {
  rows.read([&](int64_t first_row, std::span<const float> some) {
    take(first_row, some);
    reporter.progress("writing", first_row + (std::ssize(some) / rows.width()), rows.rows());
  });
}

void write_npy_rows(const PredictedRows& rows, const Reporter& reporter, std::ostream& out) {
  out << npy_header({.dtype = std::endian::native == std::endian::little ? "<f4" : ">f4",
                     .shape = {rows.rows(), rows.width()}});
  read_with_progress(rows, reporter, [&](int64_t, std::span<const float> some) {
    out.write(reinterpret_cast<const char*>(some.data()), std::ssize(std::as_bytes(some)));
  });
}

void write_csv_rows(const PredictedRows& rows, const PredictionWriter& writer, CsvNames& csv,
                    std::ostream& out,
                    const std::function<std::string(std::span<const float>)>& cells) {
  read_with_progress(rows, writer.reporter, [&](int64_t row, std::span<const float> some) {
    std::string text;
    for (; !some.empty(); some = some.subspan(rows.width()), ++row) {
      const auto node = writer.nodes ? (*writer.nodes)[row] : static_cast<NodeId>(row);
      const std::string id =
          writer.names ? csv.cell(writer.names->name(node)) : std::to_string(node);
      fmt::format_to(std::back_inserter(text), "{},{}\n", id, cells(some.first(rows.width())));
    }
    out << text;
  });
  csv.report(writer.reporter);
}

}  // namespace

OutputFormat format_of(const std::filesystem::path& file) {
  std::string ending = file.extension().string();
  for (char& letter : ending)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (ending == ".npy") return OutputFormat::kNpy;
  if (ending == ".csv") return OutputFormat::kCsv;
  throw InputError("cannot tell what to write to '{}'; end its name in .npy or .csv",
                   file.string());
}

void PredictionWriter::scores(const PredictedRows& rows, const Task& task, OutputFormat format,
                              std::ostream& out) const {
  if (format == OutputFormat::kNpy) {
    write_npy_rows(rows, reporter, out);
    return;
  }
  CsvNames csv(style);
  out << csv.opening() << "node," << task.prediction_header() << '\n';
  write_csv_rows(rows, *this, csv, out,
                 [&](std::span<const float> output) { return task.prediction_cells(output, csv); });
}

void PredictionWriter::embeddings(const PredictedRows& rows, OutputFormat format,
                                  std::ostream& out) const {
  if (format == OutputFormat::kNpy) {
    write_npy_rows(rows, reporter, out);
    return;
  }
  CsvNames csv(style);
  out << csv.opening() << "node";
  for (int64_t column = 0; column < rows.width(); ++column) out << ",e" << column;
  out << '\n';
  write_csv_rows(rows, *this, csv, out,
                 [](std::span<const float> row) { return fmt::to_string(fmt::join(row, ",")); });
}

}  // namespace hindsight
