#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <hindsight/report/report.h>

namespace hindsight {
namespace {

// Such as "82.29 ± 0.76", or "-".
std::string percent_text(const PublishedResult& published) {
  if (!published.score) return "-";
  if (!published.deviation) return fmt::format("{:.2f}", *published.score);
  return fmt::format("{:.2f} ± {:.2f}", *published.score, *published.deviation);
}

std::string percent_text(const std::optional<Spread>& fraction) {
  if (!fraction) return "-";
  PublishedResult percent{.score = 100 * fraction->mean};
  if (fraction->deviation) percent.deviation = 100 * *fraction->deviation;
  return percent_text(percent);
}

std::string mean_text(const std::optional<Spread>& figure, int decimals, double scale = 1) {
  return figure ? fmt::format("{:.{}f}", scale * figure->mean, decimals) : "-";
}

std::string seeds_text(const SettingResult& setting) {
  const size_t done = setting.runs().size();
  const size_t all = setting.trials.size();
  return done == all ? std::to_string(all) : fmt::format("{} of {}", done, all);
}

void add_costs(std::vector<std::string>& row, const SettingResult& setting) {
  row.insert(row.end(), {mean_text(setting.spread(&RunRecord::edge_cut), 1, 100),
                         mean_text(setting.spread(&RunRecord::seconds), 1),
                         mean_text(setting.spread(&RunRecord::peak_memory_mb), 0)});
}

void drop_empty_columns(ResultTable& table) {
  for (auto column = std::ssize(table.head) - 1; column >= 0; --column) {
    const auto empty = [&](const auto& row) { return row[column].empty() || row[column] == "-"; };
    if (!std::ranges::all_of(table.rows, empty)) continue;
    table.head.erase(table.head.begin() + column);
    for (std::vector<std::string>& row : table.rows) row.erase(row.begin() + column);
    if (std::cmp_less(column, table.text_columns)) --table.text_columns;
  }
}

size_t letters_in(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

}  // namespace

std::string ResultTable::text() const {
  std::vector<std::vector<std::string>> lines{head};
  lines.insert(lines.end(), rows.begin(), rows.end());
  std::vector<size_t> widths(head.size());
  for (const auto& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], letters_in(line[i]));
  }
  std::string text;
  for (auto& line : lines) {
    if (!text.empty()) text += '\n';
    for (size_t i = 0; i < line.size(); ++i) {
      std::ranges::replace_if(line[i], [](unsigned char byte) { return byte < ' '; }, ' ');
      const std::string padding(widths[i] - letters_in(line[i]), ' ');
      text += (i > 0 ? "  " : "") + (i < text_columns ? line[i] + padding : padding + line[i]);
    }
  }
  return text;
}

ResultTable studies_table(const SweepResults& results) {
  ResultTable table{.head = {"", "study", "chosen setting", "metric", "seeds", "val %", "test %",
                             "published %", "cut %", "seconds", "peak MiB"},
                    .text_columns = 4};
  const SettingResult none;
  for (const StudyResult& study : results.studies) {
    const SettingResult* chosen = study.chosen();
    const SettingResult& setting = chosen != nullptr ? *chosen : none;
    table.rows.push_back(
        {std::to_string(table.rows.size() + 1), study.name, describe(setting.varied),
         setting.metric(), seeds_text(setting), percent_text(setting.spread(&RunRecord::val)),
         percent_text(setting.spread(&RunRecord::test)), percent_text(setting.published)});
    add_costs(table.rows.back(), setting);
  }
  drop_empty_columns(table);
  return table;
}

ResultTable settings_table(const StudyResult& study) {
  std::vector<const SettingResult*> ranked;
  ranked.reserve(study.settings.size());
  for (const SettingResult& setting : study.settings) ranked.push_back(&setting);
  std::ranges::stable_sort(ranked, std::greater(), &SettingResult::rank);
  ResultTable table{.head = {"setting", "seeds", "val %", "cut %", "seconds", "peak MiB"},
                    .text_columns = 1};
  for (const SettingResult* setting : ranked) {
    table.rows.push_back({describe(setting->varied), seeds_text(*setting),
                          percent_text(setting->spread(&RunRecord::val))});
    add_costs(table.rows.back(), *setting);
  }
  drop_empty_columns(table);
  return table;
}

}  // namespace hindsight
