#include <fstream>
#include <sstream>

#include <hindsight/core/error.h>
#include <hindsight/io/files/record_json.h>
#include <hindsight/sweep/run_record.h>

namespace hindsight {
namespace {

std::optional<double> number_if_any(const RecordJson& line, const char* key) {
  return line.contains(key) ? std::optional(line.at(key).get<double>()) : std::nullopt;
}

EpochRecord epoch_record(const RecordJson& line, double seconds_before) {
  return {.epoch = line.at("epoch"),
          .loss = line.at("loss"),
          .seconds = seconds_before + line.at("train_seconds").get<double>() +
                     line.at("eval_seconds").get<double>(),
          .train = number_if_any(line, "train"),
          .val = number_if_any(line, "val"),
          .test = number_if_any(line, "test"),
          .history_error = line.value("history_error", std::vector<double>()),
          .pull_age = number_if_any(line, "pull_age"),
          .pull_error = line.value("pull_error", std::vector<double>())};
}

void read_provenance(const std::filesystem::path& run, RunRecord& record) {
  const RecordJson facts = RecordJson::parse(std::ifstream(provenance_file(run)));
  record.metric = facts.at("metric");
  record.fingerprint = facts.at("data_fingerprint");
  for (const auto& fact : facts.items()) {
    const RecordJson& value = fact.value();
    record.provenance.emplace_back(fact.key(),
                                   value.is_string() ? value.get<std::string>() : value.dump());
  }
  std::ostringstream recipe;
  recipe << std::ifstream(recipe_file(run)).rdbuf();
  record.recipe = recipe.str();
}

}  // namespace

std::optional<RunRecord> read_run(const std::filesystem::path& run) try {
  RunRecord record;
  std::ifstream metrics(metrics_file(run));
  for (std::string text; std::getline(metrics, text);) {
    const RecordJson line = RecordJson::parse(text);
    if (line.contains("epoch")) {
      record.epochs.push_back(epoch_record(line, record.seconds()));
      continue;
    }
    record.best_epoch = line.at("best_epoch");
    record.val = number_if_any(line, "best_val");
    record.test = number_if_any(line, "test");
    const RecordJson scores =
        line.value(RecordJson::json_pointer("/metrics/test"), RecordJson::object());
    record.test_accuracy = number_if_any(scores, "accuracy");
    record.test_mean_recall = number_if_any(scores, "mean_recall");
    record.epoch_seconds = line.at("epoch_seconds");
    record.edge_cut = line.at("edge_cut");
    record.peak_memory_mb = line.at("peak_rss_mb");
    for (const RecordJson& estimate : line.value("lipschitz_estimates", RecordJson::array())) {
      record.lipschitz.emplace_back();
      if (!estimate.is_null()) record.lipschitz.back() = estimate.get<double>();
    }
    read_provenance(run, record);
    return record;
  }
  return std::nullopt;
} catch (const RecordJson::exception& error) {
  throw InputError(
      "the records of the run in {} are damaged ({}); remove that folder to run it again",
      run.string(), error.what());
}

}  // namespace hindsight
