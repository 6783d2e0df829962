#include <hindsight/core/budget.h>
#include <hindsight/core/memory.h>
#include <hindsight/tests/io/table/table_support.h>

// Files that would give a wrong graph without a sign of it, if the reader guessed.

namespace hindsight::test {
namespace {

using ::testing::HasSubstr;

class Refusals : public TextFixture {
 protected:
  static Files edges(const std::string& text) { return {{"edges.txt", text}}; }

  // A ring of eight nodes, with a row for each edge from {0} to {1}. {2} is 0 or 1.
  static std::string ring(const std::string& row) {
    std::string rows;
    for (int node = 10; node < 18; ++node) {
      rows += fmt::format(fmt::runtime(row), node, 10 + ((node - 9) % 8), node % 2) + '\n';
    }
    return rows;
  }
};

TEST_F(Refusals, OfEndsThatAreNotRecognised) {
  for (const std::string& text :
       {"tx,payer,payee\n" + ring("9{0},{0},{1}"), ring("{0} {2} {1}"), ring("5{0},{0},{1}"),
        ring("n{0}\tlikes{2}\tn{1}"), ring("{0} {2} {1} 0.5")}) {
    EXPECT_THAT(loading(edges(text), {.weight_column = "none"}),
                Refuses("--source-column", "--target-column"))
        << text;
  }
  const Files triples = edges(ring("n{0}\tlikes{2}\tn{1}"));
  EXPECT_THAT(loading(triples), Refuses("--source-column"));
  EXPECT_EQ(load(triples, {.source_column = "1", .target_column = "3", .weight_column = "none"})
                .num_nodes(),
            8);
}

TEST_F(Refusals, SpareEndsThatAre) {
  const std::string expected = edges_of(load(edges(ring("{0},{1}"))));
  for (const std::string& text :
       {"head,relation,tail\n" + ring("{0},{2},{1}"), "time,i,j\n" + ring("5{0},{0},{1}"),
        "~id,~from,~to,~label\n" + ring("7{0},{0},{1},near"),
        ":END_ID(Bee),:TYPE,:START_ID(Bee)\n" + ring("{1},near,{0}")}) {
    EXPECT_EQ(edges_of(load(edges(text))), expected) << text;
  }
  EXPECT_TRUE(load(edges("weight,payer,payee\n" + ring("2,{0},{1}"))).graph.weighted());
  EXPECT_TRUE(load(edges(ring("{0} {1} 1{2}"))).graph.weighted());
}

TEST_F(Refusals, OfTwoKindsOfNode) {
  const std::string rows = ring("{0},{1}");
  for (const std::string header :
       {"userId,movieId", "paper,author", "bee_id,flower_id", "uid,iid", "patient,doctor",
        "seller_id,product_id", ":START_ID(Bee),:END_ID(Flower)", "% bip unweighted"}) {
    const Files files = edges(fmt::format("{}\n{}", header, rows));
    EXPECT_THAT(loading(files), Refuses("two kinds", "--one-node-type")) << header;
    EXPECT_EQ(load(files, {.one_node_type = true}).num_nodes(), 8) << header;
  }
  const Files rated = edges("userId,movieId,rating\n" + ring("{0},{1},4"));
  EXPECT_THAT(loading(rated), Refuses("--one-node-type"));
  EXPECT_THAT(loading(rated, {.source_column = "1", .target_column = "2"}), Refuses("two kinds"));
  EXPECT_EQ(load(rated, {.one_node_type = true}).num_nodes(), 8);
  for (const std::string header :
       {"payer,payee", "payer_id,payee_id", "user_id,friend_id", "citing_id,cited_id",
        "from_user_id,to_user_id", "txId1,txId2", "employee_id,manager_id", "id_1,id_2",
        "referrer_id,user_id", "paper_id,reference_id", "worker,boss", "`end 1,`end 2"}) {
    EXPECT_EQ(load(edges(fmt::format("{}\n{}", header, rows))).num_nodes(), 8) << header;
  }
}

TEST_F(Refusals, OfEndsOfUnknownNamesThatMayBeNumberedApart) {
  const auto rows = [](int first, int count, int step = 1) {
    return many_rows([=](int row) {
      return fmt::format("{},{}", step * row, first + (step * (7 * row % count)));
    });
  };
  for (const int flowers : {30, 190, 200}) {
    const Files apart = edges("bee,flower\n" + rows(0, flowers));
    EXPECT_THAT(loading(apart), Refuses("'bee', 'flower'", "two kinds", "--one-node-type"));
    EXPECT_EQ(load(apart, {.one_node_type = true}).num_nodes(), 200);
  }
  EXPECT_THAT(loading(edges("bee,flower\n001,001\n001,002\n002,001\n003,002\n")),
              Refuses("two kinds"));
  EXPECT_EQ(load(edges("bee,flower\n" + rows(200, 30))).num_nodes(), 230);
  EXPECT_EQ(load(edges("hunter,quarry\n" + rows(1, 200))).num_nodes(), 201);
  EXPECT_EQ(load(edges("hunter,quarry\n" + rows(0, 30, 1009))).num_nodes(), 200);
  EXPECT_EQ(load(edges("child,parent\n" + rows(0, 30))).num_nodes(), 200);
}

TEST_F(Refusals, OfTwoPairsOfEnds) {
  const std::string rows = many_rows([](int row) {
    return fmt::format("{},{},{},{}", row, (row + 1) % 200, row % 2 == 0 ? "web" : "app", row % 3);
  });
  for (const std::string header : {"payer,payee,source,target", "from,to,source,target",
                                   "giver,taker,source,target", "payer,payee,from,to"}) {
    const Files files = edges(fmt::format("{}\n{}", header, rows));
    EXPECT_THAT(loading(files), Refuses("--source-column", "--target-column")) << header;
    EXPECT_EQ(load(files, {.source_column = "1", .target_column = "2"}).num_nodes(), 200) << header;
  }
  EXPECT_EQ(load(edges("source,target,channel,hour\n" + rows)).num_nodes(), 200);
  EXPECT_EQ(load(edges("source,target,start,end\n" + ring("{0},{1},19{0},19{1}"))).num_nodes(), 8);
}

TEST_F(Refusals, OfAnEndThatStandsForNone) {
  for (const std::string none : {"-1", "-1.0", "-999", "None"}) {
    EXPECT_THAT(loading(edges(fmt::format("child,parent\n0,{0}\n1,0\n2,{0}\n", none))),
                Refuses(none, "missing value"));
  }
  EXPECT_EQ(load(edges("from,to\n0,-1\n-1,-2\n")).num_nodes(), 3);
  EXPECT_EQ(
      load({{"edges.csv", "from,to\n0,-1\n"}, {"nodes.csv", "id,x\n-1,5\n0,6\n"}}).num_nodes(), 2);
}

TEST_F(Refusals, OfAnIndexBesideAnotherNumberingOfTheRows) {
  const auto node = [](int row) { return fmt::format("{},{},{}", row, 7 * row % 200, row % 2); };
  const auto edge = [](int row) { return fmt::format("{},{}", row, (row + 1) % 200); };
  const Files files{{"nodes.csv", ",account_no,label\n" + many_rows(node)},
                    {"edges.csv", "from,to\n" + many_rows(edge)}};
  EXPECT_THAT(loading(files), Refuses("'account_no'", "--id-column"));
  EXPECT_EQ(load(files, {.id_column = "account_no"}).features.width, 0);
}

TEST_F(Refusals, OfListsOfNeighbours) {
  EXPECT_THAT(loading(edges("source,target\nann,bo;cy\nbo,cy\ncy,ann;bo\n")),
              Refuses("adjacency lists"));
  EXPECT_THAT(loading(edges("source,target\n0,\"[1, 2]\"\n1,[2]\n2,\"[0, 1]\"\n")),
              Refuses("adjacency lists"));
}

TEST_F(Refusals, NoneOfEndsThatTheirNamesSettle) {
  EXPECT_EQ(edges_of(load(edges("from_id,to_id,source\n0,1,web\n1,2,app\n"))), "0>1 1>2");
  EXPECT_EQ(edges_of(load(edges("payer,payee\nann,bo\nbo,cy\n"))), "ann>bo bo>cy");
}

TEST_F(Refusals, NoneOfADirectionThatTheNamesGive) {
  for (const std::string header :
       {"to_address,from_address", "receiver,sender", "payee,payer", "ipDst,ipSrc", "callee,caller",
        "cited_id,citing_id", "toaddress,fromaddress", "destination_airport,origin_airport"}) {
    EXPECT_EQ(edges_of(load(edges(header + "\n1,0\n2,1\n"))), "0>1 1>2") << header;
    EXPECT_THAT(notices(), HasSubstr("to column '" + header.substr(0, header.find(','))));
  }
  EXPECT_EQ(edges_of(load(edges("to_address,from_address\nb,a\nc,b\n"))), "a>b b>c");
  EXPECT_EQ(edges_of(load(edges("child,parent\n0,1\n1,2\n"))), "0>1 1>2");
  EXPECT_THAT(notices(), HasSubstr("from column 'child' to column 'parent'"));
  const std::string old = write(edges("payee,payer\n0,1\n"));
  EXPECT_EQ(edges_of(load_dataset(old, {.directed = true, .data_rules = 1})), "0>1");
}

TEST_F(Refusals, OfAnEndThatNoNodeTableHas) {
  for (const char* row : {"{0},n{1}", "9{0},{1}"}) {
    const Files files = {{"edges.csv", "from,to\n" + ring(row)},
                         {"nodes.csv", "id,x\n" + ring("{0},{2}")}};
    EXPECT_THAT(loading(files), Refuses("none of the 8 ids", "--one-node-type"));
    EXPECT_EQ(load(files, {.one_node_type = true}).num_nodes(), 16);
  }
}

TEST_F(Refusals, NoneOfEndsThatOneNodeTableHas) {
  const auto with = [](const std::string& header, int targets) {
    const auto edge = [=](int row) { return fmt::format("{},{}", row, row * row % targets); };
    const auto node = [](int row) { return fmt::format("{},0.5", row); };
    return Files{{"edges.csv", header + '\n' + many_rows(edge)},
                 {"nodes.csv", "id,x\n" + many_rows(node)}};
  };
  for (const char* header :
       {"product_id,also_bought_id", "account_id,counterparty_id", "user,follows"}) {
    EXPECT_EQ(load(with(header, 199)).num_nodes(), 200) << header;
  }
  EXPECT_THAT(loading(with("userId,movieId", 199)), Refuses("two kinds"));
  // The table of the bees has the numbers of the few flowers too.
  EXPECT_THAT(loading(with("bee_id,flower_id", 23)), Refuses("two kinds"));
}

TEST_F(Refusals, OfAGraphWithoutEdges) {
  Files files = {{"edges.csv", ""}, {"nodes.csv", "id,x,label\n0,5,a\n1,6,b\n"}};
  EXPECT_THAT(loading(files), Refuses("edges.csv lists no edges"));
  EXPECT_THAT([&] { load_dataset(write(files), {.read_labels = false}); }, Refuses("no edges"));
  EXPECT_EQ(load_dataset(write(files), {.data_rules = 1}).num_nodes(), 2);
  files["edges.csv"] = "from,to\n";
  EXPECT_THAT(loading(files), Refuses("no edges"));
  EXPECT_EQ(load_dataset(write(files), {.read_labels = false}).num_nodes(), 2);
}

TEST_F(Refusals, OfTwoSourcesOfFeatures) {
  Files files = {{"edges.csv", "1,2\n"},
                 {"nodes.csv", "id,age,label\n1,5,a\n2,6,b\n"},
                 {"node_features.csv", "node,e0\n1,0.5\n2,1.5\n"}};
  EXPECT_THAT(loading(files), Refuses("two sources of features", "'age'", "--features"));
  const std::string path = write(files);
  EXPECT_EQ(nodes_of(load_dataset(path, listening({.features = path + "/nodes.csv"}))),
            "1[5]a 2[6]b");
  EXPECT_EQ(nodes_of(load_dataset(path, {.data_rules = 1})), "1[0.5]a 2[1.5]b");
  files["nodes.csv"] = "id,kind\n1,7\n2,8\n";
  EXPECT_EQ(nodes_of(load(files)), "1[0.5]7 2[1.5]8");
  files["labels.csv"] = "id,label\n1,a\n2,b\n";
  EXPECT_THAT(loading(files), Refuses("two sources of features", "'kind'"));
}

TEST_F(Refusals, NameTheCauseThatFitsTheTable) {
  const auto features = [&](const std::string& text) {
    return loading({{"edges.csv", "0,1\n"}, {"features.csv", text}});
  };
  EXPECT_THAT(features("a,b,c\n3.001,1,2\n3.001,2,3\n"), Refuses("--id-column none"));
  EXPECT_THAT(features("a,b,c\n3.000,1,2\n3.25,2,3\n"), Refuses("--id-column none"));
  EXPECT_THAT(features("node,feature\n0,1\n0,2\n"), Refuses("need three columns"));
  EXPECT_THAT(loading(edges("from to weight\n0 1 2\n1 2 x\n")), Refuses("commas or tabs"));
  EXPECT_THAT(loading(edges("from,to,weight\n0,1,2\n1,2,x\n")),
              ::testing::ThrowsMessage<InputError>(::testing::EndsWith("--weight-column none")));
}

TEST_F(Refusals, OfAMultilineAdjacencyList) {
  EXPECT_THAT(loading(edges("0 2\n1 {}\n2 {}\n1 1\n2 {}\n2 0\n")), Refuses("adjacency list"));
}

TEST_F(Refusals, OfACountLine) {
  for (const std::string& text : {"18 8\n" + ring("{0} {1}"), "8 8 8\n" + ring("{0} {1} 0.5"),
                                  "8 8\n" + ring("{0} {1} 0.5"), "8\n" + ring("{0} {1}")}) {
    EXPECT_THAT(loading(edges(text)), Refuses("--count-line")) << text;
    EXPECT_EQ(load(edges(text), {.count_line = true}).graph.num_edges(), 8) << text;
  }
  EXPECT_EQ(load(edges("18 8\n" + ring("{0} {1}")), {.count_line = false}).graph.num_edges(), 9);
  EXPECT_EQ(nodes_of(load({{"edges.csv", "1,2\n"}, {"features.txt", "2 3\n1 .5 1 2\n2 3 4 5\n"}})),
            "1[0.5 1 2] 2[3 4 5]");
}

TEST_F(Refusals, OfAnAdjacencyMatrix) {
  for (const char* text : {",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "0 1 1\n1 0 0\n1 0 0\n",
                           ",0,1,2\n0,0,1,1\n1,1,0,0\n2,1,0,0\n", "a,b,c\n0,2,0\n2,0,1\n0,1,0\n"}) {
    EXPECT_THAT(loading(edges(text)), Refuses("adjacency matrix")) << text;
  }
  EXPECT_EQ(edges_of(load(edges("0 1 1\n1 2 1\n2 0 1\n"))), "2>0:1 0>1:1 1>2:1");
}

TEST_F(Refusals, OfIdsThatMayCountFromOne) {
  for (const char* labels : {"label\na\nb\nb\na\n", ",label\n0,a\n1,b\n2,b\n3,a\n"}) {
    const Files files = {{"edges.csv", "1,2\n2,3\n"}, {"labels.csv", labels}};
    EXPECT_THAT(loading(files), Refuses("--first-id 1", "--first-id 0"));
    EXPECT_EQ(nodes_of(load(files, {.first_id = 1})), "1[]a 2[]b 3[]b 4[]a");
    EXPECT_EQ(nodes_of(load(files, {.first_id = 0})), "0[]a 1[]b 2[]b 3[]a");
  }
  const Files shifted = {{"edges.csv", "1,2\n2,3\n"}, {"nodes.csv", "id,x\n0,5\n1,6\n2,7\n"}};
  EXPECT_THAT(loading(shifted), Refuses("from 0", "from 1", "--id-column"));
  EXPECT_EQ(load(shifted, {.id_column = "id"}).num_nodes(), 4);
}

TEST_F(Refusals, OfAnIdThatTwoFilesSpellDifferently) {
  for (const auto& [in_edges, in_table] :
       Files{{"501", "00501"}, {"Ann", "ann"}, {"1500", "1,500"}}) {
    const Files files = {{"edges.tsv", "from\tto\n1\t2\n2\t" + in_edges},
                         {"nodes.tsv", "id\tx\n1\t5\n2\t6\n" + in_table + "\t7"}};
    EXPECT_THAT(loading(files), Refuses(in_edges, in_table, "--exact-ids"));
    EXPECT_EQ(load(files, {.exact_ids = true}).num_nodes(), 4);
  }
}

TEST_F(Refusals, OfTwoSourcesOfLabels) {
  Files files = {{"edges.csv", "1,2\n"},
                 {"nodes.csv", "id,x,label\n1,5,a\n2,6,b\n"},
                 {"labels.csv", "node,label,confidence\n1,b,0.5\n2,a,0.5\n"}};
  EXPECT_THAT(loading(files), Refuses("two sources", "nodes.csv", "labels.csv", "--labels"));
  const std::string path = write(files);
  const auto labelled_by = [&](const std::string& file) {
    return nodes_of(load_dataset(path, listening({.labels = path + file})));
  };
  EXPECT_EQ(labelled_by("/labels.csv"), "1[5]b 2[6]a");
  EXPECT_EQ(labelled_by("/nodes.csv"), "1[5]a 2[6]b");
  EXPECT_THAT(notices(), HasSubstr("not used: labels.csv"));
  files["features.csv"] = "id,z\n1,0\n2,1\n";
  EXPECT_THAT(loading(files), Refuses("two sources", "nodes.csv"));
}

TEST_F(Refusals, OfAFolderWhoseGraphWouldGoUnread) {
  const std::string path = write({{"old.csv", "1,2\n"}, {"edges.csv", "1,3\n"}});
  const std::filesystem::path other = std::filesystem::path(path) / "new";
  std::filesystem::create_directory(other);
  std::filesystem::rename(path + "/edges.csv", other / "edges.csv");
  EXPECT_THAT([&] { load_dataset(other, listening({.edges = path + "/old.csv"})); },
              Refuses("holds a graph", "the recipe"));
}

TEST_F(Refusals, NameTheFormatsThatAreNotRead) {
  for (const auto& [text, format] : Files{{"graph [\n node [\n id 0\n ]\n]\n", "GML"},
                                          {"1 2 3 4\n2 1\n3 1\n", "Adjacency lists"},
                                          {"1 2\n2 1 3 4\n3 1\n", "Adjacency lists"},
                                          {"0 1 {'weight': 2}\n", "NetworkX"},
                                          {"*Vertices 2\n*Edges\n1 2\n", "Pajek"},
                                          {"digraph {\n a -> b\n}\n", "DOT"}}) {
    EXPECT_THAT(loading(edges(text)), Refuses(format, "not read")) << text;
  }
  EXPECT_THAT(loading({{"edges.csv", "1,2\n"}, {"labels.csv", "id,label\n1,a\n2,a\n1,b\n"}}),
              Refuses("line 4", "A row for each label", "--label-column"));
}

TEST_F(Refusals, OfIdsThatOutgrowTheBudget) {
  std::string text = "from,to\n";
  const std::string padding(2000, 'x');
  for (int node = 0; node < 8000; ++node) text += fmt::format("{}{},hub\n", padding, node);
  const std::string path = write(edges(text));
  LoadOptions options = listening();
  release_free_heap();
  options.memory = resident_bytes() + (8 * kMiB);
  std::string message;
  try {
    open_source(path, options);
  } catch (const InputError& refusal) {
    message = refusal.what();
  }
  ASSERT_THAT(message, HasSubstr("too little for the ids, and "));
  const size_t figure = message.find("and ") + 4;
  options.memory = parse_bytes(message.substr(figure, message.find(" would do") - figure));
  EXPECT_LT(options.memory, resident_bytes() + (96 * kMiB));
  release_free_heap();
  EXPECT_EQ(open_source(path, options).num_nodes, 8001);
}

TEST_F(Refusals, DoNotStopARunOfTheFirstRelease) {
  const std::string path =
      write({{"edges.csv", "userId,movieId,rating\n1,2,5\n2,3,4\n"},
             {"nodes.csv", "id,train_mask,label\n1,1,unknown\n2,0,a\n3,0,-2\n"}});
  EXPECT_EQ(nodes_of(load_dataset(path, {.data_rules = 1})), "1[1]unknown 2[0]a 3[0]");
}

}  // namespace
}  // namespace hindsight::test
