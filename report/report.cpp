#include <fmt/format.h>

#include <hindsight/report/report.h>

namespace hindsight {
namespace {

Html paragraph(const Html& text, const char* style = "") {
  return Html::element("p", {{"class", style}}, text);
}

Html table_of(const ResultTable& table) {
  const auto row_of = [&](const char* tag, const std::vector<std::string>& cells) {
    Html row;
    for (size_t i = 0; i < cells.size(); ++i) {
      row += Html::element(tag, {{"class", i < table.text_columns ? "" : "number"}}, cells[i]);
    }
    return cells.empty() ? Html() : Html::element("tr", {}, row);
  };
  Html rows = row_of("th", table.head);
  for (const std::vector<std::string>& cells : table.rows) rows += row_of("td", cells);
  return Html::element("div", {{"class", "scroll"}}, Html::element("table", {}, rows));
}

Html charts_of(const std::vector<Chart>& charts) {
  Html figures;
  for (const Chart& chart : charts) figures += draw(chart);
  return Html::element("div", {{"class", "charts"}}, figures);
}

Html folded(const Html& summary, const Html& content) {
  return Html::element("details", {}, Html::element("summary", {}, summary) + content);
}

Html failures_of(const StudyResult& study) {
  ResultTable failures{.head = {"setting", "seed", "trial", "cause"}, .text_columns = 4};
  for (const SettingResult& setting : study.settings) {
    for (const TrialResult& trial : setting.trials) {
      if (trial.state != TrialResult::State::kFailed) continue;
      failures.rows.push_back(
          {describe(setting.varied), std::to_string(trial.seed), trial.name, trial.error});
    }
  }
  if (failures.rows.empty()) return {};
  return paragraph(fmt::format("Failed trials: {}", failures.rows.size()), "warning") +
         table_of(failures);
}

Html record_of(const RunRecord& run) {
  ResultTable facts{.text_columns = 2};
  for (const auto& [name, value] : run.provenance) facts.rows.push_back({name, value});
  return folded("Recipe and record of the first seed",
                Html::element("pre", {}, run.recipe) + table_of(facts));
}

Html section_of(const StudyResult& study, size_t row) {
  Html section = Html::element("h2", {}, fmt::format("{}. {}", row, study.name));
  const SettingResult* chosen = study.chosen();
  const std::vector<const RunRecord*> runs =
      chosen != nullptr ? chosen->runs() : std::vector<const RunRecord*>();
  if (runs.empty()) {
    section += paragraph("No finished run has a validation score to choose by.");
  } else {
    std::string about = fmt::format("On {}.", study.data);
    if (!chosen->varied.empty()) about += fmt::format(" Chosen: {}.", describe(chosen->varied));
    if (runs.size() > 1) about += fmt::format(" Curves are means of {} seeds.", runs.size());
    if (!chosen->published.source.empty())
      about += fmt::format(" Published by {}.", chosen->published.source);
    section += paragraph(about) + charts_of(learning_charts(*chosen)) + record_of(*runs.front());
  }
  if (study.settings.size() > 1) {
    section += folded(fmt::format("All {} settings", study.settings.size()),
                      table_of(settings_table(study)));
  }
  return Html::element("section", {}, section + failures_of(study));
}

}  // namespace

std::string html_report(const SweepResults& results) {
  Html body = Html::element("h1", {}, results.title);
  body += paragraph(
      "Scores are at each run's best validation epoch, as mean ± standard deviation over seeds. "
      "Settings are chosen by validation score. Times are of training and evaluation.");
  for (const std::string& warning : results.warnings) body += paragraph(warning, "warning");
  body += table_of(studies_table(results));
  if (results.studies.size() > 1 || results.studies.at(0).settings.size() > 1)
    body += charts_of(cost_charts(results));
  size_t row = 0;
  for (const StudyResult& study : results.studies) body += section_of(study, ++row);
  return Html::page(results.title, body);
}

}  // namespace hindsight
