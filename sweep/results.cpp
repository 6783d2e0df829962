#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <set>

#include <hindsight/core/error.h>
#include <hindsight/sweep/results.h>

namespace hindsight {
namespace {

// Whether all settings of a study should have had the same data and batches.
bool varies_only_the_learning(const StudyResult& study) {
  const std::set<std::string> learning{"epochs",       "optimizer",   "lr",        "momentum",
                                       "weight-decay", "group-decay", "clip",      "lr-patience",
                                       "lr-factor",    "min-lr",      "early-stop"};
  return std::ranges::all_of(study.settings.at(0).varied, [&](const auto& varied) {
    return learning.contains(varied.first) ||
           std::ranges::count(run_keys(), varied.first, &RecipeKey::name) == 0;
  });
}

void warn_of_mixed_runs(const StudyResult& study, std::vector<std::string>& warnings) {
  const bool all_alike = varies_only_the_learning(study);
  std::set<std::string> metrics;
  const RunRecord* first = nullptr;
  bool mixed_data = false;
  for (const SettingResult& setting : study.settings) {
    if (!all_alike) first = nullptr;
    for (const RunRecord* run : setting.runs()) {
      if (first == nullptr) first = run;
      metrics.insert(run->metric);
      mixed_data = mixed_data || run->fingerprint != first->fingerprint;
    }
  }
  if (mixed_data) {
    warnings.push_back(fmt::format(
        "the trials of '{}' ran on different data or batches; if the data changed, use "
        "a new folder, and if memory chose the batches, set parts, batch-size and batching",
        study.name));
  }
  if (!metrics.empty() && study.chosen() == nullptr) {
    warnings.push_back(fmt::format(
        "no setting of '{}' can be chosen, since none has a validation score", study.name));
  }
  if (metrics.size() > 1) {
    warnings.push_back(
        fmt::format("the settings of '{}' are scored by different metrics", study.name));
  }
}

int64_t count_other_runs(const Sweep& sweep, const SweepFolder& folder) {
  std::set<std::string> names;
  for (const Trial& trial : all_trials(sweep)) names.insert(trial.name);
  int64_t count = 0;
  std::error_code absent;
  for (const auto& run : std::filesystem::directory_iterator(folder.runs(), absent)) {
    count += names.contains(run.path().filename().string()) ? 0 : 1;
  }
  return count;
}

}  // namespace

std::string trial_name(const Setting& setting, int64_t seed) {
  return fmt::format("{}-{}", setting.hash, seed);
}

std::vector<Trial> all_trials(const Sweep& sweep) {
  std::vector<Trial> trials;
  std::set<std::string> names;
  size_t rounds = 0;
  for (const Study& study : sweep.studies) rounds = std::max(rounds, study.seeds.size());
  for (size_t round = 0; round < rounds; ++round) {
    for (const Study& study : sweep.studies) {
      if (round >= study.seeds.size()) continue;
      for (const Setting& setting : study.settings) {
        const std::string name = trial_name(setting, study.seeds[round]);
        if (names.insert(name).second)
          trials.push_back({&study, &setting, study.seeds[round], name});
      }
    }
  }
  return trials;
}

std::vector<const RunRecord*> SettingResult::runs() const {
  std::vector<const RunRecord*> done;
  for (const TrialResult& trial : trials) {
    if (trial.state == TrialResult::State::kDone) done.push_back(&trial.run);
  }
  return done;
}

const TrialResult* SettingResult::best_trial() const {
  const TrialResult* best = nullptr;
  for (const TrialResult& trial : trials) {
    if (trial.state != TrialResult::State::kDone) continue;
    if (best == nullptr || trial.run.val > best->run.val) best = &trial;
  }
  return best;
}

std::string SettingResult::metric() const { return runs().empty() ? "" : runs().front()->metric; }

std::optional<Spread> SettingResult::spread(
    const std::function<std::optional<double>(const RunRecord&)>& figure) const {
  std::vector<double> values;
  for (const RunRecord* run : runs()) {
    const std::optional<double> value = figure(*run);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  Spread result{.mean = std::accumulate(values.begin(), values.end(), 0.0) / count};
  double squares = 0;
  for (const double value : values) squares += (value - result.mean) * (value - result.mean);
  if (count > 1) result.deviation = std::sqrt(squares / (count - 1));
  return result;
}

std::pair<size_t, double> SettingResult::rank() const {
  const std::optional<Spread> val = spread(&RunRecord::val);
  if (!val) return {};
  return {runs().size(), val->mean};
}

const SettingResult* StudyResult::chosen() const {
  if (settings.empty()) return nullptr;
  const SettingResult& best = *std::ranges::max_element(settings, {}, &SettingResult::rank);
  return settings.size() == 1 || best.rank().first > 0 ? &best : nullptr;
}

TrialResult read_trial(const SweepFolder& folder, const std::string& name) {
  using State = TrialResult::State;
  try {
    if (std::optional<RunRecord> run = read_run(folder.run(name))) {
      return {.name = name, .state = State::kDone, .run = std::move(*run)};
    }
  } catch (const InputError& error) {
    return {.name = name, .state = State::kFailed, .error = error.what()};
  }
  TrialResult trial{.name = name};
  if (std::getline(std::ifstream(folder.failure(name)), trial.error)) trial.state = State::kFailed;
  return trial;
}

SweepResults read_results(const Sweep& sweep, const SweepFolder& folder) {
  SweepResults results{.title = sweep.title};
  for (const Study& study : sweep.studies) {
    StudyResult found{.name = study.name, .data = study.data};
    for (const Setting& setting : study.settings) {
      found.settings.push_back({.varied = setting.varied,
                                .published = setting.recipe.published,
                                .varied_types = setting.varied_types});
      for (const int64_t seed : study.seeds) {
        found.settings.back()
            .trials.emplace_back(read_trial(folder, trial_name(setting, seed)))
            .seed = seed;
      }
    }
    warn_of_mixed_runs(found, results.warnings);
    results.studies.push_back(std::move(found));
  }
  results.other_runs = count_other_runs(sweep, folder);
  return results;
}

std::string describe(const KeyValues& values) {
  std::string text;
  for (const auto& [key, value] : values) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", key, value);
  }
  return text;
}

}  // namespace hindsight
