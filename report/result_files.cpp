#include <array>
#include <cmath>
#include <set>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <hindsight/engine/recipe/value_syntax.h>
#include <hindsight/io/text/csv_names.h>
#include <hindsight/report/report.h>

namespace hindsight {
namespace {

using ResultJson = nlohmann::ordered_json;

struct RunFigure {
  const char* name;
  std::function<std::optional<double>(const RunRecord&)> of;
  bool whole = false;
};

std::vector<RunFigure> run_figures() {
  return {{"val", &RunRecord::val},
          {"test", &RunRecord::test},
          {"test_accuracy", &RunRecord::test_accuracy},
          {"test_mean_recall", &RunRecord::test_mean_recall},
          {"best_epoch", [](const RunRecord& run) { return static_cast<double>(run.best_epoch); },
           true},
          {"train_eval_seconds", &RunRecord::seconds},
          {"epoch_seconds", &RunRecord::epoch_seconds},
          {"edge_cut", &RunRecord::edge_cut},
          {"peak_rss_mb", &RunRecord::peak_memory_mb, true}};
}

const char* state_name(const TrialResult& trial) {
  return std::array{"pending", "done", "failed"}.at(static_cast<size_t>(trial.state));
}

std::optional<double> figure_of(const TrialResult& trial, const RunFigure& figure) {
  return trial.state == TrialResult::State::kDone ? figure.of(trial.run) : std::nullopt;
}

std::string dumped(const ResultJson& value, int indent) {
  return value.dump(indent, ' ', false, ResultJson::error_handler_t::replace);
}

std::string run_path(const TrialResult& trial) { return SweepFolder().run(trial.name).string(); }

// A study's only setting counts as chosen once it has a run.
const SettingResult* chosen_with_runs(const StudyResult& study) {
  const SettingResult* chosen = study.chosen();
  return chosen != nullptr && !chosen->runs().empty() ? chosen : nullptr;
}

ResultJson varied_values(const SettingResult& setting) {
  ResultJson json = ResultJson::object();
  for (const auto& [key, text] : setting.varied) {
    const bool typed = setting.varied_types.contains(key);
    json[json_name(key)] =
        json_value<ResultJson>(typed ? setting.varied_types.at(key) : KeyType::kText, text);
  }
  return json;
}

ResultJson setting_summary(const SettingResult& setting) {
  ResultJson json{{"varied", varied_values(setting)},
                  {"metric", setting.metric()},
                  {"seeds", setting.trials.size()},
                  {"done", setting.runs().size()}};
  if (const TrialResult* best = setting.best_trial()) json["best_run"] = run_path(*best);
  for (const RunFigure& figure : run_figures()) {
    const std::optional<Spread> spread = setting.spread(figure.of);
    if (!spread) continue;
    json[figure.name]["mean"] = spread->mean;
    if (spread->deviation) json[figure.name]["deviation"] = *spread->deviation;
  }
  const PublishedResult& published = setting.published;
  if (published.score)
    json["published"] = {{"mean", *published.score / 100}, {"source", published.source}};
  if (published.score && published.deviation)
    json["published"]["deviation"] = *published.deviation / 100;
  return json;
}

ResultJson trial_summary(const TrialResult& trial) {
  ResultJson json{{"trial", trial.name},
                  {"run", run_path(trial)},
                  {"seed", trial.seed},
                  {"state", state_name(trial)}};
  for (const RunFigure& figure : run_figures()) {
    const std::optional<double> value = figure_of(trial, figure);
    if (!value) continue;
    json[figure.name] = figure.whole ? ResultJson(std::llround(*value)) : ResultJson(*value);
  }
  if (!trial.error.empty()) json["error"] = trial.error;
  return json;
}

ResultJson study_summary(const StudyResult& study) {
  ResultJson json{{"study", study.name}, {"data", study.data}};
  if (const SettingResult* chosen = chosen_with_runs(study))
    json["chosen"] = setting_summary(*chosen);
  return json;
}

// A negative number stays one, though it begins as a formula may.
std::string value_cell(const KeyValues& varied, const std::string& key, CsvNames& csv) {
  const auto found = varied.find(key);
  if (found == varied.end()) return "";
  const std::string& text = found->second;
  double number = 0;
  const bool numeric = Syntax<double>::parse(text, number) && std::isfinite(number);
  return numeric ? text : csv.cell(text);
}

std::set<std::string> varied_keys(const SweepResults& results) {
  std::set<std::string> keys;
  for (const StudyResult& study : results.studies) {
    for (const auto& [key, value] : study.settings.at(0).varied) keys.insert(key);
  }
  return keys;
}

}  // namespace

std::string results_csv(const SweepResults& results) {
  CsvNames csv(CsvStyle::kGuarded);
  const std::set<std::string> keys = varied_keys(results);
  std::string text = "study,data,";
  for (const std::string& key : keys) text += fmt::format("varied.{},", json_name(key));
  text += "chosen,seed,state,";
  for (const RunFigure& figure : run_figures()) (text += figure.name) += ",";
  text += "metric,run,error\n";
  for (const StudyResult& study : results.studies) {
    const SettingResult* chosen = chosen_with_runs(study);
    for (const SettingResult& setting : study.settings) {
      std::string start = csv.cell(study.name) + "," + csv.cell(study.data) + ",";
      for (const std::string& key : keys) start += value_cell(setting.varied, key, csv) + ",";
      for (const TrialResult& trial : setting.trials) {
        text +=
            fmt::format("{}{},{},{},", start, &setting == chosen, trial.seed, state_name(trial));
        for (const RunFigure& figure : run_figures()) {
          const std::optional<double> value = figure_of(trial, figure);
          text += value ? fmt::format("{},", *value) : ",";
        }
        text += fmt::format("{},{},{}\n", trial.run.metric, run_path(trial),
                            trial.error.empty() ? "" : csv.cell(trial.error));
      }
    }
  }
  return text;
}

std::string results_json(const SweepResults& results) {
  ResultJson json{{"title", results.title}, {"warnings", results.warnings}};
  for (const StudyResult& study : results.studies) {
    ResultJson whole = study_summary(study);
    for (const SettingResult& setting : study.settings) {
      ResultJson summary = setting_summary(setting);
      for (const TrialResult& trial : setting.trials)
        summary["trials"].push_back(trial_summary(trial));
      whole["settings"].push_back(std::move(summary));
    }
    json["studies"].push_back(std::move(whole));
  }
  return dumped(json, 1) + "\n";
}

std::string study_json(const StudyResult& study) { return dumped(study_summary(study), -1); }

}  // namespace hindsight
