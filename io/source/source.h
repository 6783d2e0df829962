#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/io/files/file_stamps.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// The widest that a table's sparse features may be, since a model has weights for every column up
/// to the highest. Floats hold all their numbers exactly.
inline constexpr int64_t kMostListedColumns = int64_t{1} << 24;

/// Where a source's labels are, if they are in a table.
struct LabelPlace {
  std::string table;
  std::string column;
};

/// What a reader finds, as it stands in the files. load_dataset and open_source do all that is
/// common to formats: they tidy or draw the splits, count classes and validate.
struct Source {
  /// Its splits hold valid ids, but may be unsorted, repeat nodes or name unlabelled ones. Its
  /// origin is the place alone, and its stamp what `files` do not cover.
  GraphSource graph;
  /// What its streams read, if the format cannot be read in pieces.
  std::shared_ptr<Dataset> held;
  FileStamps files;
  LabelPlace label_place;
  /// Read the separate graphs that the source brings, if any. Not called if the user names others.
  std::function<Source()> read_val_data;
  std::function<Source()> read_test_data;
};

/// The source of a graph that was read whole, leaving its separate graphs aside.
Source held_source(Dataset data, std::string origin);

/// How to read a graph on which a model of `training` is scored.
LoadOptions for_separate_graph(LoadOptions options, const GraphSource& training);

/// Throws InputError if holding `what`, which takes up to `bytes`, would break `options.memory`.
void require_room_for(std::string_view what, int64_t bytes, const LoadOptions& options);

void report_unused(std::string_view source, const std::vector<std::string>& names,
                   const Reporter& reporter);

/// A kind of source. To add one, define it beside its reader and list it in loading/formats.cpp.
struct Format {
  std::string_view description;  ///< Completes "expected ...".
  /// Whether an existing path is meant to be of this format, even if it is damaged or incomplete.
  bool (*recognizes)(const std::filesystem::path& path);
  Source (*read)(const std::filesystem::path& path, const LoadOptions& options);
  /// Whether it would read a new file at `relative` within `folder`. Null if it needs all its
  /// files.
  bool (*would_read)(const std::filesystem::path& folder,
                     const std::filesystem::path& relative) = nullptr;
};

Format stored_format();
Format npy_folder_format();
Format planetoid_format();
Format ogb_format();
Format reddit_format();
Format graphsaint_format();
Format ppi_format();
Format torch_graphs_format();
Format npz_format();
Format text_format();  ///< It takes any text, so it is tried last.

}  // namespace hindsight
