#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <hindsight/report/html.h>

namespace hindsight {

struct ChartPoint {
  double x = 0;
  double y = 0;
  std::string label;  ///< Stands beside a dot.
  std::string hint;   ///< Shows when the pointer rests on a dot.
};

struct ChartSeries {
  enum class Form : uint8_t { kLine, kDots, kReference };

  std::string name;
  std::vector<ChartPoint> points;
  Form form = Form::kLine;
};

struct Chart {
  std::string title;
  std::string x_label;
  std::vector<ChartSeries> series;  ///< At most three, and references.
  bool whole_x = false;             ///< Whether ticks must be whole numbers.
  bool log_x = false;  ///< Allows powers of ten as ticks, where the values span that much.
};

/// A figure with inline SVG; empty if there is no finite point.
Html draw(Chart chart);

}  // namespace hindsight
