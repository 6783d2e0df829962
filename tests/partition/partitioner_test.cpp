#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <hindsight/partition/partition.h>
#include <hindsight/tests/partition/fixtures.h>
#include <hindsight/tests/support/scoped_variable.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

auto ran_metis() { return AllOf(HasSubstr("METIS is cutting"), Not(HasSubstr("using the cach"))); }
auto used_cache() { return AllOf(HasSubstr("using the cach"), Not(HasSubstr("METIS is cutting"))); }

// Partitions `graph`, checks the result against plain METIS, and returns the notices.
std::string notices_of(const Graph& graph, PartitionOptions options) {
  std::string notices;
  options.reporter = collect_notices(notices);
  EXPECT_TRUE(
      same_partition(partition_graph(graph, options), metis(graph, options.parts, options.seed)));
  return notices;
}

fs::path first_entry(const fs::path& cache_dir) {
  return fs::directory_iterator(cache_dir / "partitions")->path();
}

std::string bytes_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

TEST(PartitionCache, SparesASecondRunOfMetis) {
  const ScratchFolder cache;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    EXPECT_THAT(notices_of(varied_graph(seed), {.parts = 4, .cache_dir = cache.path()}),
                ran_metis());
    EXPECT_THAT(notices_of(varied_graph(seed), {.parts = 4, .cache_dir = cache.path()}),
                used_cache());
  }
}

TEST(PartitionCache, KeepsTheOtherMethodsCutsOfALargeGraphApart) {
  const ScratchFolder cache;
  const Graph graph = to_undirected(random_graph(0, {.nodes = 20'000, .edges = 300'000}));
  for (const Partitioner method : {Partitioner::kPropagation, Partitioner::kStreaming}) {
    const Partition uncached =
        partition_graph(graph, {.parts = 4, .method = method, .cache = false});
    const auto cut = [&] {
      std::string notices;
      const PartitionOptions options{.parts = 4,
                                     .method = method,
                                     .cache_dir = cache.path(),
                                     .reporter = collect_notices(notices)};
      EXPECT_TRUE(same_partition(partition_graph(graph, options), uncached));
      return notices;
    };
    EXPECT_THAT(cut(), HasSubstr("is cutting"));
    EXPECT_THAT(cut(), AllOf(used_cache(), Not(HasSubstr("is cutting"))));
  }
}

TEST(PartitionCache, IsKeyedByEdgesPartsAndSeed) {
  const ScratchFolder cache;
  const Graph graph = graph_of(6, {{0, 1}, {2, 3}, {4, 5}});
  notices_of(graph, {.parts = 2, .cache_dir = cache.path()});
  EXPECT_THAT(notices_of(graph, {.parts = 3, .cache_dir = cache.path()}), ran_metis());
  EXPECT_THAT(notices_of(graph, {.parts = 2, .seed = 1, .cache_dir = cache.path()}), ran_metis());
  for (const Graph& other :
       {graph_of(6, {{0, 1}, {2, 3}, {3, 5}}), graph_of(6, {{0, 1}, {2, 4}, {4, 5}})}) {
    EXPECT_THAT(notices_of(other, {.parts = 2, .cache_dir = cache.path()}), ran_metis());
  }
}

TEST(PartitionCache, ReplacesADamagedFile) {
  const ScratchFolder cache;
  const Graph graph = random_graph(0);
  const PartitionOptions options{.parts = 4, .cache_dir = cache.path()};
  notices_of(graph, options);
  notices_of(graph, {.parts = 3, .cache_dir = cache / "other"});
  const fs::path file = first_entry(cache.path());
  const std::string sound = bytes_of(file);
  const auto flipped = [&](size_t position) {
    std::string bytes = sound;
    bytes[position] = bytes[position] == 0 ? '\1' : '\0';
    return bytes;
  };

  const std::vector<std::pair<std::string, std::string>> damages{
      {"", "is truncated"},
      {sound.substr(0, sound.size() - 1), "is truncated"},
      {sound + "x", "is corrupt"},
      {flipped(sound.size() - 4), "is corrupt"},
      {flipped(0), "is not a partition file"},
      {flipped(8), "has format version 0"},
      {bytes_of(first_entry(cache / "other")), "belongs to another graph"}};
  for (const auto& [bytes, fault] : damages) {
    std::ofstream(file, std::ios::binary) << bytes;
    EXPECT_THAT(notices_of(graph, options), AllOf(HasSubstr(fault), ran_metis()));
    EXPECT_EQ(bytes_of(file), sound);
  }
}

TEST(PartitionCache, CostsOnlyANoticeWhereItCannotBeWritten) {
  const ScratchFolder scratch;
  std::ofstream(scratch / "file") << "not a folder";
  EXPECT_THAT(notices_of(random_graph(0), {.parts = 4, .cache_dir = scratch / "file"}),
              AllOf(HasSubstr("not cached"), HasSubstr("HINDSIGHT_CACHE")));
}

TEST(PartitionCache, IsLeftAloneWhenOffOrPointless) {
  const ScratchFolder cache;
  const Graph graph = random_graph(0);
  EXPECT_THAT(notices_of(graph, {.parts = 4, .cache = false, .cache_dir = cache.path()}),
              ran_metis());
  EXPECT_EQ(notices_of(graph, {.parts = 1, .cache_dir = cache.path()}), "");
  const Partition random = partition_graph(
      graph, {.parts = 4, .method = Partitioner::kRandom, .seed = 3, .cache_dir = cache.path()});
  EXPECT_TRUE(same_partition(random, random_parts(graph, 4, 3)));
  EXPECT_TRUE(fs::is_empty(cache.path()));
}

TEST(PartitionCache, LivesWhereTheEnvironmentSays) {
  const ScratchFolder scratch;
  const auto run_with = [](const fs::path& own, const fs::path& xdg, const fs::path& home) {
    const ScopedVariable first("HINDSIGHT_CACHE", own);
    const ScopedVariable second("XDG_CACHE_HOME", xdg);
    const ScopedVariable third("HOME", home);
    return notices_of(random_graph(0), {.parts = 4});
  };
  EXPECT_THAT(run_with(scratch / "own", scratch / "xdg", scratch / "home"), ran_metis());
  EXPECT_TRUE(fs::exists(scratch / "own/partitions"));
  EXPECT_THAT(run_with("", scratch / "xdg", scratch / "home"), ran_metis());
  EXPECT_TRUE(fs::exists(scratch / "xdg/hindsight/partitions"));
  EXPECT_THAT(run_with("", "", scratch / "home"), ran_metis());
  EXPECT_TRUE(fs::exists(scratch / "home/.cache/hindsight/partitions"));
  EXPECT_THAT(run_with("", "", ""), HasSubstr("HOME is not set"));
}

}  // namespace
}  // namespace hindsight::test
