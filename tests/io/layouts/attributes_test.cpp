#include <hindsight/tests/io/layouts/layout_support.h>
#include <hindsight/tests/support/attributed_graph.h>

namespace hindsight::test {
namespace {

// As make_fixtures.py gives them.
void expect_attributes_from_ends(const Dataset& data, NodeId nodes = 6) {
  ASSERT_EQ(data.num_nodes(), nodes);
  ASSERT_EQ(data.graph.num_edges(), int64_t{nodes} / 6 * 5);
  for (const AttributedEdge& edge : attributed_edges(data.graph)) {
    EXPECT_THAT(edge.attributes,
                ::testing::ElementsAre((10 * (edge.source % 6)) + (edge.target % 6),
                                       -0.5 * (edge.source % 6)));
  }
}

TEST(LayoutAttributes, AndIdsComeFromNpzInAnyOrderOfBytes) {
  const Dataset data = load_both_ways(layout_fixture("attributed/arrays.npz"));
  expect_attributes_from_ends(data);
  ASSERT_EQ(data.id_features.width, 2);
  for (NodeId node = 0; node < 6; ++node) {
    EXPECT_EQ(data.id_features.values[2 * int64_t{node}], (int64_t{1} << 62) + node);
    EXPECT_EQ(data.id_features.values[(2 * node) + 1], std::max(node - 3, -1));
  }
}

TEST(LayoutAttributes, ComeFromBothOfOgbsLayouts) {
  expect_attributes_from_ends(load_both_ways(layout_fixture("attributed/ogb_csv")));
  expect_attributes_from_ends(load_both_ways(layout_fixture("attributed/ogb_binary")));
}

TEST(LayoutAttributes, AreJoinedWithTheirSmallGraphs) {
  const Dataset data = load_both_ways(layout_fixture("attributed/graphs.pt"));
  expect_attributes_from_ends(data, 13);  // The last graph is one node, without edge_attr.
  expect_attributes_from_ends(*data.val_data);
  EXPECT_THAT(load_of(layout_fixture("attributed/mixed.pt")),
              Refuses("train graph 1 has 0 columns of edge_attr", "graph 0 has 2"));
}

TEST(LayoutClassNames, AreTakenFromPlainStringsOnly) {
  const auto names_of = [](const std::string& kind, std::string& notices) {
    return load_dataset(layout_fixture("named/" + kind + ".npz"),
                        {.reporter = collect_notices(notices)})
        .labels.names;
  };
  std::string notices;
  for (const std::string kind : {"unicode", "big_endian", "bytes"}) {
    EXPECT_THAT(names_of(kind, notices), ::testing::ElementsAre("a", "caf\u00e9s", "\U0001F600"));
  }
  EXPECT_THAT(names_of("objects", notices), ::testing::IsEmpty());
  EXPECT_THAT(notices, ::testing::Not(::testing::HasSubstr("go by number")));
  EXPECT_THAT(names_of("too_few", notices), ::testing::IsEmpty());
  EXPECT_THAT(notices, ::testing::HasSubstr("go by number"));
}

}  // namespace
}  // namespace hindsight::test
