#include <set>

#include <hindsight/cli/plan_report.h>
#include <hindsight/core/budget.h>
#include <hindsight/engine/recipe/recipe.h>

namespace hindsight {
namespace {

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
  const std::set<std::string> shown{"method",          "parts",   "batch-size",        "batching",
                                    "partitioner",     "history", "feature-store",     "edge-store",
                                    "embedding-store", "io",      "gradient-histories"};
  const Recipe recipe{.train = options};
  for (const RecipeKey& key : run_keys()) {
    if (!shown.contains(key.name)) continue;
    const std::string value = key.get(recipe);
    line.json["choices"][json_name(key.name)] = json_value<Json>(key.type, value);
    line.text += fmt::format("\n{:<20}{}", key.name, value);
  }
}

}  // namespace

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
