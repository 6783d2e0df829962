#pragma once

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <nlohmann/json.hpp>

#include <hindsight/cli/cli.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {

using Arguments = std::vector<std::string>;

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

inline std::string text_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

/// Throws unless every line is JSON.
inline std::vector<nlohmann::json> json_lines(const std::string& text) {
  std::vector<nlohmann::json> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

/// What a run reports, less its times, memory and traffic.
inline std::vector<nlohmann::json> figures_of(std::vector<nlohmann::json> lines) {
  for (nlohmann::json& line : lines) {
    for (const char* key : {"train_seconds", "eval_seconds", "elapsed_seconds", "epoch_seconds",
                            "rss_mb", "peak_rss_mb", "disk_read_bytes", "disk_written_bytes",
                            "cache_hit_rate", "remote_hit_rate", "exchanged_bytes", "reduced_bytes",
                            "eval_exchanged_bytes", "rank_wait_seconds"}) {
      line.erase(key);
    }
  }
  return lines;
}

inline Arguments operator+(Arguments first, const Arguments& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

inline Outcome run(const Arguments& arguments) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = run_cli(arguments, out, err, {.executable = HINDSIGHT_PROGRAM});
  return {status, out.str(), err.str()};
}

/// Runs a command that must succeed, with `--json`.
inline std::vector<nlohmann::json> run_json(Arguments arguments) {
  arguments.emplace_back("--json");
  const Outcome outcome = run(arguments);
  if (outcome.status != 0) throw Error("exit status {}: {}", outcome.status, outcome.err);
  return json_lines(outcome.out);
}

/// Gives each test a folder, an empty partition cache and a small graph.
class CommandLine : public ::testing::Test {
 public:
  CommandLine() {
    setenv("HINDSIGHT_CACHE", path("cache").c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
    generated = run_json({"generate", "sbm", "--out", data, "--nodes", "600", "--blocks", "6",
                          "--features", "8", "--classes", "3", "--signal", "1"})[0];
  }

  std::string path(const std::string& name) const { return (folder / name).string(); }

  /// A short run on the graph, on the CPU. Later flags override earlier ones.
  Arguments train(const Arguments& flags = {}) const {
    Arguments arguments{"train", data, "--epochs", "3", "--hidden", "8", "--device", "cpu"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return arguments;
  }

  ScratchFolder folder;
  std::string data = path("my graph");
  nlohmann::json generated;
};

}  // namespace hindsight::test
