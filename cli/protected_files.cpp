#include <algorithm>
#include <array>
#include <fstream>

#include <sys/stat.h>
#include <sys/xattr.h>

#include <hindsight/cli/protected_files.h>
#include <hindsight/core/error.h>
#include <hindsight/io/loading/formats.h>
#include <hindsight/sweep/run_record.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

constexpr const char* kResultAttribute = "user.hindsight.result";

// It stays the same when the file is renamed, and changes when it is written.
std::string identity_of_file(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  return fmt::format("{} {} {}.{:09}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

// Runs of release 0.1 have no such record.
Json recorded_inputs(const fs::path& run) {
  Json record = Json::parse(std::ifstream(inputs_file(run)), nullptr, /*allow_exceptions=*/false);
  return record.is_object() ? record : Json::object();
}

// A table of results shows in its header. An array needs its mark.
bool is_earlier_result(const fs::path& file) {
  std::array<char, 128> text{};
  if (getxattr(file.c_str(), kResultAttribute, text.data(), text.size() - 1) > 0)
    return text.data() == identity_of_file(file);
  std::ifstream(file).get(text.data(), text.size());
  const std::string_view header(text.data());
  return fs::is_empty(file) || header.find("node,label,confidence") != std::string_view::npos ||
         header.find("node,e0") != std::string_view::npos;
}

bool lies_under(const fs::path& folder, const fs::path& file) {
  std::error_code error;
  std::error_code ignored;
  for (fs::path above = fs::absolute(file).lexically_normal(); above.has_relative_path();) {
    above = above.parent_path();
    if (fs::equivalent(above, folder, ignored)) return true;
  }
  // A link, in the folder or to it, gives a file another name.
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    if (fs::equivalent(*entry, file, ignored)) return true;
  }
  return false;
}

}  // namespace

Json with_inputs(const fs::path& run, const std::set<fs::path>& opened) {
  Json record = recorded_inputs(run);
  for (const fs::path& file : opened) {
    std::error_code absent;
    const fs::path real = fs::canonical(file, absent);
    if (fs::is_regular_file(real, absent)) record[real.string()] = identity_of_file(real);
  }
  return record;
}

ProtectedFiles::ProtectedFiles(const fs::path& run)
    : inputs_{recipe_file(run),     checkpoint_file(run), metrics_file(run),
              provenance_file(run), inputs_file(run),     run / "weights.pt"} {
  const Json record = recorded_inputs(run);
  for (const auto& [path, identity] : record.items()) {
    inputs_.emplace_back(path);
    if (identity.is_string()) identities_.insert(identity.get<std::string>());
  }
}

void ProtectedFiles::require_replaceable(const fs::path& out) const {
  std::error_code absent;
  if (!fs::is_regular_file(out, absent)) return;
  const auto is_out = [&](const fs::path& input) { return fs::equivalent(input, out, absent); };
  if (identities_.contains(identity_of_file(out)) || std::ranges::any_of(inputs_, is_out)) {
    throw InputError(
        "writing {} would replace a file that the run or this prediction reads; choose another "
        "name",
        out.string());
  }
  const auto holds_out = [&](const fs::path& input) {
    return fs::is_directory(input, absent) && lies_under(input, out);
  };
  if (is_earlier_result(out)) return;
  // Any other table may be the source of an import, of which the run knows nothing.
  if (out.extension() != ".csv" && std::ranges::none_of(inputs_, holds_out)) return;
  throw InputError(
      "writing {} would replace what may be part of the data; choose another name, or delete it",
      out.string());
}

void ProtectedFiles::require_outside_the_data(const fs::path& out) const {
  std::error_code absent;
  // A link is read under its own name, and written under that of its target.
  const fs::path given = fs::absolute(out);
  for (const fs::path& file : {fs::weakly_canonical(given.parent_path(), absent) / given.filename(),
                               fs::weakly_canonical(given, absent)}) {
    for (const fs::path& input : inputs_) {
      if (!fs::is_directory(input, absent)) continue;
      const fs::path relative = file.lexically_relative(fs::canonical(input));
      if (relative.empty() || *relative.begin() == "..") continue;
      if (!tables_.contains(input) && !would_be_read(input, relative)) continue;
      throw InputError(
          "{} would be read as part of the data in {} from now on; write it outside that folder",
          out.string(), input.string());
    }
  }
}

void mark_as_result(const fs::path& file) {
  const std::string identity = identity_of_file(file);
  setxattr(file.c_str(), kResultAttribute, identity.data(), identity.size(), 0);
}

}  // namespace hindsight
