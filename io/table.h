#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <hindsight/core/reporter.h>

// What every format of tables hands to the one reader that gives columns their roles.

namespace hindsight::table {

/// A typed cell means just what its text would mean in a CSV file, so that all formats give one
/// result. std::monostate is a null. What has no type here, such as a date, comes as text.
using Cell = std::variant<std::monostate, std::string_view, bool, int64_t, float, double,
                          std::span<const int64_t>, std::span<const float>>;

/// One pass over a table's rows, by one thread at a time. Every fault is an InputError.
class Rows {
 public:
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  /// Fills the next row's wanted cells, which last until the next call. Returns false at the end.
  virtual bool next() = 0;
  /// Where that row is, for messages: `nodes.csv, line 7` or `nodes.parquet, row 6`.
  virtual std::string place() const = 0;
  /// Where the latest row is that was skipped for being empty, if the format skips any.
  virtual std::string skipped_place() const { return ""; }

  /// One for each column of the table.
  std::span<const Cell> cells() const { return cells_; }

 protected:
  explicit Rows(size_t width) : cells_(width) {}

  std::vector<Cell> cells_;
};

/// What a text file leaves open or says beside its cells. Other formats leave it as it is.
struct TextTraits {
  /// The first row is all words, above words. It is data only if its ids occur elsewhere.
  bool first_row_in_doubt = false;
  /// The first row is 0, 1, 2 and so on, as pandas' default header is, but counts as data.
  bool first_row_counts = false;
  bool ends_in_empty_column = false;
  char decimal_mark = 0;          ///< 0 if the user did not say.
  bool points_may_group = false;  ///< Whether 1.250 may be 1250, as it may between semicolons.
  bool split_at_spaces = false;
};

struct Table {
  std::string name;  ///< For messages.
  size_t width = 0;
  /// One for each column, or none without a header. An index without a name of its own, such as
  /// pandas' row numbers, has an empty name and may be anywhere.
  std::vector<std::string> names;
  /// Columns that the format declares to be pandas' index. They may be ids, but never features.
  std::vector<size_t> index_columns;
  /// Starts a pass, always over the same rows in the same order. Only the `wanted` columns, which
  /// rise, need be filled. It is called several times, also long after the graph was opened, and a
  /// pass may be dropped early.
  std::function<std::unique_ptr<Rows>(std::span<const size_t> wanted, const Reporter& reporter)>
      open;
  /// If set, the features stay in the table, and each batch fetches its own. It starts a pass over
  /// just `rows`, which count from 0, in their order. Several threads may call it at once.
  std::function<std::unique_ptr<Rows>(std::span<const int64_t> rows,
                                      std::span<const size_t> wanted)>
      look_up;
  /// All that it is read from. Without any, no prepared copy is ever taken for the graph.
  std::vector<std::filesystem::path> files;
  TextTraits text;
  /// Whether it comes from Arrow. Release 0.1 read lists and masks only in such tables, and their
  /// weights only on request, which its runs keep to.
  bool typed = false;
};

/// One file of a table that has several.
struct Part {
  Table table;
  /// Further columns, by name, that have one text in every row, as a folder `split=train` gives.
  std::map<std::string, std::string> constants;
};

/// The rows of `parts`, one part after another, with columns matched by name. Parts without columns
/// are empty. Throws InputError if the parts' columns differ.
Table concatenate(std::string name, const std::vector<Part>& parts);

}  // namespace hindsight::table
