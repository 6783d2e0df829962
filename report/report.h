#pragma once

// The forms in which results are shown: tables, charts, a page, CSV and JSON.

#include <string>
#include <vector>

#include <hindsight/report/chart.h>
#include <hindsight/sweep/results.h>

namespace hindsight {

/// Results as text, for a terminal or a page.
struct ResultTable {
  std::vector<std::string> head;
  std::vector<std::vector<std::string>> rows;
  size_t text_columns = 0;  ///< The columns after them hold numbers.

  /// Aligned columns. Control characters, which could command a terminal, become spaces.
  std::string text() const;
};

/// A row per study, with its chosen setting. A column that would be empty is left out.
ResultTable studies_table(const SweepResults& results);

/// A study's settings, best first. It has no test scores, so that none is chosen by them.
ResultTable settings_table(const StudyResult& study);

/// Scores, loss, time and history error, each a mean over the seeds that reached that epoch.
std::vector<Chart> learning_charts(const SettingResult& setting);

/// Every setting's validation score against its time, and against its memory.
std::vector<Chart> cost_charts(const SweepResults& results);

/// One HTML page that needs no other file, no script and no network.
std::string html_report(const SweepResults& results);

/// A row per trial, with a column for each key that any study varies.
std::string results_csv(const SweepResults& results);

/// Studies, their settings with means and deviations, and those settings' trials.
std::string results_json(const SweepResults& results);

/// One line: a study and its chosen setting, without its trials.
std::string study_json(const StudyResult& study);

}  // namespace hindsight
