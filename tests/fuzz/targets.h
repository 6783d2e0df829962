#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/loading/formats.h>
#include <hindsight/tests/fuzz/files.h>

namespace hindsight::fuzz {

/// One parser, for libFuzzer and for the seeded test. To add one, list it in targets.cpp.
struct Target {
  std::string name;
  /// Inputs that `read` accepts.
  std::vector<Files> (*seeds)();
  /// Returns whether it accepts the files, or refuses them by InputError. All else is a finding.
  bool (*read)(const Files&);
  /// Pieces of the syntax, for the fuzzer's dictionary.
  std::vector<std::string> words;

  bool accepts(std::string_view input) const;
};

std::vector<Target> targets();

Target archive_target();
Target edge_list_target();
Target json_layouts_target();
Target lines_target();
Target node_table_target();
Target npy_target();
Target npz_target();
Target ogb_target();
Target planetoid_target();
Target recipe_target();
Target records_target();
Target stored_target();
Target torch_target();

/// Throws Error, which is a finding, unless the property holds.
inline void require(bool holds, std::string_view property) {
  if (!holds) throw Error("it should hold that {}", property);
}

/// The parts of `text` between spaces.
std::vector<std::string> words_in(std::string_view text);

/// Loads the files as a dataset, then streams it, and compares. A file `options` has lines such as
/// `label-column=3`. Files in other formats, which would draw the fuzzer away, are passed over.
bool read_dataset(const Files& files, const std::vector<Format>& formats);

template <auto... MakeFormat>
bool read_as(const Files& files) {
  return read_dataset(files, {MakeFormat()...});
}

inline constexpr std::string_view kJsonWords =
    R"(null true false [] {} "" [[ ]] -1 0.5 1e99 \u0000)";

}  // namespace hindsight::fuzz
