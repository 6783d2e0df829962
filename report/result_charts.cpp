#include <functional>
#include <map>
#include <set>

#include <fmt/format.h>

#include <hindsight/report/report.h>

namespace hindsight {
namespace {

using EpochFigure = std::function<std::optional<double>(const EpochRecord&)>;

double epoch_number(const EpochRecord& epoch) { return static_cast<double>(epoch.epoch); }

std::vector<ChartPoint> mean_curve(const SettingResult& setting, const EpochFigure& x,
                                   const EpochFigure& y, double scale = 1) {
  struct Sum {
    double x = 0;
    double y = 0;
    double count = 0;
  };
  std::map<int64_t, Sum> sums;
  for (const RunRecord* run : setting.runs()) {
    for (const EpochRecord& epoch : run->epochs) {
      const std::optional<double> value = y(epoch);
      if (!value) continue;
      Sum& sum = sums[epoch.epoch];
      sum = {sum.x + x(epoch).value_or(0), sum.y + *value, sum.count + 1};
    }
  }
  std::vector<ChartPoint> curve;
  curve.reserve(sums.size());
  for (const auto& [epoch, sum] : sums)
    curve.push_back({sum.x / sum.count, scale * sum.y / sum.count});
  return curve;
}

Chart lipschitz_chart(const std::vector<const RunRecord*>& runs) {
  ChartSeries means{.name = "best epoch"};
  for (size_t layer = 0; layer < runs.front()->lipschitz.size(); ++layer) {
    double sum = 0;
    int count = 0;
    for (const RunRecord* run : runs) {
      if (layer >= run->lipschitz.size() || !run->lipschitz[layer]) continue;
      sum += run->lipschitz[layer].value_or(0);
      ++count;
    }
    if (count > 0) means.points.push_back({static_cast<double>(layer), sum / count});
  }
  return {"Lipschitz estimate by layer", "layer", {means}, /*whole_x=*/true};
}

// A line per layer would be 63 for a deep model, so layers run along the axis instead.
Chart error_chart(const SettingResult& setting, std::string title,
                  std::vector<double> EpochRecord::* errors) {
  Chart chart{.title = std::move(title), .x_label = "layer", .whole_x = true};
  for (size_t layer = 0;; ++layer) {
    const std::vector<ChartPoint> curve =
        mean_curve(setting, epoch_number, [&](const EpochRecord& epoch) {
          return layer < (epoch.*errors).size() ? std::optional((epoch.*errors)[layer])
                                                : std::nullopt;
        });
    if (curve.empty()) return chart;
    const std::set<size_t> shown{0, (curve.size() - 1) / 2, curve.size() - 1};
    chart.series.resize(shown.size());
    auto series = chart.series.begin();
    for (const size_t place : shown) {
      series->name = fmt::format("epoch {:.0f}", curve[place].x);
      (series++)->points.push_back({static_cast<double>(layer), curve[place].y});
    }
  }
}

Chart cost_chart(const SweepResults& results, const std::string& title, const std::string& unit,
                 const std::function<std::optional<double>(const RunRecord&)>& cost) {
  ChartSeries others{"other settings", {}, ChartSeries::Form::kDots};
  ChartSeries chosen{"chosen, by row", {}, ChartSeries::Form::kDots};
  int row = 0;
  for (const StudyResult& study : results.studies) {
    ++row;
    const SettingResult* best = study.chosen();
    for (const SettingResult& setting : study.settings) {
      const std::optional<Spread> val = setting.spread(&RunRecord::val);
      const std::optional<Spread> spent = setting.spread(cost);
      if (!val || !spent) continue;
      (&setting == best ? chosen : others)
          .points.push_back({spent->mean, 100 * val->mean,
                             &setting == best ? std::to_string(row) : "",
                             study.name + " " + describe(setting.varied)});
    }
  }
  return {.title = title, .x_label = unit, .series = {others, chosen}, .log_x = true};
}

}  // namespace

std::vector<Chart> learning_charts(const SettingResult& setting) {
  const std::vector<const RunRecord*> runs = setting.runs();
  if (runs.empty()) return {};
  const std::string metric = runs.front()->metric;
  Chart scores{metric + " (%)",
               "epoch",
               {{"train", mean_curve(setting, epoch_number, &EpochRecord::train, 100)},
                {"validation", mean_curve(setting, epoch_number, &EpochRecord::val, 100)},
                {"test", mean_curve(setting, epoch_number, &EpochRecord::test, 100)}},
               /*whole_x=*/true};
  const std::vector<ChartPoint> loss = mean_curve(setting, epoch_number, &EpochRecord::loss);
  if (const std::optional<double> published = setting.published.score; published && !loss.empty()) {
    scores.series.push_back({"published",
                             {{loss.front().x, *published}, {loss.back().x, *published}},
                             ChartSeries::Form::kReference});
  }
  return {
      scores,
      {"Loss", "epoch", {{"train", loss}}, /*whole_x=*/true},
      {metric + " (%) against time",
       "seconds",
       {{}, {"validation", mean_curve(setting, &EpochRecord::seconds, &EpochRecord::val, 100)}}},
      error_chart(setting, "History error by layer", &EpochRecord::history_error),
      error_chart(setting, "Error of pulled rows by layer", &EpochRecord::pull_error),
      {"Age of pulled rows in steps",
       "epoch",
       {{"mean", mean_curve(setting, epoch_number, &EpochRecord::pull_age)}},
       /*whole_x=*/true},
      lipschitz_chart(runs)};
}

std::vector<Chart> cost_charts(const SweepResults& results) {
  return {cost_chart(results, "Validation score (%) against time", "seconds a run",
                     &RunRecord::seconds),
          cost_chart(results, "Validation score (%) against memory", "peak MiB",
                     &RunRecord::peak_memory_mb)};
}

}  // namespace hindsight
