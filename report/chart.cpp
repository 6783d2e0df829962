#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hindsight/report/chart.h>

namespace hindsight {
namespace {

constexpr double kWidth = 330;
constexpr double kHeight = 214;
// The margins hold a tick's label of eight characters.
constexpr double kLeft = 58;
constexpr double kRight = kWidth - 28;
constexpr double kTop = 10;
constexpr double kBottom = kHeight - 40;
constexpr size_t kMostLinePoints = 250;

// Runs from one round number to another, around the values.
class Axis {
 public:
  Axis(const std::vector<double>& values, bool whole, bool may_be_log, double start, double end)
      : start_(start), end_(end) {
    auto [least, most] = std::ranges::minmax(values);
    log_ = may_be_log && least > 0 && most > 30 * least;
    if (log_) {
      least = std::log10(least);
      most = std::log10(most);
    }
    // A narrower span would need ticks of more than three digits.
    const double span = std::max(most - least, 0.05 * std::max(std::abs(most), 1e-3));
    const double power = std::pow(10, std::floor(std::log10(span / 5)));
    for (const double factor : {10, 5, 2, 1}) {
      if (span / (factor * power) <= 5) step_ = factor * power;
    }
    if (whole || log_) step_ = std::max(step_, 1.0);
    first_ = std::floor(least / step_);
    steps_ = std::max(1, static_cast<int>(std::ceil(most / step_) - first_));
  }

  double place(double value) const {
    return std::lerp(start_, end_,
                     (((log_ ? std::log10(value) : value) / step_) - first_) / steps_);
  }
  std::vector<double> ticks() const {
    std::vector<double> ticks(steps_ + 1);
    for (int i = 0; i <= steps_; ++i) {
      const double tick = (first_ + i) * step_;
      ticks[i] = log_ ? std::pow(10, tick) : tick;
    }
    return ticks;
  }

 private:
  double start_;
  double end_;
  bool log_ = false;
  double step_ = 1;
  double first_ = 0;  // In steps.
  int steps_ = 1;
};

std::string coordinate(double value) { return fmt::format("{:.1f}", value); }

Html text_at(double x, double y, const char* anchor, const Html& text) {
  return Html::element("text",
                       {{"x", coordinate(x)}, {"y", coordinate(y)}, {"text-anchor", anchor}}, text);
}

Html grid_line(double x1, double y1, double x2, double y2) {
  return Html::element("line", {{"x1", coordinate(x1)},
                                {"y1", coordinate(y1)},
                                {"x2", coordinate(x2)},
                                {"y2", coordinate(y2)}});
}

Html draw_axes(const Axis& x, const Axis& y, const std::string& x_label) {
  Html axes = text_at((kLeft + kRight) / 2, kHeight - 8, "middle", x_label);
  for (const double tick : x.ticks()) {
    axes += grid_line(x.place(tick), kBottom, x.place(tick), kBottom + 4);
    axes += text_at(x.place(tick), kBottom + 16, "middle", fmt::format("{:.6g}", tick));
  }
  for (const double tick : y.ticks()) {
    axes += grid_line(kLeft, y.place(tick), kRight, y.place(tick));
    axes += text_at(kLeft - 5, y.place(tick) + 4, "end", fmt::format("{:.6g}", tick));
  }
  return axes;
}

// Means of neighbouring points, since a line cannot show more than it has pixels.
std::vector<ChartPoint> thinned(const std::vector<ChartPoint>& points) {
  const size_t run = (points.size() + kMostLinePoints - 1) / kMostLinePoints;
  std::vector<ChartPoint> means;
  for (size_t first = 0; first < points.size(); first += run) {
    const size_t count = std::min(run, points.size() - first);
    ChartPoint& mean = means.emplace_back();
    for (size_t i = first; i < first + count; ++i) {
      mean.x += points[i].x / static_cast<double>(count);
      mean.y += points[i].y / static_cast<double>(count);
    }
  }
  return means;
}

struct Box {
  double x;  // Of its centre, as is `y`.
  double y;
  double width;
  double height;

  bool overlaps(const Box& other) const {
    return 2 * std::abs(x - other.x) < width + other.width &&
           2 * std::abs(y - other.y) < height + other.height;
  }
};

// Each label takes a free side of its dot. One that finds none is left to the dot's hint.
Html draw_labels(const std::vector<ChartPoint>& points, const Axis& x, const Axis& y) {
  std::vector<Box> taken;
  taken.reserve(2 * points.size());
  for (const ChartPoint& point : points)
    taken.push_back({x.place(point.x), y.place(point.y), 6, 6});
  Html labels;
  for (const ChartPoint& point : points) {
    if (point.label.empty()) continue;
    const double width = 7 * static_cast<double>(point.label.size());
    const double aside = 5 + (width / 2);
    for (const auto& [right, down] :
         {std::pair{aside, 0.0}, {-aside, 0.0}, {0.0, -9.0}, {0.0, 9.0}}) {
      const Box box{x.place(point.x) + right, y.place(point.y) + down, width, 10};
      const bool inside = box.x - (width / 2) >= kLeft && box.y >= kTop && box.y <= kBottom;
      if (!inside || std::ranges::any_of(taken, [&](const Box& b) { return b.overlaps(box); }))
        continue;
      taken.push_back(box);
      labels += text_at(box.x, box.y + 4, "middle", point.label);
      break;
    }
  }
  return labels;
}

Html draw_series(const ChartSeries& series, const Axis& x, const Axis& y) {
  if (series.form != ChartSeries::Form::kDots && series.points.size() > 1) {
    std::string path;
    for (const ChartPoint& point : thinned(series.points)) {
      path += fmt::format("{:.1f},{:.1f} ", x.place(point.x), y.place(point.y));
    }
    return Html::element("polyline", {{"points", path}});
  }
  Html dots;
  for (const ChartPoint& point : series.points) {
    const double left = x.place(point.x);
    const double top = y.place(point.y);
    dots +=
        Html::element("circle", {{"cx", coordinate(left)}, {"cy", coordinate(top)}, {"r", "3.5"}},
                      point.hint.empty() ? Html() : Html::element("title", {}, point.hint));
  }
  return dots + draw_labels(series.points, x, y);
}

}  // namespace

Html draw(Chart chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (ChartSeries& series : chart.series) {
    std::erase_if(series.points,
                  [](const ChartPoint& point) { return !std::isfinite(point.x + point.y); });
    for (const ChartPoint& point : series.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
  }
  if (xs.empty()) return {};
  const Axis x(xs, chart.whole_x, chart.log_x, kLeft, kRight);
  const Axis y(ys, /*whole=*/false, /*may_be_log=*/false, kBottom, kTop);

  Html caption = Html::element("b", {}, chart.title);
  Html picture = draw_axes(x, y, chart.x_label);
  int color = 0;
  for (const ChartSeries& series : chart.series) {
    const Html::Attributes style{{"class", series.form == ChartSeries::Form::kReference
                                               ? "reference"
                                               : fmt::format("series{}", color++)}};
    if (series.points.empty()) continue;
    caption += Html::element("span", {}, Html::element("i", style) + series.name) + " ";
    picture += Html::element("g", style, draw_series(series, x, y));
  }
  return Html::element("figure", {},
                       Html::element("figcaption", {}, caption) +
                           Html::element("svg",
                                         {{"viewBox", fmt::format("0 0 {} {}", kWidth, kHeight)},
                                          {"role", "img"},
                                          {"aria-label", chart.title}},
                                         picture));
}

}  // namespace hindsight
