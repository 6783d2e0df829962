#include <hindsight/io/files/hash_text.h>
#include <hindsight/tests/fuzz/sealed.h>
#include <hindsight/tests/fuzz/targets.h>
#include <hindsight/tests/io/stored/stored_support.h>

namespace hindsight::fuzz {
namespace {

// Overwrites the first checksum after `key`, if there is one.
void set_checksum(std::string& manifest, const std::string& key, const std::string& checksum) {
  constexpr std::string_view kBefore = "checksum\": \"";
  const size_t at = manifest.find(kBefore, manifest.find(key));
  if (at != std::string::npos) manifest.replace(at + kBefore.size(), checksum.size(), checksum);
}

bool read_stored(const Files& files) {
  Files resealed;
  std::string& manifest = resealed[std::string(kManifestFile)];
  if (!files.contains(std::string(kManifestFile))) return false;
  manifest = files.at(std::string(kManifestFile));
  for (const auto& [name, contents] : files) {
    if (!name.ends_with(".blocks")) continue;
    const std::string& file = resealed[name] = sealed(contents);
    const auto checksum = value_at<uint64_t>(file, file.size() - sizeof(uint64_t));
    set_checksum(manifest, '"' + name + '"', fmt::format("{:016x}", checksum));
  }
  set_checksum(manifest, "\"manifest_", std::string(16, '0'));
  set_checksum(manifest, "\"manifest_", hash_text(manifest));

  // First as training reads it.
  const test::ScratchFolder folder;
  if (!lay_out(resealed, folder.path())) return false;
  const StoredDataset stored(folder.path(), shared_disk());
  stored.node_names();
  test::contents(stored);
  test::graph_of(*stored.topology());
  return read_as<stored_format>(resealed);
}

std::vector<Files> stored_seeds() {
  const std::vector<Files> sources = {
      {{"edges.csv", "from,to,weight,km\na,b,2,1\nb,c,3,4\n"},
       {"nodes.csv", "id,x,shop,label,split\na,.5,7,p,train\nb,1,8,q,val\nc,3,7,p,test\n"}},
      {{"edges.csv", "0,1\n1,2\n"}, {"features.json", R"({"0": [90, 1], "2": [0]})"}}};
  std::vector<Files> seeds;
  for (const Files& source : sources) {
    const test::ScratchFolder folder;
    lay_out(source, folder / "source");
    std::filesystem::create_directory(folder / "stored");
    const TableOptions tables =
        seeds.empty() ? TableOptions{.id_features = {"shop"}, .attribute_columns = {"km"}}
                      : TableOptions();
    write_dataset(
        open_source(folder / "source", {.disk = {.scratch = folder.path()}, .tables = tables}),
        folder / "stored",
        {.order = [](const UnorderedGraph&) { return test::shuffled_order(3, 1); },
         .feature_type = seeds.empty() ? RowType::kFp16 : RowType::kFp32,
         .disk = std::make_shared<Disk>(DiskOptions{.scratch = folder.path()})});
    for (auto& [name, bytes] : seeds.emplace_back(files_at(folder / "stored"))) {
      if (name != kManifestFile) bytes = contents_of(folder / "stored" / name);
    }
  }
  return seeds;
}

}  // namespace

Target stored_target() { return {"stored", stored_seeds, read_stored, words_in(kJsonWords)}; }

}  // namespace hindsight::fuzz
