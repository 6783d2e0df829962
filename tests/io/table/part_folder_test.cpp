#include <hindsight/tests/io/archive/test_archives.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class PartFolder : public ::testing::Test {
 protected:
  PartFolder() {
    put("whole/edges.csv", "source,target\n0,1\n1,2\n2,3\n");
    put("whole/nodes.csv",
        "id,a,b,label,split\n0,1.5,8,oak,train\n1,2.5,6,elm,train\n2,3.5,7,oak,val\n"
        "3,4.5,5,elm,test\n");
    put("g/edges/part-00000-c000.csv", "source,target\n0,1\n");
    put("g/edges/part-00001-c000.csv", "source,target\n1,2\n2,3\n");
    put("g/nodes/part-0.csv", "id,a,b,label,split\n0,1.5,8,oak,train\n1,2.5,6,elm,train\n");
    put("g/nodes/part-1.csv", "id,a,b,label,split\n2,3.5,7,oak,val\n3,4.5,5,elm,test\n");
  }

  void put(const std::string& name, const std::string& text) { write_bytes(folder_ / name, text); }
  void remove(const std::string& name) { std::filesystem::remove_all(folder_ / name); }

  Dataset load(const std::string& name = "g", LoadOptions options = {}) {
    notices_.clear();
    options.reporter = collect_notices(notices_);
    return load_dataset((folder_ / name).string(), options);
  }
  auto loading(const std::string& name = "g") {
    return [this, name] { load(name); };
  }
  bool equals_whole(const LoadOptions& options = {}) {
    const Dataset whole = load("whole");
    return same_content(load("g", options), whole);
  }

  ScratchFolder folder_;
  std::string notices_;
};

TEST_F(PartFolder, IsOneTableAndNamesWhatIsNoPart) {
  put("g/edges/_SUCCESS", "");
  put("g/edges/.part-00000-c000.csv.crc", "crc");
  put("g/edges/_temporary/0/part-00007.csv", "source,target\n0,3\n");
  put("g/edges/part-00002-c000.csv", "");
  put("g/edges/part-00003-c000.csv", "source,target\n");
  put("g/edges/README.txt", "Who knows whom.");
  EXPECT_TRUE(equals_whole());
  EXPECT_THAT(notices_, AllOf(HasSubstr("edges: one table from 3 files"), HasSubstr("_SUCCESS"),
                              HasSubstr("1 .crc file"), HasSubstr("_temporary"),
                              HasSubstr("part-00002-c000.csv"), HasSubstr("README.txt")));
}

TEST_F(PartFolder, MayBeTheSourceItself) { EXPECT_EQ(load("g/edges").graph.num_edges(), 6); }

TEST_F(PartFolder, TakesGzipAndPartsWithoutAnExtension) {
  remove("g/edges");
  put("g/edges/000000_0", "0\t1\n");
  put("g/edges/more/000001_0.gz", gzipped("1\t2\n2\t3\n"));
  EXPECT_TRUE(equals_whole());
}

TEST_F(PartFolder, MatchesColumnsByNameOrRefuses) {
  put("g/nodes/part-1.csv", "split,b,a,label,id\nval,7,3.5,oak,2\ntest,5,4.5,elm,3\n");
  EXPECT_TRUE(equals_whole());
  put("g/nodes/part-1.csv", "id,a,c,label,split\n2,3.5,7,oak,val\n3,4.5,5,elm,test\n");
  EXPECT_THAT(loading(), Refuses("part-1.csv has other columns than", "part-0.csv"));
}

TEST_F(PartFolder, HasColumnsInTheNamesOfItsFolders) {
  remove("g/nodes");
  put("g/nodes/split=train/label=oak/0.csv", "id,a,b\n0,1.5,8\n");
  put("g/nodes/split=train/label=el%6D/0.csv", "id,a,b\n1,2.5,6\n");
  put("g/nodes/split=val/label=oak/0.csv", "id,a,b\n2,3.5,7\n");
  put("g/nodes/split=test/label=elm/0.csv", "id,a,b\n3,4.5,5\n");
  EXPECT_TRUE(equals_whole());
  put("g/nodes/split=test/label=__HIVE_DEFAULT_PARTITION__/0.csv", "id,a,b\n4,5.5,5\n");
  EXPECT_EQ(load().labels.values.back(), Labels::kUnlabeled);
}

TEST_F(PartFolder, OrdersPartsByTheirNumbers) {
  remove("g/nodes");
  put("g/nodes/part.9.csv", "a,b,label,split\n1.5,8,oak,train\n2.5,6,elm,train\n");
  put("g/nodes/part.10.csv", "a,b,label,split\n3.5,7,oak,val\n4.5,5,elm,test\n");
  EXPECT_TRUE(equals_whole({.tables = {.id_column = "none"}}));
}

TEST_F(PartFolder, RefusesAFileThatItCannotRead) {
  put("g/edges/part-00002.orc", "ORC");
  EXPECT_THAT(loading(), Refuses("part-00002.orc", "neither Parquet nor CSV"));
}

TEST_F(PartFolder, RefusesAHeaderThatWouldPassForAnEdgeInEachPart) {
  put("e/0.csv", "giver,taker\nann,bob\nbob,cy\n");
  put("e/1.csv", "giver,taker\ncy,ann\nbob,ann\n");
  EXPECT_THAT(loading("e"), Refuses("giver,taker", "--edge-header"));
  EXPECT_EQ(load("e", {.tables = {.edge_header = true}}).num_nodes(), 3);
}

TEST_F(PartFolder, RefusesTablesWhoseLogSaysWhichFilesCount) {
  for (const auto& [log, kind] : {std::pair{"_delta_log/00000000000000000000.json", "Delta"},
                                  {".hoodie/hoodie.properties", "Hudi"},
                                  {"metadata/v1.metadata.json", "Iceberg"},
                                  {"_spark_metadata/0", "Spark stream"}}) {
    put("g/edges/" + std::string(log), "{}");
    put("g/edges/day=1/part-0.csv", "source,target\n0,1\n");
    for (const char* source : {"g", "g/edges", "g/edges/day=1"})
      EXPECT_THAT(loading(source), Refuses(kind, "deleted or replaced")) << source;
    remove("g/edges/" + std::filesystem::path(log).parent_path().string());
  }
}

TEST_F(PartFolder, RefusesWhatDatabricksHasWrittenTwice) {
  put("g/edges/_started_11", "");
  put("g/edges/_committed_11", "{}");
  EXPECT_TRUE(equals_whole());
  put("g/edges/_committed_12", "{}");
  EXPECT_THAT(loading(), Refuses("Databricks"));
}

}  // namespace
}  // namespace hindsight::test
