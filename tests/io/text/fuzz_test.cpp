#include <string>
#include <vector>

#include <hindsight/tests/io/test_files.h>
#include <hindsight/tests/io/text/fuzz_targets.h>

namespace hindsight::test {
namespace {

using namespace std::string_literals;

void expect_mutations_survived(void (*fuzz)(std::span<const std::byte>),
                               const std::vector<std::string>& valid) {
  Random random(RandomKey(1).with("text mutations"));
  for (const std::string& file : valid) {
    for (int round = 0; round < 500; ++round) {
      const std::string bytes = mutated(file, random);
      ASSERT_NO_THROW(fuzz(std::as_bytes(std::span(bytes)))) << bytes;
    }
  }
}

TEST(MutatedText, NumberRows) {
  expect_mutations_survived(fuzz_number_rows, {"1,2\n-3,+4\n", "1e-3,nan\r\n.5,2\r\n"});
}

TEST(MutatedText, EdgeLists) {
  expect_mutations_survived(
      fuzz_edge_list,
      {"# c\n1 2\n2 30\n4.0 1.00e+01\n", "Title\nfrom;to;weight\n\"a;\"\"b\";c;0,5\r\nc;d;2\n",
       ",0,1\n0,a,b\n1,b,c\n", "\xff\xfex\0,\0y\0\n\0y\0,\0z\0"s,
       "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 .5\n3 3 2\n"});
}

TEST(MutatedText, NodeTables) {
  expect_mutations_survived(
      fuzz_node_table,
      {"id,x,label,split\n0,.5,a,train\n1,true,\"b\nc\",test\n2,3,,\n",
       "node\tfeature\tvalue\n0\t3\t1\n2\t0\t1,5\n", "0 -1\n1 1\n2 NA\n", "1\n0\n1\n"});
}

TEST(MutatedText, JsonFeatures) {
  expect_mutations_survived(fuzz_json_features, {R"({"0": [3, 1, 3], "a\u00e9": [], "2": [0]})"});
}

}  // namespace
}  // namespace hindsight::test
