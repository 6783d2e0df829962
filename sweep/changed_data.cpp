#include <bit>
#include <fstream>
#include <map>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/core/random.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/files/record_json.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/sweep/results.h>
#include <hindsight/sweep/run_trials.h>

namespace hindsight {
namespace {

constexpr std::string_view kStartAnew =
    "give --out a new folder, or --only-report for the results on the earlier data";

RandomKey with_row(RandomKey key, std::span<const float> values, size_t row, size_t rows) {
  const size_t width = values.size() / rows;
  for (const float value : values.subspan(row * width, width))
    key = key.with(std::bit_cast<uint32_t>(value));
  return key;
}

// A sum, since a stream's pieces may come in any order.
uint64_t own_checksum(const GraphSource& graph) {
  uint64_t sum = RandomKey()
                     .with(hash_values(graph.feature_bases))
                     .with(hash_values(graph.id_features.values))
                     .bits();
  graph.edges([&](const EdgeChunk& edges) {
    for (size_t i = 0, count = edges.sources.size(); i < count; ++i) {
      const RandomKey ends = RandomKey(edges.sources[i]).with(edges.targets[i]);
      sum += with_row(with_row(ends, edges.weights, i, count), edges.attributes, i, count).bits();
    }
  });
  graph.features([&](std::span<const NodeId> nodes, const Features& rows) {
    for (int64_t row = 0; row < std::ssize(nodes); ++row) {
      const RandomKey node = RandomKey(nodes[row]).with("features");
      const int64_t first = rows.sparse() ? rows.offsets[row] : row * rows.width;
      for (int64_t i = first; i < (rows.sparse() ? rows.offsets[row + 1] : first + rows.width);
           ++i) {
        const int64_t column = rows.sparse() ? rows.columns[i] : i - first;
        sum += node.with(column).with(std::bit_cast<uint32_t>(rows.values[i])).bits();
      }
    }
  });
  return sum;
}

uint64_t contents_checksum(const GraphSource& graph) {
  uint64_t sum = own_checksum(graph);
  for (const auto& other : {graph.val_data, graph.test_data})
    sum = scramble(sum) + (other ? own_checksum(*other) : 0);
  return sum;
}

// Empty for a run that has not begun, or that release 0.1 made.
std::string recorded_labels_checksum(const std::filesystem::path& run) {
  const RecordJson facts =
      RecordJson::parse(std::ifstream(provenance_file(run)), nullptr, /*allow_exceptions=*/false);
  const auto found = facts.find("labels_checksum");
  return found != facts.end() && found->is_string() ? found->get<std::string>() : "";
}

// Returns whether any of the `trials`, which all read `source`, has begun.
bool require_same_labels(const std::vector<Trial>& trials, const GraphSource& source,
                         const SweepFolder& folder) {
  const std::string now = labels_checksum(source);
  bool begun = false;
  for (const Trial& trial : trials) {
    const std::string recorded = recorded_labels_checksum(folder.run(trial.name));
    begun = begun || !recorded.empty();
    if (recorded.empty() || recorded == now) continue;
    throw InputError("the labels or splits of {} have changed since the trial in {} ran; {}",
                     trial.study->data, folder.run(trial.name).string(), kStartAnew);
  }
  return begun;
}

}  // namespace

void require_unchanged_data(const Sweep& sweep, const SweepFolder& folder,
                            const ModelRegistry& models, const Reporter& reporter) {
  std::map<std::string, std::vector<Trial>> readers;  // By the data and how it is read.
  for (const Trial& trial : all_trials(sweep))
    readers[trial.study->data + '\n' + to_toml({.data = trial.setting->recipe.data}, models)]
        .push_back(trial);
  for (const auto& [key, trials] : readers) {
    const std::string& data = trials.front().study->data;
    const Recipe& recipe = trials.front().setting->recipe;
    LoadOptions options = recipe.data;
    options.reporter.on_progress = reporter.on_progress;
    options.disk = recipe.train.storage.disk;
    options.memory = recipe.train.storage.memory;
    GraphSource source;
    uint64_t now = 0;
    try {
      source = open_source(data, options);
      now = contents_checksum(source);
    } catch (const InputError&) {
      continue;  // Its trials will fail, and the report will say why.
    }
    const std::filesystem::path record = folder.trials() / (hash_text(key) + ".data");
    uint64_t recorded = 0;
    const bool known = static_cast<bool>(std::ifstream(record) >> recorded);
    if (require_same_labels(trials, source, folder) && known && recorded != now)
      throw InputError("the edges or features of {} have changed since its trials ran; {}", data,
                       kStartAnew);
    if (recorded != now)
      write_file_atomically(record, [&](std::ostream& out) { out << now << '\n'; });
  }
  release_free_heap();
}

}  // namespace hindsight
