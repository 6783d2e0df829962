#include <hindsight/io/stored/graph_source.h>
#include <hindsight/tests/io/layouts/fixtures.h>
#include <hindsight/tests/io/layouts/fuzz_targets.h>

namespace hindsight::test {
namespace {

void stream_whole(const GraphSource& source) {
  source.edges([](const EdgeChunk&) {});
  source.features([](std::span<const NodeId>, const Features&) {});
}

void fuzz_in_place(std::span<const std::byte> bytes, const std::string& fixture,
                   const std::string& file, const std::string& member = "") {
  const FixtureCopy copy(fixture);
  const std::string content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (member.empty()) {
    write_bytes(copy.at(file), content);
  } else {
    copy.replace_member(file, member, content);
  }
  try {
    const GraphSource source = open_source(copy.path());
    stream_whole(source);
    if (source.val_data) stream_whole(*source.val_data);
    if (source.test_data) stream_whole(*source.test_data);
  } catch (const InputError&) {
    return;
  }
}

}  // namespace

void fuzz_npz(std::span<const std::byte> bytes) { fuzz_in_place(bytes, "stored.npz", ""); }

void fuzz_npy_member(std::span<const std::byte> bytes) {
  fuzz_in_place(bytes, "sparse.npz", "", "attr_indptr.npy");
}

void fuzz_torch_pickle(std::span<const std::byte> bytes) {
  fuzz_in_place(bytes, "cluster", "CLUSTER_v2.pt", "CLUSTER_v2/data.pkl");
}

void fuzz_ogb_csv(std::span<const std::byte> bytes) {
  fuzz_in_place(bytes, "ogb_csv", "raw/node-feat.csv.gz");
}

void fuzz_class_map(std::span<const std::byte> bytes) {
  fuzz_in_place(bytes, "graphsaint", "class_map.json");
}

void fuzz_roles(std::span<const std::byte> bytes) {
  fuzz_in_place(bytes, "graphsaint", "role.json");
}

void fuzz_node_links(std::span<const std::byte> bytes) {
  fuzz_in_place(bytes, "ppi", "train_graph.json");
}

}  // namespace hindsight::test
