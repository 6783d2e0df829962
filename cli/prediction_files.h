#pragma once

#include <filesystem>
#include <optional>
#include <ostream>
#include <vector>

#include <hindsight/engine/predictor.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/io/text/csv_names.h>

namespace hindsight {

enum class OutputFormat : uint8_t { kNpy, kCsv };

/// By the name's ending. Throws InputError for any other.
OutputFormat format_of(const std::filesystem::path& file);

/// Writes one result of `predict`. `nodes` are those that were asked for, if not all.
struct PredictionWriter {
  const std::optional<std::vector<NodeId>>& nodes;
  const NodeNames* names;  ///< Null if the ids are the numbers.
  const Reporter& reporter;
  CsvStyle style = CsvStyle::kGuarded;

  /// As .npy the scores themselves; as CSV what the task makes of them.
  void scores(const PredictedRows& rows, const Task& task, OutputFormat format,
              std::ostream& out) const;
  void embeddings(const PredictedRows& rows, OutputFormat format, std::ostream& out) const;
};

}  // namespace hindsight
