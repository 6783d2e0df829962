#pragma once

#include <filesystem>
#include <functional>
#include <ostream>

namespace hindsight {

/// Replaces the file at `path` with what `write` puts out. Readers, even after a power cut, see the
/// old file or the whole new one; if anything throws, nothing is left behind. The folder must
/// exist. Throws InputError if no file can be made there, and Error if writing fails.
void write_file_atomically(const std::filesystem::path& path,
                           const std::function<void(std::ostream&)>& write);

/// The same for a writer that opens the file itself. `fill` gets the name of an empty one.
void make_file_atomically(const std::filesystem::path& path,
                          const std::function<void(const std::filesystem::path&)>& fill);

/// Makes the folder `path`, and its parents, so that it appears whole or not at all. `fill` gets a
/// temporary folder to write to with these functions. Throws InputError if `path` exists and
/// is anything but an empty folder; abandoned drafts do not count.
void write_folder_atomically(const std::filesystem::path& path,
                             const std::function<void(const std::filesystem::path&)>& fill);

/// Removes the drafts (`.hindsight-*.tmp`) and lock files (`.hindsight-*.lock`) that killed
/// processes left in `folder`, and never one whose owner lives. The functions above do this where
/// they write. Failures are ignored.
void remove_abandoned_drafts(const std::filesystem::path& folder);

/// Whether `folder` is a folder, and empty but for such files.
bool holds_only_drafts(const std::filesystem::path& folder);

/// Turns a file or folder into an abandoned draft, so that it disappears whole and at once. Returns
/// whether that worked. Its bytes are freed by remove_abandoned_drafts.
bool discard_as_draft(const std::filesystem::path& path);

}  // namespace hindsight
