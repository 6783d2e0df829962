#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/io/arrays/array.h>

namespace hindsight {

/// The .npy files of a folder or of a .npz file, by their stems. Only those asked for are opened.
class ArraySet {
 public:
  explicit ArraySet(const std::filesystem::path& folder);
  /// The members directly under `prefix`, which is empty or ends in a slash.
  ArraySet(const ZipArchive& archive, const Reporter& reporter, const std::string& prefix = "");
  /// Arrays that are in no file, by their stems.
  ArraySet(std::string name, std::map<std::string, Array> arrays);

  const std::string& name() const { return name_; }
  bool has(std::string_view stem) const { return files_.contains(std::string(stem) + ".npy"); }

  /// Opens the first of `stems` that is there.
  std::optional<Array> take(std::initializer_list<std::string> stems);
  /// Throws InputError if it is not there.
  Array require(const std::string& stem);
  /// The whole file, for what is no array of numbers.
  Seekable bytes(const std::string& stem) const;

  /// The files that were never taken.
  const std::set<std::string>& unused() const { return unused_; }

 private:
  std::string name_;
  std::function<Seekable(const std::string& file)> open_;
  std::map<std::string, Array> given_;
  std::set<std::string> files_;
  std::set<std::string> unused_;
};

}  // namespace hindsight
