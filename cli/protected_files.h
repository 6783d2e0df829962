#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include <hindsight/cli/console.h>

namespace hindsight {

/// The record of the files that a run's readers opened.
inline std::filesystem::path inputs_file(const std::filesystem::path& run) {
  return run / "inputs.json";
}

/// The record of inputs that `run` has so far, with the files `opened` added.
Json with_inputs(const std::filesystem::path& run, const std::set<std::filesystem::path>& opened);

/// What a prediction must not replace, under whatever name or link.
class ProtectedFiles {
 public:
  /// Starts with the run's own files and those that it read, even if they have been moved since.
  explicit ProtectedFiles(const std::filesystem::path& run);

  /// A file; or a folder of data, in which only earlier results may be replaced. It may hold labels
  /// that nothing has read yet.
  void add(const std::filesystem::path& input) { inputs_.push_back(input); }
  /// The same for one table. If that is a folder, every file in it is one of its parts.
  void add_table(const std::filesystem::path& table) {
    add(table);
    tables_.insert(table);
  }

  /// Throws InputError if `out` is protected.
  void require_replaceable(const std::filesystem::path& out) const;
  /// Throws InputError if a file `out` would be loaded with the data the next time.
  void require_outside_the_data(const std::filesystem::path& out) const;

 private:
  std::vector<std::filesystem::path> inputs_;
  std::set<std::filesystem::path> tables_;
  std::set<std::string> identities_;
};

/// Lets a later prediction tell `file` from data, for as long as it is unchanged.
void mark_as_result(const std::filesystem::path& file);

}  // namespace hindsight
