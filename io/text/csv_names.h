#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <hindsight/core/reporter.h>

namespace hindsight {

/// No one form of CSV keeps a name such as `007` or `=1+2` both for programs and in a spreadsheet.
enum class CsvStyle : uint8_t {
  kGuarded,      ///< As kExact, but an apostrophe precedes what a spreadsheet would run.
  kExact,        ///< Every name is as it was.
  kSpreadsheet,  ///< Every name is a formula whose value is its text, as in `="007"`.
};

/// Writes ids and labels as the cells of one CSV file.
class CsvNames {
 public:
  explicit CsvNames(CsvStyle style) : style_(style) {}

  /// What the file begins with. Excel takes UTF-8 for another encoding unless it is marked.
  std::string_view opening() const;
  std::string cell(std::string_view name);
  /// Tells of the names that were changed, or that a spreadsheet may change.
  void report(const Reporter& reporter) const;

 private:
  CsvStyle style_;
  std::string first_guarded_;
  std::string first_at_risk_;
};

}  // namespace hindsight
