#include <algorithm>
#include <cctype>

#include <fmt/ranges.h>

#include <hindsight/core/edit_distance.h>
#include <hindsight/core/error.h>
#include <hindsight/io/cache/catalog.h>

namespace hindsight::fetch {
namespace {

NamedDataset planetoid(const std::string& name) {
  const std::string prefix = "ind." + name;
  NamedDataset dataset{.name = name,
                       .publisher = "https://github.com/kimiyoung/planetoid/raw/master/data",
                       .entry = prefix + ".graph"};
  for (const char* part : {".allx", ".ally", ".tx", ".ty", ".y", ".graph"}) {
    dataset.files.push_back({prefix + part, Content::kPickle});
  }
  // Last, because it is checked against `ty`.
  dataset.files.push_back({prefix + ".test.index", Content::kTestIndex});
  return dataset;
}

NamedDataset dgl(const std::string& name) {
  return {.name = name,
          .publisher = "https://data.dgl.ai/dataset",
          .files = {{name + ".zip"}},
          .unpacked = name + "-unpacked",
          .entry = name + "-unpacked"};
}

NamedDataset ogb(const std::string& name, const std::string& zip) {
  return {.name = name,
          .publisher = "https://snap.stanford.edu/ogb/data/nodeproppred",
          .files = {{zip}},
          .entry = zip};
}

NamedDataset benchmarking_gnns(const std::string& name, const std::string& stem) {
  return {.name = name,
          .publisher = "https://data.pyg.org/datasets/benchmarking-gnns",
          .files = {{stem + ".zip"}},
          .unpacked = stem + "-unpacked",
          .entry = fmt::format("{0}-unpacked/{0}.pt", stem)};
}

std::string in_lower_case(std::string_view word) {
  std::string lower;
  for (const unsigned char letter : word) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

// Case is free, and so is leaving out OGB's prefix.
size_t typing_errors(std::string_view typed, std::string_view name) {
  const std::string word = in_lower_case(typed);
  const std::string whole = in_lower_case(name);
  return std::min(edit_distance(word, whole),
                  edit_distance(word, whole.substr(whole.find('-') + 1)));
}

}  // namespace

std::vector<NamedDataset> named_datasets() {
  return {planetoid("cora"),
          planetoid("citeseer"),
          planetoid("pubmed"),
          dgl("reddit"),
          dgl("ppi"),
          ogb("ogbn-arxiv", "arxiv.zip"),
          ogb("ogbn-products", "products.zip"),
          ogb("ogbn-papers100M", "papers100M-bin.zip"),
          benchmarking_gnns("cluster", "CLUSTER_v2"),
          benchmarking_gnns("pattern", "PATTERN_v2")};
}

NamedDataset find_named_dataset(std::string_view name) {
  std::vector<std::string> names;
  for (NamedDataset& dataset : named_datasets()) {
    if (dataset.name == name) return std::move(dataset);
    names.push_back(dataset.name);
  }
  const auto errors = [&](const std::string& known) { return typing_errors(name, known); };
  const std::string& nearest = *std::ranges::min_element(names, {}, errors);
  if (name.find('/') == std::string_view::npos && 2 * errors(nearest) <= name.size()) {
    throw InputError("'{}' does not exist; the nearest name of a dataset is '{}'", name, nearest);
  }
  throw InputError("'{}' does not exist; give a dataset's path, or one of the names {}", name,
                   fmt::join(names, ", "));
}

}  // namespace hindsight::fetch
