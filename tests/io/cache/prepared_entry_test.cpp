#include <atomic>
#include <cstdlib>
#include <future>

#include <hindsight/io/cache/cache.h>
#include <hindsight/tests/io/stored/stored_support.h>
#include <hindsight/tests/support/scoped_variable.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs while the environment changes
class Prepared : public StoredFixture {
 protected:
  Prepared() {
    if (const char* cache = std::getenv("HINDSIGHT_CACHE")) outer_cache_ = cache;
    setenv("HINDSIGHT_CACHE", (folder() / "cache").c_str(), 1);
  }
  ~Prepared() override { setenv("HINDSIGHT_CACHE", outer_cache_.c_str(), 1); }
  // NOLINTEND(concurrency-mt-unsafe)

  ImportOptions counting(uint64_t seed = 1) {
    ImportOptions options = shuffling(seed);
    options.order = [this, order = options.order](const UnorderedGraph& graph) {
      ++imports;
      return order(graph);
    };
    options.reporter = collect_notices(notices);
    return options;
  }

  fs::path datasets() const { return folder() / "cache/datasets"; }

 public:
  std::string raw = save(sample(1));
  GraphSource source = open_source(raw);
  std::atomic<int> imports = 0;
  std::string notices;

 private:
  std::string outer_cache_;
};

TEST_F(Prepared, IsMadeOnceAndSharedBetweenSplitSeeds) {
  const PreparedEntry entry(source, counting());
  EXPECT_FALSE(entry.exists());
  const Dataset made = contents(*entry.open_or_make(true));
  EXPECT_TRUE(same_content(made, renumbered(load_dataset(raw), made.user_ids)));
  const GraphSource reseeded = open_source(raw, {.split_seed = 3});
  EXPECT_TRUE(
      same_content(contents(*PreparedEntry(reseeded, counting()).open_or_make(true)), made));
  EXPECT_EQ(imports, 1);
  EXPECT_THAT(notices, HasSubstr("using the prepared dataset " + entry.folder().string()));
}

TEST_F(Prepared, KeepsOtherCutsAndSourcesButNotEarlierStates) {
  const GraphSource other = open_source(save(sample(2)));
  const std::vector<PreparedEntry> entries = {
      {source, counting(1)}, {source, counting(2)}, {other, counting(1)}};
  for (const PreparedEntry& entry : entries) entry.open_or_make(true);
  EXPECT_TRUE(std::ranges::all_of(entries, &PreparedEntry::exists));
  fs::rename(save(sample(3)) + "/x.npy", raw + "/x.npy");
  const GraphSource changed = open_source(raw);
  PreparedEntry(changed, counting(1)).open_or_make(true);
  EXPECT_EQ(imports, 4);
  EXPECT_FALSE(entries[0].exists() || entries[1].exists());
  EXPECT_TRUE(entries[2].exists());
}

TEST_F(Prepared, IsEvictedWhenItIsOldestAndNotInUse) {
  std::vector<PreparedEntry> entries;
  for (const uint64_t seed : {0, 1, 2, 3, 4}) entries.emplace_back(source, counting(seed));
  const std::shared_ptr<const Topology> in_use = entries[0].open_or_make(true)->topology();
  for (int i = 0; i < 4; ++i) {
    entries[i].open_or_make(true);
    fs::last_write_time(entries[i].folder() / kManifestFile,
                        fs::file_time_type::clock::now() - std::chrono::hours(10 - i));
  }
  entries[1].open_or_make(true);
  const std::vector<CachedItem> items = list_cache(cache_folder());
  ASSERT_EQ(items.size(), 4);
  EXPECT_TRUE(items[0].in_use && !items[1].in_use);
  EXPECT_THAT(items[0].source, HasSubstr(fs::path(raw).filename().string()));

  const ScopedVariable limit("HINDSIGHT_CACHE_SIZE", std::to_string(items[0].bytes * 9 / 2));
  entries[4].open_or_make(true);
  std::vector<bool> kept;
  std::ranges::transform(entries, std::back_inserter(kept), &PreparedEntry::exists);
  EXPECT_THAT(kept, ElementsAre(true, true, false, true, true));
  EXPECT_THAT(notices, HasSubstr("HINDSIGHT_CACHE_SIZE"));
}

TEST_F(Prepared, IsClearedWithoutWhatIsNotTheCaches) {
  const PreparedEntry entry(source, counting());
  entry.open_or_make(true);
  const std::string like_a_copy = "0123456789abcdef-0123456789abcdef-0123456789abcdef";
  fs::create_directory_symlink(raw, datasets() / like_a_copy);
  write_bytes(datasets() / "mine/notes.txt", "mine");
  write_bytes(folder() / "cache/partitions/my.parts", "mine");
  EXPECT_GT(clear_cache(cache_folder()), 0);
  EXPECT_THAT(names_in(datasets()), ElementsAre(like_a_copy, "mine"));
  EXPECT_TRUE(fs::exists(folder() / "cache/partitions/my.parts") && fs::exists(raw + "/x.npy"));
}

TEST_F(Prepared, IsPrivateUnlessTheCacheIsDeclaredShared) {
  const auto is_private = [](const fs::path& path) {
    return (fs::status(path).permissions() & (fs::perms::group_all | fs::perms::others_all)) ==
           fs::perms::none;
  };
  const PreparedEntry entry(source, counting());
  entry.open_or_make(true);
  for (const fs::path& path :
       {cache_folder(), datasets(), entry.folder(), entry.folder() / kDenseFeaturesFile})
    EXPECT_TRUE(is_private(path)) << path;

  fs::permissions(datasets(), fs::perms::all);
  {
    const ScopedVariable shared("HINDSIGHT_CACHE_SHARED", "1");
    entry.open_or_make(true);
    EXPECT_FALSE(is_private(datasets()));
  }
  entry.open_or_make(true);
  EXPECT_TRUE(is_private(datasets()));
}

TEST_F(Prepared, IsMadeAgainIfItDoesNotOpenAndCanBeDiscardedIfDamageShowsLater) {
  const PreparedEntry entry(source, counting());
  entry.open_or_make(true);
  const fs::path features = entry.folder() / kDenseFeaturesFile;
  std::string bytes = read_bytes(features);
  fs::resize_file(features, 100);
  entry.open_or_make(true);
  EXPECT_THAT(notices, HasSubstr("preparing the dataset again"));
  EXPECT_TRUE(read_bytes(features) == bytes);

  bytes[0] ^= 1;
  write_bytes(features, bytes);
  const auto copy = entry.open_or_make(true);
  EXPECT_THAT([&] { contents(*copy); }, Refuses("features.blocks", "safe to delete"));
}

TEST_F(Prepared, LeavesNoNameWhereItIsNotToBeOrCannotBeKept) {
  const auto unkept = PreparedEntry(source, counting()).open_or_make(false);
  EXPECT_FALSE(fs::exists(datasets()));
  write_bytes(datasets(), "a file in the way");
  const auto homeless = PreparedEntry(source, counting()).open_or_make(true);
  EXPECT_THAT(notices, HasSubstr("is not kept"));
  EXPECT_THAT(names_in(folder() / "scratch"), ::testing::IsEmpty());
  const StoredDataset named(store(source), disk());
  for (const auto& copy : {unkept, homeless}) {
    EXPECT_TRUE(same_content(contents(*copy), contents(named)));
    EXPECT_EQ(copy->facts().checksum, named.facts().checksum);
  }
  const GraphSource in_ram = as_source(sample(1));
  EXPECT_TRUE(PreparedEntry(in_ram, counting()).folder().empty());
}

TEST_F(Prepared, IsMadeByOneWhileOthersWaitOrGiveUp) {
  std::promise<void> waiting;
  ImportOptions patient = shuffling();
  patient.order = counting().order;
  patient.reporter.on_notice = [&](std::string_view notice) {
    if (notice.starts_with("waiting")) waiting.set_value();
  };
  ImportOptions impatient = shuffling();
  impatient.reporter.on_progress = [](auto task, int64_t, int64_t) { throw Error("{}", task); };

  std::future<std::shared_ptr<const StoredDataset>> second;
  ImportOptions first = counting();
  first.order = [&, order = first.order](const UnorderedGraph& graph) {
    EXPECT_THAT(names_in(datasets()), ElementsAre(EndsWith(".lock")));
    EXPECT_THAT([&] { PreparedEntry(source, impatient).open_or_make(true); },
                Refuses<Error>("waiting"));
    second = std::async(std::launch::async,
                        [&] { return PreparedEntry(source, patient).open_or_make(true); });
    waiting.get_future().wait();
    return order(graph);
  };
  const auto made = PreparedEntry(source, first).open_or_make(true);
  EXPECT_TRUE(same_content(contents(*second.get()), contents(*made)));
  EXPECT_EQ(imports, 1);
}

TEST_F(Prepared, LeavesNothingIfStoppedAtAnyReport) {
  for (int stop = 0;; ++stop) {
    ImportOptions options = shuffling();
    int reports = 0;
    options.reporter.on_progress = [&](auto, int64_t, int64_t) {
      if (reports++ == stop) throw Error("stopped");
    };
    try {
      PreparedEntry(source, options).open_or_make(true);
      EXPECT_GE(stop, 10);
      return;
    } catch (const Error& error) {
      ASSERT_STREQ(error.what(), "stopped");
    }
    EXPECT_THAT(names_in(datasets()), ElementsAre(EndsWith(".lock")));
  }
}

}  // namespace
}  // namespace hindsight::test
