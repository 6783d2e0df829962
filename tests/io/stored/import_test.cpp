#include <atomic>
#include <cerrno>
#include <future>

#include <hindsight/io/disk/faults.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/tests/io/stored/stored_support.h>

namespace hindsight::test {
namespace {

struct ImportCase {
  std::string name;
  SampleOptions sample;
  LoadOptions load;
};

class EveryImport : public StoredFixture, public ::testing::WithParamInterface<ImportCase> {};

void expect_facts_of(const Graph& graph, const DatasetFacts& facts) {
  EdgeId loops = 0;
  NodeId isolated = 0;
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    const int64_t own = std::ranges::count(graph.neighbors(node), node);
    loops += own;
    isolated += own == graph.degree(node) ? 1 : 0;
  }
  EXPECT_EQ(std::tuple(facts.edges, facts.loops, facts.isolated, facts.weighted, facts.symmetric),
            std::tuple(graph.num_edges(), loops, isolated, graph.weighted(), graph.symmetric()));
}

TEST_P(EveryImport, EqualsLoadingAndRenumberingAtAnyBudget) {
  const std::string raw = save(sample(1, GetParam().sample));
  const Dataset loaded = load_dataset(raw, GetParam().load);
  const GraphSource source = open_source(raw, GetParam().load);
  const NodeOrder order = shuffled_order(loaded.num_nodes(), 1);

  ImportOptions options = shuffling();
  options.order = [&](const UnorderedGraph& graph) {
    EXPECT_TRUE(same_graph(graph_of(*graph.edges), loaded.graph));
    EXPECT_EQ(graph.num_edges, loaded.graph.num_edges());
    const Graph& full = loaded.graph;
    const Graph pairs({full.offsets().begin(), full.offsets().end()},
                      {full.sources().begin(), full.sources().end()});
    EXPECT_TRUE(std::ranges::equal(graph_of(*graph.undirected()).sources(),
                                   to_undirected(pairs).sources()));
    return NodeOrder(order);
  };
  const std::string roomy = store(source, options);
  const StoredDataset stored(roomy, disk());
  EXPECT_TRUE(same_content(contents(stored), renumbered(loaded, order.old_id)));
  EXPECT_EQ(stored.user_ids(), order.old_id);
  EXPECT_EQ(stored.clusters().offsets, order.clusters.offsets);
  EXPECT_EQ(stored.facts().cut, options.cut);
  expect_facts_of(loaded.graph, stored.facts());

  const EdgeId bound = count_stored_edges(source);
  EXPECT_GE(bound, stored.facts().edges);
  EXPECT_GE(import_needs(source, bound, options).dataset_bytes, std::ssize(bytes_in(roomy)));
  options.memory = import_needs(source, bound, options).least_memory;
  EXPECT_LE(import_needs(source, bound, options).memory, options.memory);
  options.disk = disk({.method = IoMethod::kPread});
  EXPECT_TRUE(bytes_in(store(source, options)) == bytes_in(roomy));
  --options.memory;
  EXPECT_THAT([&] { store(source, options); }, Refuses("takes at least"));
}

TEST_P(EveryImport, IsASourceThatEqualsItsOwnSource) {
  const std::string raw = save(sample(2, GetParam().sample));
  const GraphSource source = open_source(raw, GetParam().load);
  const std::string stored = store(source);
  EXPECT_TRUE(same_content(load_dataset(stored), load_dataset(raw, GetParam().load)));
  const ImportOptions unordered{.disk = disk()};
  EXPECT_TRUE(bytes_in(store(open_source(stored), unordered)) ==
              bytes_in(store(source, unordered)));
}

INSTANTIATE_TEST_SUITE_P(
    Graphs, EveryImport,
    ::testing::Values(
        ImportCase{"Undirected", {.graph = {.nodes = 3000, .edges = 20'000}, .width = 30}},
        ImportCase{"Weighted", {.graph = {.nodes = 50, .edges = 9000, .weighted = true}}},
        ImportCase{"Directed", {.graph = {.nodes = 50, .edges = 9000}}, {.directed = true}},
        ImportCase{"DirectedWeighted",
                   {.graph = {.nodes = 50, .edges = 9000, .weighted = true}},
                   {.directed = true, .normalize_features = true}},
        ImportCase{"Attributed",
                   {.graph = {.nodes = 50, .edges = 9000}, .attributes = 1, .ids = 2}},
        ImportCase{"AttributedDirectedWeighted",
                   {.graph = {.nodes = 50, .edges = 9000, .weighted = true}, .attributes = 3},
                   {.directed = true}},
        ImportCase{"AttributedWiderThanAPiece",
                   {.graph = {.nodes = 4, .edges = 9, .weighted = true}, .attributes = 70'000}},
        ImportCase{"AttributedWithoutEdges", {.graph = {.edges = 0}, .attributes = 2, .ids = 1}},
        ImportCase{"Hub", {.graph = {.nodes = 70'000, .edges = 9, .hub = true}, .width = 1}},
        ImportCase{"NoEdges", {.graph = {.edges = 0}}},
        ImportCase{"Sparse", {.graph = {.nodes = 2000}, .width = 400, .density = 0.09}},
        ImportCase{
            "SparseNormalized", {.width = 64, .density = 0.02}, {.normalize_features = true}},
        ImportCase{"AllZero", {.width = 64, .density = 0}},
        ImportCase{"NearlySparse", {.width = 64, .density = 0.12}},
        ImportCase{"MultiLabel", {.multi_label = true}}, ImportCase{"NoFeatures", {.width = 0}},
        ImportCase{"NoLabels", {.classes = 0}}),
    [](const auto& test) { return test.param.name; });

using Import = StoredFixture;

TEST_F(Import, StoresADatasetInRamAsItIsWithItsLabelNames) {
  Dataset data = sample(3, {.attributes = 2, .ids = 3});
  data.labels.names = {"cat", "d\u00f6g", R"("manifest_checksum": ")"};
  data.splits = {.train = {0, 1}, .val = {1, 2}, .test = {1}};
  const StoredDataset stored(store(as_source(data)), disk());
  EXPECT_TRUE(same_content(contents(stored), renumbered(data, stored.user_ids())));
  EXPECT_EQ(stored.labels().names, data.labels.names);
  data.labels.names[0] = "\xff";
  EXPECT_THAT([&] { store(as_source(data)); }, Refuses("label names", "UTF-8"));
}

TEST_F(Import, CountsEdgesExactlyWhereAllOrNoneHaveTheirReverse) {
  const Graph both_ways = random_graph(1);
  EXPECT_EQ(count_stored_edges(open_source(save({.graph = both_ways}))), both_ways.num_edges());
  EXPECT_EQ(count_stored_edges(open_source(save({.graph = Graph({0, 1, 2, 3}, {0, 0, 1})}))), 5);
}

TEST_F(Import, RoundsFeaturesToSixteenBitsAndNamesOneThatOverflows) {
  for (const double density : {1.0, 0.05}) {
    Dataset data = sample(4, {.width = 64, .density = density});
    data.features.values[(17 * 64) + 9] = 65519;
    const std::string raw = save(data);
    ImportOptions options = shuffling();
    for (const RowType type : {RowType::kBf16, RowType::kFp16}) {
      options.feature_type = type;
      Dataset expected = load_dataset(raw);
      std::vector<std::byte> encoded(2 * expected.features.values.size());
      encode_row(type, expected.features.values, encoded.data());
      decode_row(type, encoded.data(), expected.features.values);
      const std::string path = store(open_source(raw), options);
      EXPECT_TRUE(same_content(load_dataset(path), expected));
      const Dataset stored = contents(StoredDataset(path, disk()));
      EXPECT_TRUE(same_content(stored, renumbered(expected, stored.user_ids)));
    }
    data.features.values[(17 * 64) + 9] = -65520;
    EXPECT_THAT([&] { store(open_source(save(data)), options); },
                Refuses("node 17", "column 9", "fp16"));
  }
}

TEST_F(Import, ServesAnyRowsToSeveralThreadsAfterTheFolderIsGone) {
  const std::string path = store(
      open_source(save(sample(5, {.graph = {.weighted = true}, .width = 99, .density = 0.05}))));
  const StoredDataset stored(path, disk());
  const Dataset whole = contents(stored);
  std::filesystem::remove_all(path);
  const auto topology = stored.topology();
  const auto read_every = [&](NodeId step) {
    std::vector<NodeId> nodes;
    for (NodeId node = step; node + 1 < whole.num_nodes(); node += step + 1) {
      const EdgeBlock block = topology->incoming({node - 1, node + 1});
      EXPECT_TRUE(std::ranges::equal(block.neighbors(1), whole.graph.neighbors(node)));
      EXPECT_TRUE(
          std::ranges::equal(block.weights, whole.graph.incoming({node - 1, node + 1}).weights));
      nodes.insert(nodes.end(), {node, node + 1});
    }
    EXPECT_TRUE(same_content({.features = stored.sparse_features(nodes)},
                             {.features = rows_of(whole.features, nodes)}));
  };
  auto other = std::async(std::launch::async, read_every, 2);
  read_every(7);
  other.get();
  EXPECT_THAT([&] { topology->incoming({0, 61}); }, Refuses<Error>("there are 60"));
  EXPECT_THAT([&] { stored.sparse_features(std::vector{2, 2}); }, Refuses<Error>("must rise"));
}

TEST_F(Import, RefusesABadOrderOrStreamsThatBreakTheirWord) {
  const GraphSource source = as_source(sample(6));
  ImportOptions options = shuffling();
  options.order = [](const auto&) { return NodeOrder{{{0, 300}}, std::vector<NodeId>(300)}; };
  EXPECT_THAT([&] { store(source, options); }, Refuses("order lists node 0"));
  for (const int times : {0, 2}) {
    GraphSource fickle = source;
    fickle.features = [&](const auto& take) {
      for (int i = 0; i < times; ++i) source.features(take);
    };
    EXPECT_THAT([&] { store(fickle); }, Refuses("features changed"));
    fickle.listed_edges += times - 1;
    EXPECT_THAT([&] { store(fickle); }, Refuses("edges changed"));
  }
}

TEST_F(Import, FailsClearlyAndLeavesNothingWhicheverDiskCallFails) {
  using Kind = DiskCall::Kind;
  const GraphSource source =
      open_source(save(sample(7, {.graph = {.nodes = 600, .edges = 3000}, .width = 30})));
  ImportOptions options = shuffling();
  options.memory = import_needs(source, 6000, options).least_memory;
  const std::string whole = bytes_in(store(source, options));
  for (const auto& [kind, error, words] : {std::tuple(Kind::kWrite, ENOSPC, "disk is full"),
                                           {Kind::kReserve, ENOSPC, "disk is full"},
                                           {Kind::kRead, EIO, "Input/output error"}}) {
    const std::vector<std::string> before = names_in(folder().path());
    for (int failing = 0;; failing += 2) {
      std::atomic<int> calls = 0;
      options.disk =
          disk({.method = failing % 4 == 0 ? IoMethod::kAuto : IoMethod::kPread,
                .faults = inject_faults([&, kind = kind, error = error](const DiskCall& call) {
                  const bool fails = call.kind == kind && calls++ == failing;
                  return DiskFault{.error = fails ? error : 0};
                })});
      try {
        EXPECT_TRUE(bytes_in(store(source, options)) == whole);
        EXPECT_LE(calls, failing);
        EXPECT_GT(failing, 4);
        break;
      } catch (const Error& failure) {
        EXPECT_THAT(failure.what(), ::testing::HasSubstr(words));
      }
      EXPECT_EQ(names_in(folder().path()), before);
      EXPECT_THAT(names_in(folder() / "scratch"), ::testing::IsEmpty());
    }
  }
}

}  // namespace
}  // namespace hindsight::test
