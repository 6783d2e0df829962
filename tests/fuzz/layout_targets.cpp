// The published layouts, seeded from their tests' fixtures.

#include <hindsight/tests/fuzz/targets.h>

namespace hindsight::fuzz {
namespace {

std::vector<Files> layout_fixtures(std::string_view names) {
  std::vector<Files> seeds;
  for (const std::string& name : words_in(names)) {
    seeds.push_back(files_at(HINDSIGHT_SOURCE_DIR "/tests/io/layouts/fixtures/" + name));
  }
  return seeds;
}

// Replaces the start of each name.
Files moved(const Files& files, std::string_view from, const std::string& to) {
  Files result;
  for (const auto& [name, bytes] : files) result[to + name.substr(from.size())] = bytes;
  return result;
}

std::vector<Files> npz_seeds() {
  std::vector<Files> seeds = layout_fixtures(
      "stored.npz deflated.npz heterophilous.npz sparse.npz sparse_dotted.npz reddit "
      "attributed/arrays.npz named/unicode.npz");
  seeds.push_back(moved(seeds.front(), "stored.npz!", ""));
  seeds.push_back(seeds.front());
  seeds.back().merge(moved(seeds.front(), "stored.npz!", "stored.npz!test/"));
  seeds[2]["options"] = "split=1\ndirected\nnormalize-features";
  return seeds;
}

std::vector<Files> ogb_seeds() {
  std::vector<Files> seeds =
      layout_fixtures("ogb_csv ogb_binary attributed/ogb_csv attributed/ogb_binary");
  seeds.push_back(moved(seeds.front(), "", "ogb.zip!arxiv/"));
  seeds.push_back(seeds.front());
  seeds.back()["options"] = "no-labels";
  return seeds;
}

constexpr std::string_view kPickleWords =
    "\x80\x05 J\xff\xff\xff\x7f J\xff\xff\xff\xff \x8a\x08\xff\xff\xff\xff\xff\xff\xff\x7f h\x01 "
    "q\x01 \x94 \x93 )R \x85 \x86 \x87 ]( }( tb ccollections\nOrderedDict\n c_codecs\nencode\n "
    "cnumpy.core.numeric\n_frombuffer\n ctorch\nDoubleStorage\n ctorch\nBoolStorage\n latin1";

}  // namespace

Target planetoid_target() {
  return {"planetoid", [] { return layout_fixtures("planetoid"); }, read_as<planetoid_format>,
          words_in(kPickleWords)};
}

Target torch_target() {
  return {"torch", [] { return layout_fixtures("cluster attributed/graphs.pt"); },
          read_as<torch_graphs_format>, words_in(kPickleWords)};
}

Target json_layouts_target() {
  return {"json_layouts", [] { return layout_fixtures("graphsaint ppi"); },
          read_as<graphsaint_format, ppi_format>,
          words_in(R"([0,1] [[ ]] {} null true "0": "tr": "links": "edges": "source": "target": )"
                   R"("directed": 1e99 -1 0.5)")};
}

Target ogb_target() {
  return {"ogb", ogb_seeds, read_as<ogb_format>,
          words_in("nan inf -1 1e39 ,, \r\n edge-feat edge_feat node_year split/other/")};
}

Target npz_target() {
  return {"npz", npz_seeds, read_as<npz_format, npy_folder_format, reddit_format>,
          words_in("edge_weight edge_attr node_ids num_nodes train_mask val_idx attr_matrix val/ "
                   "(0, (), True <f2 <f8 >i4 |u1 |b1 csc coo")};
}

}  // namespace hindsight::fuzz
