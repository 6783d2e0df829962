#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/random.h>
#include <hindsight/core/reporter.h>

namespace hindsight::test {

/// Matches a function that throws an `E` whose message holds every one of `words`.
template <typename E = InputError, typename... Words>
auto Refuses(const Words&... words) {  // NOLINT(readability-identifier-naming): a matcher
  return ::testing::ThrowsMessage<E>(::testing::AllOf(::testing::HasSubstr(words)...));
}

/// A new folder that is removed with all its contents.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "hindsight-test-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) throw Error("cannot create {}", name);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// A reporter that appends each notice to `notices`, a line each.
inline Reporter collect_notices(std::string& notices) {
  return {.on_notice = [&notices](std::string_view message) { (notices += message) += '\n'; }};
}

/// Real graphs lie beside the checkout, where they exist at all; tests skip without them.
inline std::filesystem::path real_data(const std::string& name) {
  return std::filesystem::path(HINDSIGHT_SOURCE_DIR).parent_path() / "shared" / "data" / name;
}

struct RandomGraphOptions {
  NodeId nodes = 60;
  int64_t edges = 180;
  bool directed = false;  ///< Directed graphs keep their repeats.
  bool weighted = false;
  bool hub = false;  ///< Joins node 0 to every node, both ways.
};

/// A graph with loops, whose last node is isolated unless there is a hub.
inline Graph random_graph(uint64_t seed, const RandomGraphOptions& options = {}) {
  Random random(RandomKey(seed).with("test graph"));
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<float> weights;
  const auto add = [&](int64_t source, int64_t target) {
    sources.push_back(static_cast<NodeId>(source));
    targets.push_back(static_cast<NodeId>(target));
    if (options.weighted) weights.push_back(static_cast<float>(0.25 + random.uniform()));
  };
  for (int64_t edge = 0; edge < options.edges; ++edge) {
    const int64_t source = random.below(options.nodes - 1);
    add(source, edge % 50 == 0 ? source : random.below(options.nodes - 1));
  }
  for (NodeId node = 1; options.hub && node < options.nodes; ++node) {
    add(0, node);
    add(node, 0);
  }
  const Graph graph = build_graph(options.nodes, EdgeChunk{sources, targets, weights});
  return options.directed ? graph : to_undirected(graph);
}

}  // namespace hindsight::test
