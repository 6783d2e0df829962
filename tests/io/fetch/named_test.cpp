#include <future>

#include <hindsight/io/cache/cache.h>
#include <hindsight/io/cache/catalog.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/disk/file_lock.h>
#include <hindsight/io/fetch/fetch.h>
#include <hindsight/io/fetch/http.h>
#include <hindsight/tests/io/archive/test_archives.h>
#include <hindsight/tests/io/fetch/loopback_server.h>
#include <hindsight/tests/io/layouts/fixtures.h>
#include <hindsight/tests/io/test_files.h>
#include <hindsight/tests/support/scoped_variable.h>

namespace hindsight::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr const char* kTinyPlanetoid = HINDSIGHT_SOURCE_DIR "/tests/io/layouts/fixtures/planetoid";

// The working folder, the cache and the root are new, and the mirror has a seven-node `cora`.
class ByName : public ::testing::Test {
 protected:
  ByName() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the server's thread never reads the environment
    setenv("HINDSIGHT_CACHE", (scratch_ / "cache").c_str(), 1);
    std::filesystem::current_path(scratch_.path());
    put_tiny_cora(published());
    serve(published());
  }
  ~ByName() override {
    std::error_code ignored;
    std::filesystem::current_path(working_folder_, ignored);
    setenv("HINDSIGHT_CACHE", cache_.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): as above
  }

  static void put_tiny_cora(const std::filesystem::path& folder) {
    for (const std::string& name : names_in(kTinyPlanetoid)) {
      write_bytes(folder / ("ind.cora" + name.substr(8)),
                  read_bytes(std::filesystem::path(kTinyPlanetoid) / name));
    }
  }

  // With no lengths, so that only the content shows whether a file is whole.
  void serve(const std::filesystem::path& folder) {
    server_.answer_with([folder](const ServedRequest& request) {
      const std::string file = folder.string() + request.path.substr(std::strlen("/mirror"));
      if (!std::filesystem::exists(file)) return ServedReply{.status = 404};
      return ServedReply{.body = read_bytes(file)};
    });
  }

  LoadOptions online() const { return {.root = root(), .mirror = server_.address() + "/mirror/"}; }
  LoadOptions offline() const { return {.root = root(), .mirror = closed_.address()}; }
  static auto loading(const std::string& name, const LoadOptions& options) {
    return [=] { load_dataset(name, options); };
  }
  static bool is_tiny_cora(const Dataset& data) {
    return same_content(data, load_dataset(kTinyPlanetoid));
  }

  std::filesystem::path root() const { return scratch_ / "root"; }
  std::filesystem::path published() const { return scratch_ / "published"; }
  std::vector<ServedRequest> requests() const { return server_.requests(); }

 private:
  std::filesystem::path working_folder_ = std::filesystem::current_path();
  std::filesystem::path cache_ = cache_folder();
  ScratchFolder scratch_;
  LoopbackPort closed_;
  LoopbackServer server_;
};

TEST_F(ByName, DownloadsOnceAndThenNeedsNoNetwork) {
  const Dataset data = load_dataset("cora", online());
  EXPECT_EQ(data.name, "cora");
  EXPECT_TRUE(is_tiny_cora(data));
  EXPECT_EQ(requests().front().path, "/mirror/ind.cora.allx");
  EXPECT_TRUE(is_tiny_cora(load_dataset("cora", offline())));
}

TEST_F(ByName, GivesTheRealPlanetoidSets) {
  for (const std::string name : {"cora", "citeseer"}) {
    const std::filesystem::path real = real_data("planetoid-" + name);
    if (!std::filesystem::exists(real)) GTEST_SKIP() << real << " is absent";
    serve(real);
    EXPECT_TRUE(same_content(load_dataset(name, online()), load_dataset(real))) << name;
  }
}

TEST_F(ByName, KeepsDownloadsInTheCacheByDefault) {
  load_dataset("cora", {.mirror = online().mirror});
  EXPECT_TRUE(std::filesystem::exists("cache/downloads/ind.cora.graph"));
}

TEST_F(ByName, ComesOverHttpsAndIsNeverRedirectedFromIt) {
  for (const fetch::NamedDataset& dataset : fetch::named_datasets()) {
    EXPECT_THAT(dataset.publisher, ::testing::StartsWith("https://"));
    EXPECT_STREQ(fetch::redirect_protocols(dataset.publisher), "https");
  }
}

TEST_F(ByName, IsEvictedOnlyIfItWasDownloadedAndIsNotInUse) {
  const ScopedVariable limit("HINDSIGHT_CACHE_SIZE", "1");
  std::filesystem::create_directories("cache/downloads");
  write_zip("cache/downloads/arxiv.zip", {{"arxiv/raw/edge.csv.gz", "edges"}});
  load_dataset("cora", {.mirror = online().mirror});
  EXPECT_THAT(list_cache("cache"), SizeIs(2));

  // Nobody holds the locks of a copy.
  std::filesystem::copy("cache", "later", std::filesystem::copy_options::recursive);
  trim_cache("later", {});
  EXPECT_THAT(list_cache("later"),
              ::testing::ElementsAre(::testing::Field(&CachedItem::source, "ogbn-arxiv")));
  clear_cache("later");
  EXPECT_THAT(list_cache("later"), IsEmpty());
}

TEST_F(ByName, AsksOnlyForWhatIsMissing) {
  put_tiny_cora(root());
  std::filesystem::remove(root() / "ind.cora.ty");
  EXPECT_TRUE(is_tiny_cora(load_dataset("cora", online())));
  EXPECT_THAT(requests(), SizeIs(1));
}

TEST_F(ByName, YieldsToAnExistingPath) {
  for (const std::string name : {"reddit", "cluster"}) {
    put_tiny_cora(name);
    EXPECT_TRUE(is_tiny_cora(load_dataset(name, online())));
  }
  EXPECT_THAT(requests(), IsEmpty());
}

TEST_F(ByName, SuggestsTheNearestName) {
  const std::map<std::string, std::string> slips = {{"Cora", "cora"},
                                                    {"citseer", "citeseer"},
                                                    {"PATTERN", "pattern"},
                                                    {"arxiv", "ogbn-arxiv"},
                                                    {"ogbn_products", "ogbn-products"},
                                                    {"papers100m", "ogbn-papers100M"}};
  for (const auto& [typed, meant] : slips) {
    EXPECT_THAT(loading(typed, online()), Refuses("nearest", "'" + meant + "'"));
  }
  for (const std::string far : {"", "my-graph", "a/cora"}) {
    EXPECT_THAT(loading(far, online()), Refuses("does not exist", "pubmed, reddit"));
  }
  EXPECT_FALSE(std::filesystem::exists(root()));
}

TEST_F(ByName, SaysOfflineWhichFileToPutWhere) {
  const std::string planetoid = "https://github.com/kimiyoung/planetoid/raw/master/data/";
  const std::string ogb = "https://snap.stanford.edu/ogb/data/nodeproppred/";
  const std::string pyg = "https://data.pyg.org/datasets/benchmarking-gnns/";
  const std::map<std::string, std::string> addresses = {
      {"cora", planetoid + "ind.cora.allx"},
      {"citeseer", planetoid + "ind.citeseer.graph"},
      {"pubmed", planetoid + "ind.pubmed.test.index"},
      {"reddit", "https://data.dgl.ai/dataset/reddit.zip"},
      {"ppi", "https://data.dgl.ai/dataset/ppi.zip"},
      {"ogbn-arxiv", ogb + "arxiv.zip"},
      {"ogbn-products", ogb + "products.zip"},
      {"ogbn-papers100M", ogb + "papers100M-bin.zip"},
      {"cluster", pyg + "CLUSTER_v2.zip"},
      {"pattern", pyg + "PATTERN_v2.zip"}};
  EXPECT_EQ(addresses.size(), fetch::named_datasets().size());
  LoadOptions options = offline();
  options.original_data = true;
  for (const auto& [name, address] : addresses) {
    const std::filesystem::path place = root() / std::filesystem::path(address).filename();
    EXPECT_THAT(loading(name, options),
                Refuses("cannot download " + options.mirror, address + " to " + place.string()));
  }
}

TEST_F(ByName, ListsOnlyTheFilesThatAreStillMissing) {
  std::filesystem::remove(published() / "ind.cora.graph");
  EXPECT_THAT(loading("cora", online()),
              ::testing::AllOf(Refuses("404", "ind.cora.graph to", "ind.cora.test.index to"),
                               Not(Refuses("allx"))));
}

TEST_F(ByName, UsesFilesPutThereAndWritesNothing) {
  put_tiny_cora(root());
  const std::vector<std::string> before = names_in(root());
  EXPECT_TRUE(is_tiny_cora(load_dataset("cora", offline())));
  EXPECT_EQ(names_in(root()), before);
}

TEST_F(ByName, KeepsNeitherAnErrorPageNorAFileThatEndsEarly) {
  write_zip(published() / "ppi.zip", {{"a", "1"}});
  const std::map<std::string, std::string> names = {
      {"ppi.zip", "ppi"}, {"ind.cora.tx", "cora"}, {"ind.cora.test.index", "cora"}};
  for (const auto& [file, name] : names) {
    const std::string whole = read_bytes(published() / file);
    for (const std::string& wrong :
         std::vector<std::string>{"<html>Sign in</html>", "Page not found", "404\n",
                                  whole.substr(0, whole.size() - 2)}) {
      write_bytes(published() / file, wrong);
      std::filesystem::remove(root() / file);
      EXPECT_THAT(loading(name, online()), Refuses("cannot download", file + " to"));
      EXPECT_THAT(names_in(root()), Not(::testing::Contains(HasSubstr(file))));
    }
    write_bytes(published() / file, whole);
  }
}

TEST_F(ByName, UnpacksAZipAndThenNoLongerNeedsIt) {
  write_zip(published() / "reddit.zip", {{"reddit_data.npz", "data"}});
  const std::filesystem::path folder = fetch::fetch_dataset("reddit", online());
  EXPECT_EQ(read_bytes(folder / "reddit_data.npz"), "data");
  std::filesystem::remove(root() / "reddit.zip");
  EXPECT_EQ(fetch::fetch_dataset("reddit", offline()), folder);
}

TEST_F(ByName, UnpacksAZipThatWasPutThere) {
  std::filesystem::create_directories(root());
  write_zip(root() / "CLUSTER_v2.zip", {{"CLUSTER_v2.pt", "graphs"}});
  EXPECT_EQ(read_bytes(fetch::fetch_dataset("cluster", offline())), "graphs");
  write_zip(root() / "PATTERN_v2.zip", {{"other.pt", "graphs"}});
  EXPECT_THAT([&] { fetch::fetch_dataset("pattern", offline()); },
              Refuses("PATTERN_v2.pt is missing"));
}

TEST_F(ByName, LeavesOgbZipped) {
  write_zip(published() / "arxiv.zip", {{"arxiv/raw/edge.csv.gz", "edges"}});
  EXPECT_EQ(fetch::fetch_dataset("ogbn-arxiv", online()), root() / "arxiv.zip");
}

TEST_F(ByName, ReadsEachZippedLayout) {
  const std::vector<std::array<std::string, 4>> datasets = {
      {"reddit", "reddit", "reddit.zip", ""},
      {"ppi", "ppi", "ppi.zip", ""},
      {"cluster", "cluster", "CLUSTER_v2.zip", ""},
      {"ogbn-arxiv", "ogb_csv", "arxiv.zip", "arxiv/"},
      {"ogbn-papers100M", "ogb_binary", "papers100M-bin.zip", "papers100M-bin/"}};
  LoadOptions options = online();
  options.original_data = true;
  for (const auto& [name, fixture, zip, prefix] : datasets) {
    const std::filesystem::path folder = layout_fixture(fixture);
    Members members;
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
      if (!file.is_regular_file()) continue;
      members[prefix + file.path().lexically_relative(folder).string()] = read_bytes(file);
    }
    write_zip(published() / zip, members);
    EXPECT_TRUE(same_content(load_dataset(name, options), load_dataset(folder))) << name;
  }
}

TEST_F(ByName, WaitsForAnotherRunAndTakesItsFiles) {
  std::filesystem::create_directories(root());
  std::optional<FileLock> other_run = FileLock::try_lock(root() / ".cora.lock");
  int polls = 0;
  LoadOptions options = online();
  options.reporter.on_progress = [&](std::string_view task, int64_t, int64_t) {
    if (!task.starts_with("waiting") || ++polls != 3) return;
    put_tiny_cora(root());
    other_run.reset();
  };
  EXPECT_TRUE(is_tiny_cora(load_dataset("cora", options)));
  EXPECT_THAT(requests(), IsEmpty());
}

TEST_F(ByName, DownloadsEachFileOnceForRunsThatStartTogether) {
  const auto start = [&] {
    return std::async(std::launch::async, [&] { return fetch::fetch_dataset("cora", online()); });
  };
  for (auto& run : std::array{start(), start(), start()}) {
    EXPECT_TRUE(is_tiny_cora(load_dataset(run.get())));
  }
  EXPECT_THAT(requests(), SizeIs(7));
}

TEST_F(ByName, RefusesARootOrMirrorThatCannotBe) {
  EXPECT_THAT(loading("cora", {.root = published() / "ind.cora.y", .mirror = online().mirror}),
              Refuses("cannot keep cora", "--root"));
  EXPECT_THAT(loading("cora", {.root = root(), .mirror = "file://" + published().string()}),
              Refuses("--mirror must start with http"));
}

TEST_F(ByName, ShowsNoPasswordOfTheMirror) {
  std::string notices;
  LoadOptions options = offline();
  options.mirror.insert(std::strlen("http://"), "me:secret@");
  options.reporter = collect_notices(notices);
  EXPECT_THAT(loading("ppi", options),
              ::testing::AllOf(Refuses(offline().mirror), Not(Refuses("secret"))));
  EXPECT_THAT(notices, HasSubstr(offline().mirror));
}

}  // namespace
}  // namespace hindsight::test
