#include <hindsight/tests/io/stored/stored_support.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;

class Damage : public StoredFixture {
 protected:
  std::string store_sample(uint64_t seed, double density) {
    const SampleOptions options{
        .graph = {.nodes = static_cast<NodeId>(50 + seed), .weighted = true},
        .width = 64,
        .density = density,
        .attributes = 2,
        .ids = 1};
    return store(open_source(save(sample(seed, options))), shuffling(seed));
  }

  auto reading(const std::string& path) const {
    return [device = disk_, path] { contents(StoredDataset(path, device)); };
  }

  // Changes one element, with every checksum made to agree.
  template <typename T>
  void rewrite(const fs::path& path, std::string_view file, int64_t index, T value) {
    Manifest manifest = read_manifest(path, "");
    std::vector<T> values = StoredArray{BlockFile::open(disk_, path / file)}.read_all<T>();
    values.at(index) = value;
    const auto changed = BlockFile::create(disk_, path / file);
    changed->write(0, std::as_bytes(std::span(values)));
    changed->seal();
    manifest.files[std::string(file)].checksum = fmt::format("{:016x}", changed->checksum());
    write_manifest(manifest, path);
  }

 private:
  std::shared_ptr<Disk> disk_ = disk();
};

TEST_F(Damage, ToAnyFileIsRefusedByName) {
  for (const double density : {1.0, 0.05}) {
    const fs::path path = store_sample(1, density);
    const fs::path other = store_sample(5, density);
    for (const std::string& name : names_in(path)) {
      SCOPED_TRACE(name);
      const std::string intact = read_bytes(path / name);
      std::vector<std::string> damaged = {"", intact.substr(0, intact.size() - 1), intact + "\n"};
      for (const size_t at : {size_t{0}, intact.size() / 2, intact.size() - 1}) {
        damaged.push_back(intact);
        damaged.back()[at] ^= 4;
      }
      if (name != kManifestFile) damaged.push_back(read_bytes(other / name));
      for (const std::string& bytes : damaged) {
        write_bytes(path / name, bytes);
        EXPECT_THAT(reading(path), Refuses(name));
      }
      fs::remove(path / name);
      EXPECT_THAT([&] { load_dataset(path); }, Refuses(name, "is missing"));
      write_bytes(path / name, intact);
    }
    reading(path)();
  }
}

TEST_F(Damage, ToAnyByteOfTheManifestIsRefused) {
  const fs::path path = store_sample(1, 1);
  const std::string intact = read_bytes(path / kManifestFile);
  for (size_t at = 0; at < intact.size(); at += 3) {
    std::string text = intact;
    text[at] = static_cast<char>(text[at] ^ (1 << (at % 8)));
    write_bytes(path / kManifestFile, text);
    EXPECT_THAT(reading(path), Refuses("hindsight.json")) << at;
  }
}

TEST_F(Damage, IsToldApartFromALaterVersion) {
  const fs::path path = store_sample(1, 1);
  write_bytes(path / kManifestFile, R"({"format": "hindsight-dataset", "version": 2})");
  EXPECT_THAT(reading(path), Refuses("hindsight.json", "version 2", "up to 1"));
}

TEST_F(Damage, ThatPassesTheChecksumsNeverIndexesOutOfBounds) {
  const auto expect_refused = [&](std::string_view file, int64_t index, auto value) {
    const std::string path = store_sample(1, 0.09);
    rewrite(path, file, index, value);
    EXPECT_THAT(reading(path), Refuses(std::string(file), "damaged"));
    EXPECT_THAT([&] { load_dataset(path); }, Refuses(std::string(file), "damaged"));
  };
  expect_refused(kClustersFile, 1, NodeId{51});
  expect_refused(kUserIdsFile, 0, NodeId{51});
  expect_refused(kEdgeOffsetsFile, 7, EdgeId{-1});
  expect_refused(kEdgeOffsetsFile, 51, EdgeId{1} << 40);
  expect_refused(kEdgeSourcesFile, 3, NodeId{-1});
  expect_refused(kFeatureOffsetsFile, 0, EdgeId{1});
  expect_refused(kFeatureColumnsFile, 9, int32_t{64});
  expect_refused(kFeatureColumnsFile, 0, int32_t{63});
  expect_refused(kLabelsFile, 2, int32_t{3});

  const fs::path path = store_sample(1, 1);
  Manifest manifest = read_manifest(path, "");
  manifest.facts.feature_width = INT32_MAX - 1;
  write_manifest(manifest, path);
  EXPECT_THAT(reading(path), Refuses("features.blocks", "manifest calls for"));
}

}  // namespace
}  // namespace hindsight::test
