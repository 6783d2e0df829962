#include <algorithm>
#include <cctype>
#include <fstream>

#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/tests/fuzz/files.h>
#include <hindsight/tests/io/archive/test_archives.h>

namespace hindsight::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileMark = "\n#file ";

bool is_plain_name(std::string_view name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./!").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= 100 && std::ranges::all_of(name, is_plain) &&
         !name.starts_with('/') && name.find("..") == std::string_view::npos;
}

void add_file(const fs::path& path, const std::string& name, Files& files) {
  if (!is_zip_file(path)) {
    files[name] = open_stream(path)->read_all(1 << 20);
    return;
  }
  const ZipArchive archive(path);
  for (const ZipMember& member : archive.members()) {
    files[name + "!" + member.name] = archive.open(member)->read_all(member.size);
  }
}

bool create_file(const fs::path& path, const std::string& bytes) {
  std::error_code in_the_way;
  fs::create_directories(path.parent_path(), in_the_way);
  return (std::ofstream(path, std::ios::binary) << bytes).good();
}

}  // namespace

std::string bundled(const Files& files) {
  std::string bytes;
  for (const auto& [name, content] : files) {
    bytes += fmt::format("{}{}\n{}", kFileMark, name, content);
  }
  return bytes;
}

Files unbundled(std::string_view bytes) {
  Files files;
  for (size_t mark = bytes.find(kFileMark); mark != std::string_view::npos;) {
    const size_t start = mark + kFileMark.size();
    mark = bytes.find(kFileMark, start);
    const std::string_view file = bytes.substr(start, mark - start);
    const size_t name_end = file.find('\n');
    if (name_end == std::string_view::npos || !is_plain_name(file.substr(0, name_end))) continue;
    files.emplace(file.substr(0, name_end), file.substr(name_end + 1));
  }
  return files;
}

Files files_at(const fs::path& path) {
  Files files;
  if (!fs::is_directory(path)) {
    add_file(path, path.filename(), files);
    return files;
  }
  for (const fs::path& file : fs::recursive_directory_iterator(path)) {
    if (fs::is_regular_file(file)) add_file(file, file.lexically_relative(path), files);
  }
  return files;
}

bool lay_out(const Files& files, const fs::path& folder) {
  std::map<std::string, Files> archives;
  for (const auto& [name, bytes] : files) {
    if (const size_t mark = name.find('!'); mark != std::string::npos) {
      archives[name.substr(0, mark)][name.substr(mark + 1)] = bytes;
    } else if (!create_file(folder / name, bytes)) {
      return false;
    }
  }
  return std::ranges::all_of(archives, [&](const auto& archive) {
    const auto& [name, members] = archive;
    if (!create_file(folder / name, "")) return false;
    test::write_zip(folder / name, members, ZIP_CM_STORE);
    return true;
  });
}

}  // namespace hindsight::fuzz
