#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/arrow/parquet.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/columns.h>
#include <hindsight/io/table/table_path.h>

namespace hindsight::table {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestFolder = 12;

// In the order of their numbers, so that part-2 comes before part-10.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  if (error) throw InputError("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(entries, [](const fs::path& first, const fs::path& second) {
    return strverscmp(first.c_str(), second.c_str()) < 0;
  });
  return entries;
}

bool is_partition(const fs::path& folder) {
  return folder.filename().string().find('=') != std::string::npos;
}

// What Spark, Hive and their like keep beside the parts, and notes for people.
bool is_no_part(const fs::path& path) {
  const std::string name = path.filename().string();
  if (name.starts_with('_')) return !is_partition(path);
  return name.starts_with('.') || text::same_word(name.substr(0, 6), "readme") ||
         text::is_one_of(name.substr(0, 7), {"license", "licence"}) || path.extension() == ".crc";
}

bool is_named_as_text(const fs::path& file) {
  return text::is_one_of(text::extension_of(file.string()), {"", ".csv", ".tsv", ".txt", ".tab",
                                                             ".dat", ".edges", ".edgelist", ".el"});
}

// The kind of table, if a log in `folder` says which of the files count. Otherwise empty.
std::string_view logged_format(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / "_delta_log", ignored)) return "a Delta table";
  if (fs::exists(folder / ".hoodie", ignored)) return "a Hudi table";
  if (fs::exists(folder / "_spark_metadata", ignored)) return "the output of a Spark stream";
  for (const fs::path& file : fs::directory_iterator(folder / "metadata", ignored)) {
    if (file.filename().string().find(".metadata.json") != std::string::npos)
      return "an Iceberg table";
  }
  // Databricks marks each write, and leaves the files of those that were replaced or failed.
  std::set<std::string> writes;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    const std::string name = file.filename().string();
    if (name.starts_with("_started_") || name.starts_with("_committed_"))
      writes.insert(name.substr(name.find('_', 1)));
  }
  return writes.size() > 1 ? "a table that Databricks wrote several times" : "";
}

void refuse_if_logged(const fs::path& folder) {
  const std::string_view format = logged_format(folder);
  if (format.empty()) return;
  throw InputError(
      "{} is {}, whose files may hold rows that were deleted or replaced; save its current rows as "
      "plain Parquet, or give them from Python as an Arrow table",
      folder.string(), format);
}

// A partition, or Iceberg's folder of data, is as misleading as the whole.
void refuse_if_inside_logged(const fs::path& given) {
  for (fs::path folder = fs::canonical(given); is_partition(folder) || folder.filename() == "data";
       folder = folder.parent_path()) {
    refuse_if_logged(folder.parent_path());
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the folders, up to a limit
bool holds_parts(const fs::path& folder, int depth) {
  if (!logged_format(folder).empty()) return true;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(folder, ignored)) {
    if (is_no_part(path)) continue;
    if (fs::is_directory(path, ignored) ? depth < kDeepestFolder && holds_parts(path, depth + 1)
                                        : is_named_as_text(path) || columnar::is_parquet(path)) {
      return true;
    }
  }
  return false;
}

// Hive writes some characters of a folder's name as %2F and the like.
std::string unescaped(std::string_view name) {
  std::string text;
  for (size_t at = 0; at < name.size(); ++at) {
    uint8_t code = 0;
    const char* digits = std::to_address(name.begin()) + at + 1;
    const bool escaped = name[at] == '%' && at + 2 < name.size() &&
                         std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    text += escaped ? static_cast<char>(code) : name[at];
    if (escaped) at += 2;
  }
  return text;
}

// Adds the columns that a part has by its folders, such as `split=train`.
Part with_folder_columns(Table table, const fs::path& folders) {
  Part part{std::move(table)};
  for (const fs::path& folder : folders) {
    if (!is_partition(folder)) continue;
    const std::string name = folder.string();
    const std::string key = unescaped(name.substr(0, name.find('=')));
    const std::string value = unescaped(name.substr(name.find('=') + 1));
    if (std::ranges::count(part.table.names, key) == 0)
      part.constants.emplace(key, value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
  }
  return part;
}

struct Listing {
  std::vector<fs::path> parts;
  std::vector<fs::path> partitions;
  std::vector<fs::path> others;

  // NOLINTNEXTLINE(misc-no-recursion): as above
  void add(const fs::path& folder, int depth) {
    if (depth > kDeepestFolder)
      throw InputError("{} lies too deep; does a link lead in a circle?", folder.string());
    refuse_if_logged(folder);
    for (const fs::path& path : entries_of(folder)) {
      std::error_code ignored;
      if (is_no_part(path)) {
        others.push_back(path);
      } else if (fs::is_directory(path, ignored)) {
        if (is_partition(path)) partitions.push_back(path);
        add(path, depth + 1);
      } else if (columnar::is_parquet(path)) {
        parts.push_back(path);
      } else if (is_named_as_text(path)) {
        (fs::file_size(path, ignored) == 0 ? others : parts).push_back(path);
      } else {
        throw InputError(
            "{} lies among the parts of a table, but is neither Parquet nor CSV, plain or gzip; "
            "save it as one of these, or move it away",
            path.string());
      }
    }
  }
};

// Checksums are only counted, since there is one for each part.
void report_parts(const fs::path& folder, const Listing& listing, const Reporter& reporter) {
  std::vector<std::string> others;
  for (const fs::path& path : listing.others) {
    if (path.extension() != ".crc")
      others.push_back(printable(path.lexically_relative(folder).string()));
  }
  if (const size_t checksums = listing.others.size() - others.size(); checksums > 0)
    others.push_back(fmt::format("{} .crc file{}", checksums, checksums == 1 ? "" : "s"));
  reporter.notice(fmt::format("{}: one table from {} file{}{}{}", folder.string(),
                              listing.parts.size(), listing.parts.size() == 1 ? "" : "s",
                              others.empty() ? "" : "; not used: ", fmt::join(others, ", ")));
}

// A header that passed for a row would be found again in the next part, and so seem to be one.
void refuse_repeated_first_row(const std::vector<Part>& parts) {
  std::set<Row> first_rows;
  for (const auto& [part, constants] : parts) {
    if (!part.text.first_row_in_doubt && !part.text.first_row_counts) continue;
    const Row row = with_sample(part, {}).sample.at(0);
    if (first_rows.insert(row).second) continue;
    throw InputError(
        "{} begins with '{}', as another part does; say whether that is a header with "
        "--edge-header or --node-header",
        part.name, printable(fmt::to_string(fmt::join(row, ","))));
  }
}

Table open_file(const fs::path& file, const OpenText& open_text) {
  return columnar::is_parquet(file) ? columnar::parquet_table(file) : open_text(file);
}

Table open_folder(const fs::path& folder, const OpenText& open_text, const Reporter& reporter) {
  refuse_if_inside_logged(folder);
  Listing listing;
  listing.add(folder, 0);
  if (listing.parts.empty())
    throw InputError("{} has no Parquet or CSV file with anything in it", folder.string());
  report_parts(folder, listing, reporter);
  std::vector<Part> parts;
  parts.reserve(listing.parts.size());
  for (const fs::path& file : listing.parts) {
    parts.push_back(with_folder_columns(open_file(file, open_text),
                                        file.lexically_relative(folder).parent_path()));
  }
  refuse_repeated_first_row(parts);
  Table whole = concatenate(folder.string(), parts);
  // Their names are cells, so a prepared copy must notice when one is renamed.
  whole.files.insert(whole.files.end(), listing.partitions.begin(), listing.partitions.end());
  return whole;
}

}  // namespace

bool is_table_path(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? holds_parts(path, 0) : columnar::is_parquet(path);
}

Table open_table(const fs::path& path, const OpenText& open_text, const LoadOptions& options) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? open_folder(path, open_text, options.reporter)
                                         : open_file(path, open_text);
}

}  // namespace hindsight::table
