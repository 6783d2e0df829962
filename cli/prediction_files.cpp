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

std::string label_name(const TrainedGraph& graph, int64_t label) {
  return graph.label_names.empty() ? std::to_string(label) : graph.label_names.at(label);
}

struct Verdict {
  std::string label;
  double confidence = 1;
};

Verdict one_label(std::span<const float> logits, const TrainedGraph& graph) {
  const auto best = std::ranges::max_element(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(double{logit} - *best);
  return {label_name(graph, best - logits.begin()), 1 / total};
}

// As sure as the least sure of its yes-or-no decisions.
Verdict several_labels(std::span<const float> logits, const TrainedGraph& graph) {
  std::vector<std::string> names;
  double confidence = 1;
  for (int64_t label = 0; label < std::ssize(logits); ++label) {
    if (logits[label] > 0) names.push_back(label_name(graph, label));
    confidence = std::min(confidence, 1 / (1 + std::exp(-std::abs(double{logits[label]}))));
  }
  return {fmt::to_string(fmt::join(names, ";")), confidence};
}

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

void PredictionWriter::scores(const PredictedRows& rows, const TrainedGraph& graph,
                              OutputFormat format, std::ostream& out) const {
  if (format == OutputFormat::kNpy) {
    write_npy_rows(rows, reporter, out);
    return;
  }
  CsvNames csv(style);
  out << csv.opening() << "node,label,confidence\n";
  write_csv_rows(rows, *this, csv, out, [&](std::span<const float> logits) {
    const Verdict verdict =
        graph.multi_label ? several_labels(logits, graph) : one_label(logits, graph);
    return fmt::format("{},{:.6f}", csv.cell(verdict.label), verdict.confidence);
  });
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
