#include <ranges>

#include <hindsight/tests/fuzz/targets.h>

namespace hindsight::fuzz {

bool Target::accepts(std::string_view input) const {
  try {
    const Files files = unbundled(input);
    return !files.empty() && read(files);
  } catch (const InputError&) {
    return false;
  }
}

std::vector<Target> targets() {
  return {archive_target(),      npy_target(),        planetoid_target(), torch_target(),
          json_layouts_target(), ogb_target(),        npz_target(),       lines_target(),
          edge_list_target(),    node_table_target(), stored_target(),    records_target(),
          recipe_target()};
}

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words;
  for (const auto word : text | std::views::split(' '))
    words.emplace_back(word.begin(), word.end());
  return words;
}

}  // namespace hindsight::fuzz
