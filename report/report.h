#pragma once

#include <string>

#include <hindsight/sweep/results.h>

namespace hindsight {

/// One HTML page that needs no other file, no script and no network.
std::string html_report(const SweepResults& results);

}  // namespace hindsight
