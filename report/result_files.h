#pragma once

#include <string>

#include <hindsight/sweep/results.h>

namespace hindsight {

/// A row per trial, with a column for each key that any study varies.
std::string results_csv(const SweepResults& results);

/// Studies, their settings with means and deviations, and those settings' trials.
std::string results_json(const SweepResults& results);

/// One line: a study and its chosen setting, without its trials.
std::string study_json(const StudyResult& study);

}  // namespace hindsight
