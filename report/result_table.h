#pragma once

#include <string>
#include <vector>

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

}  // namespace hindsight
