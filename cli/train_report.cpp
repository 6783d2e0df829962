#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include <hindsight/cli/train_report.h>
#include <hindsight/core/budget.h>
#include <hindsight/core/memory.h>
#include <hindsight/kernels/cpu/peak.h>
#include <hindsight/kernels/device/peak.h>
#include <hindsight/runtime/accelerator.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

void add_fraction(ReportLine& line, const std::string& name, std::optional<double> fraction) {
  if (!fraction) return;
  line.json[name] = *fraction;
  line.text += fmt::format("  {} {:.2f}%", name, 100 * *fraction);
}

void add_hit_rate(ReportLine& line, const std::string& name, const CacheCounts& cache) {
  if (cache.requests == 0) return;
  add_fraction(line, name, static_cast<double>(cache.hits) / static_cast<double>(cache.requests));
}

void add_traffic(ReportLine& line, const EpochReport& report) {
  line.json["exchanged_bytes"] = report.traffic.exchanged_bytes;
  line.json["reduced_bytes"] = report.traffic.reduced_bytes;
  line.json["eval_exchanged_bytes"] = report.eval_exchanged_bytes;
  line.json["rank_wait_seconds"] = report.traffic.wait_seconds;
  line.text += fmt::format(
      "  sent {}", readable_bytes(report.traffic.exchanged_bytes + report.traffic.reduced_bytes));
}

// The text has only the worst history, since a deep model has dozens.
void add_staleness(ReportLine& line, const Staleness& staleness) {
  if (staleness.error.empty()) return;
  line.json["pull_age"] = staleness.age;
  line.json["pull_error"] = staleness.error;
  line.json["refreshes"] = staleness.refreshes;
  line.text += fmt::format("  pulled {:.1f} steps old, {:.2f} off", staleness.age,
                           std::ranges::max(staleness.error));
  if (staleness.refreshes > 0) line.text += fmt::format("  refreshed {} x", staleness.refreshes);
}

// The chosen metric under each split's name, and every metric under "metrics".
void add_scores(ReportLine& line, const SplitScores& scores, Metric metric) {
  Json metrics;
  for (const auto& [name, split] :
       {std::pair{"train", scores.train}, {"val", scores.val}, {"test", scores.test}}) {
    if (!split) continue;
    add_fraction(line, name, split->get(metric));
    metrics[name] = split->values;
  }
  if (!metrics.empty()) line.json["metrics"] = metrics;
}

void add_profile(ReportLine& line, std::vector<EpochReport> epochs, const TrainOptions& options) {
  using Row = std::tuple<Phase, const char*, const char*>;  // With its JSON key and its label.
  constexpr std::array kRows{Row{Phase::kProducts, "products", "products"},
                             Row{Phase::kAggregation, "aggregation", "aggregation"},
                             Row{Phase::kRowOperations, "row_operations", "row operations"},
                             Row{Phase::kAssembly, "batch_assembly", "batch assembly"},
                             Row{Phase::kHistory, "history_wait", "waiting for histories"},
                             Row{Phase::kRest, "rest", "the rest"}};
  std::ranges::sort(epochs, {}, &EpochReport::train_seconds);
  const EpochReport& median = epochs[(epochs.size() - 1) / 2];
  Json json{{"epoch", median.epoch}, {"train_seconds", median.train_seconds}};
  line.text += fmt::format("\nepoch {} took {:.4f} s:", median.epoch, median.train_seconds);
  for (const auto& [phase, key, label] : kRows) {
    const double seconds = median.profile[phase];
    json[fmt::format("{}_seconds", key)] = seconds;
    line.text += fmt::format("\n  {:<22}{:8.4f} s {:5.1f}%", label, seconds,
                             100 * seconds / median.train_seconds);
  }
  const double gflop = median.profile.product_flops / 1e9;
  // A busy machine can disturb the measurement, so the epoch itself may have done better.
  const double achieved = gflop > 0 ? gflop / median.profile[Phase::kProducts] : 0;
  const double measured =
      options.accelerator ? device::measure_product_peak(*options.accelerator, options.precision)
                          : cpu::measure_product_peak();
  const double peak = std::max(measured / 1e9, achieved);
  json["product_gflop"] = gflop;
  json["peak_gflops"] = peak;
  json["floor_seconds"] = gflop / peak;
  line.text += fmt::format("\n  {:<22}{:8.4f} s: {:.4g} GFLOP at the measured peak, {:.0f} GFLOP/s",
                           "floor", gflop / peak, gflop, peak);
  line.json["profile"] = json;
}

Json bytes_of(const PlanItem& item) {
  return {{"device_bytes", item.device_bytes},
          {"ram_bytes", item.ram_bytes},
          {"disk_bytes", item.disk_bytes}};
}

std::string table_row(const PlanItem& item) {
  const auto cell = [](int64_t bytes) { return bytes > 0 ? readable_bytes(bytes) : "-"; };
  return fmt::format("{:<28}{:>11}{:>11}{:>11}\n", item.name, cell(item.device_bytes),
                     cell(item.ram_bytes), cell(item.disk_bytes));
}

void add_choices(ReportLine& line, const TrainOptions& options) {
  const std::set<std::string> shown{
      "method",          "parts",   "batch-size",         "batching",
      "partitioner",     "history", "feature-store",      "edge-store",
      "embedding-store", "io",      "gradient-histories", "eval-clusters",
      "keep-sums"};
  const Recipe recipe{.train = options};
  for (const RecipeKey& key : run_keys()) {
    if (!shown.contains(key.name)) continue;
    const std::string value = key.get(recipe);
    line.json["choices"][json_name(key.name)] = json_value<Json>(key.type, value);
    line.text += fmt::format("\n{:<20}{}", key.name, value);
  }
}

}  // namespace

std::string start_notice(const Recipe& recipe, const std::string& trained_on,
                         const PartitionStats& partition, int64_t history_bytes) {
  const TrainOptions& options = recipe.train;
  std::string text = fmt::format("training {} on {}", recipe.model.name, trained_on);
  if (const int ranks = options.ranks.size(); ranks > 1) {
    text += fmt::format(
        "; {} ranks own up to {:.1f}% of the nodes each, with {:.1f}% of edges between them", ranks,
        100 * partition.rank_share, 100 * partition.rank_cut);
    if (partition.parts < ranks) text += ", but some have no cluster and stay idle";
  }
  std::vector<std::string_view> on_disk;
  if (options.history.place == Place::kDisk && history_bytes > 0) on_disk.emplace_back("histories");
  if (options.storage.feature_store == HostPlace::kDisk) on_disk.emplace_back("features");
  if (options.storage.edge_store == HostPlace::kDisk) on_disk.emplace_back("edges");
  if (on_disk.empty()) return text;
  return fmt::format("{}; on disk, through {} and a cache of {}: {}", text,
                     options.storage.disk.method == IoMethod::kUring ? "io_uring" : "pread",
                     readable_bytes(options.storage.cache_size.value_or(0)),
                     fmt::join(on_disk, ", "));
}

ReportLine epoch_line(const EpochReport& report, const TrainOptions& options) {
  ReportLine line{
      .json = {{"epoch", report.epoch},
               {"loss", report.loss},
               {"lr", report.lr},
               {"train_seconds", report.train_seconds},
               {"eval_seconds", report.eval_seconds},
               {"elapsed_seconds", process_seconds()},
               {"rss_mb", resident_bytes() >> 20}},
      .text = fmt::format("epoch {:>{}}/{}  loss {:.4f}", report.epoch,
                          fmt::to_string(options.epochs).size(), options.epochs, report.loss)};
  add_scores(line, report.scores, options.metric);
  add_staleness(line, report.staleness);
  if (!report.history_error.empty()) {
    line.json["history_error"] = report.history_error;
    line.text += fmt::format("  history error {:.3f}", fmt::join(report.history_error, " "));
  }
  if (report.disk_read_bytes + report.disk_written_bytes > 0) {
    line.json["disk_read_bytes"] = report.disk_read_bytes;
    line.json["disk_written_bytes"] = report.disk_written_bytes;
  }
  add_hit_rate(line, "cache_hit_rate", report.cache);
  add_hit_rate(line, "remote_hit_rate", report.remote_cache);
  if (options.ranks.several()) add_traffic(line, report);
  line.text += fmt::format("  {:.3f} s + {:.3f} s", report.train_seconds, report.eval_seconds);
  return line;
}

ReportLine summary_line(const TrainResult& result, const TrainOptions& options,
                        const PartitionStats& partition,
                        const std::vector<std::optional<double>>& lipschitz) {
  const Ranks& ranks = options.ranks;
  const int64_t peak_mb = ranks.together().max_of(peak_resident_bytes()) >> 20;
  ReportLine line{
      .json = {{"epoch_seconds", result.epoch_seconds},
               {"best_epoch", result.best_epoch},
               {"metric", metric_name(options.metric)}},
      .text = fmt::format("best epoch {} by {}", result.best_epoch, metric_name(options.metric))};
  add_fraction(line, "best_val", result.best_val);
  add_fraction(line, "test", result.test);
  add_fraction(line, "edge_cut", partition.edge_cut);
  CacheCounts cache;
  CacheCounts remote_cache;
  for (const EpochReport& epoch : result.epochs) {
    cache += epoch.cache;
    remote_cache += epoch.remote_cache;
  }
  add_hit_rate(line, "cache_hit_rate", cache);
  add_hit_rate(line, "remote_hit_rate", remote_cache);
  if (ranks.several()) {
    line.json["ranks"] = ranks.size();
    line.json["rank_cut"] = partition.rank_cut;
    line.json["rank_share"] = partition.rank_share;
  }
  line.json["peak_rss_mb"] = peak_mb;
  line.text +=
      fmt::format("  {:.3f} s an epoch  peak memory {} MiB", result.epoch_seconds, peak_mb);
  if (options.accelerator) {
    const int64_t device_mb = ranks.together().max_of(options.accelerator->peak_bytes()) >> 20;
    line.json["peak_device_mb"] = device_mb;
    line.text += fmt::format(", and {} MiB on the device", device_mb);
  }
  ReportLine best;
  add_scores(best, result.best().scores, options.metric);
  if (best.json.contains("metrics")) line.json["metrics"] = best.json["metrics"];
  for (const std::optional<double> estimate : lipschitz)
    line.json["lipschitz_estimates"].push_back(estimate ? Json(*estimate) : Json());
  if (options.profile) add_profile(line, result.epochs, options);
  return line;
}

ReportLine plan_line(const RunPlan& plan) {
  ReportLine line{.json = bytes_of(plan.peak),
                  .text = fmt::format("{:<28}{:>11}{:>11}{:>11}\n", "", "device", "RAM", "disk")};
  line.json["memory_bytes"] = plan.memory;
  line.json["estimated"] = plan.estimated;
  std::vector items{plan.dataset, plan.preparation};
  items.insert(items.end(), plan.training.begin(), plan.training.end());
  for (const PlanItem& item : items) {
    if (item.device_bytes + item.ram_bytes + item.disk_bytes == 0) continue;
    line.json["items"][json_name(item.name)] = bytes_of(item);
    line.text += table_row(item);
  }
  line.text += table_row(plan.peak);
  line.text += fmt::format("\n{:<20}{}", "memory", readable_bytes(plan.memory));
  add_choices(line, plan.options);
  if (plan.estimated) {
    line.text += "\n\nThese figures assume that a quarter of the edges are cut.";
  }
  return line;
}

}  // namespace hindsight
