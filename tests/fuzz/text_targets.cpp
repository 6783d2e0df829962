// Text files.

#include <algorithm>

#include <hindsight/io/table/id_list.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/tests/fuzz/targets.h>
#include <hindsight/tests/io/test_files.h>
#include <hindsight/tests/support/held_bytes.h>

namespace hindsight::fuzz {
namespace {

using namespace std::string_literals;

constexpr std::string_view kTextWords =
    "\xef\xbb\xbf \xff\xfe \xfe\xff \xc3\xa9 \r\n \"\" \"\n\" \t ; | # % nan inf NA true -1 1e39 "
    "0,5 1.000,5 1.0e+01 007 source target weight id label split train val test feature value "
    "sep=; options directed no-labels id-column= label-column= feature-columns= "
    "id-features= split-column= source-column= target-column= weight-column= attribute-columns= "
    "edge-header= node-header= separator= decimal= feature-triples encoding= sparse-column= "
    "first-id= [ ] test_mask yes none comma 2:3 pattern "
    "integer complex array general skew-symmetric";

template <typename T>
void read_number_rows(const std::string& bytes) {
  text::LineReader lines(stream_of_bytes("rows", bytes));
  std::vector<T> row;
  for (int64_t count = 0; (count = text::append_row(lines, row)) > 0; row.clear()) {
    require(std::ssize(row) == count, "a row is as long as it says");
  }
}

void read_ids(const std::string& bytes, const NodeNames* names) {
  const test::ScratchFolder folder;
  test::write_bytes(folder / "ids", bytes);
  const NodeId nodes = names ? names->size() : 100;
  for (const NodeId id :
       names ? read_id_list(folder / "ids", *names) : read_id_list(folder / "ids", nodes)) {
    require(id >= 0 && id < nodes, "listed ids are nodes");
  }
}

bool read_lines(const Files& files) {
  const auto& [kind, bytes] = *files.begin();
  if (kind == "integers") {
    read_number_rows<int64_t>(bytes);
  } else if (kind == "floats") {
    read_number_rows<float>(bytes);
  } else if (files.contains("names")) {
    const NodeNames names(files.at("names"));
    for (NodeId node = 0; node < names.size(); ++node) {
      require(names.find(names.name(node)) == node, "each node is found by its name");
    }
    read_ids(bytes, &names);
  } else {
    read_ids(bytes, nullptr);
  }
  return true;
}

std::vector<Files> lines_seeds() {
  return {{{"integers", "1,2\n-3,+4\n\n5 6"}},
          {{"floats", "1e-3,nan\r\n.5,\r\n"}},
          {{"ids", "\xef\xbb\xbf# test\r\n7\n\"8\"\n1.7e+01\n"}},
          {{"ids", "a\n#b\n\"10\"\n"}, {"names", "9\00010\0#b\0A\0a\0"s}}};
}

std::vector<Files> edge_list_seeds() {
  return {{{"edges.txt", "# c\n1 2\n2 30\n4.0 1.00e+01\n"}},
          {{"edges.csv", "Title\nfrom;to;weight\n\"a;\"\"b\";c;0,5\r\nc;d;2\n"}},
          {{"edges.txt", "31 32\n63 1000000\n"}},
          {{"edges.csv", ",0,1\n0,a,b\n1,b,c\n"}},
          {{"edges.csv", "\xff\xfex\0,\0y\0\n\0y\0,\0z\0"s}, {"options", "encoding=UTF-16"}},
          {{"edges.tsv", "w\tu\tv\n2\t0\t1\n3\t1\t2\n"},
           {"options", "source-column=u\ntarget-column=3\nweight-column=w\ndirected"}},
          {{"edges.csv", "from,to,km,toll\n0,1,1.5,yes\n1,0,2,no\n"},
           {"options", "attribute-columns=km:toll"}},
          {{"a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 .5\n3 3 2\n"}},
          {{"a.mtx", "%%MatrixMarket matrix coordinate pattern general\n% c\n2 2 1\n1 2\n"}}};
}

std::vector<Files> node_table_seeds() {
  std::vector<Files> seeds = {
      {{"nodes.csv", "id,x,label,split\n0,.5,a,train\n1,true,\"b,c\",test\n2,3,a,val\n"}},
      {{"nodes.csv", "x;y;p;q\n0,5;1;0;1\n2;3;1;1\n4;5;0;0\n"},
       {"options", "id-column=none\nfeature-columns=x 2\nlabel-column=p:q"}},
      {{"nodes.csv", "id,shop,x\n0,007,.5\n1,,1\n2,7.0,2\n"}, {"options", "id-features=shop"}},
      {{"nodes.tsv",
        "id\tv\twords\ttrain_mask\ty\n0\t[.5, 1]\t[3]\tTrue\ta\n1\t[2 3.]\t[1, 4]\tTrue\tb\n2\t[0, "
        "7]\t[]\tFalse\ta\n"}},
      {{"labels.txt", "0 -1\n1 1\n2 1\n"}},
      {{"labels.txt", "1\n0\n1\n"},
       {"features.txt", ".5\n1.5\n2.5\n"},
       {"options", "id-column=none"}},
      {{"features.json", R"({"0": [3, 1, 3], "a\u00e9": [], "2": [0]})"}},
      {{"features.tsv", "node\tfeature\tvalue\n0\t3\t1\n2\t0\t1.5\n"}},
      {{"features.csv", "0,3,1\n2,0,1\n2,7,2\n"}, {"options", "feature-triples"}}};
  for (Files& files : seeds) files["edges.csv"] = "0,1\n1,2\n";
  seeds.push_back({{"a.cites", "p\tq\nq\tr\nr\tlost\n"},
                   {"a.content", "p\t0\t1\tAI\nq\t1\t0\tDB\nr\t1\t1\tAI\n"}});
  return seeds;
}

}  // namespace

Target lines_target() { return {"lines", lines_seeds, read_lines, words_in(kTextWords)}; }

Target edge_list_target() {
  return {"edge_list", edge_list_seeds, read_as<text_format>, words_in(kTextWords)};
}

Target node_table_target() {
  return {"node_table", node_table_seeds, read_as<text_format>, words_in(kTextWords)};
}

}  // namespace hindsight::fuzz
