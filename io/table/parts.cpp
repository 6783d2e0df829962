#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table.h>

namespace hindsight::table {
namespace {

// A part's own place for a column of the whole, or else the column's text in all its rows.
using PartColumn = std::variant<size_t, std::string>;

struct MatchedPart {
  Table table;
  std::vector<PartColumn> columns;
};

Table with_constants(const Part& part) {
  Table table = part.table;
  for (const auto& [name, text] : part.constants) {
    if (table.names.empty()) {
      throw InputError("{} has no header to add its folder's column '{}' to; save it with one",
                       table.name, printable(name));
    }
    table.names.push_back(name);
    ++table.width;
  }
  return table;
}

MatchedPart matched_part(const Part& part, const Table& first) {
  const Table own = with_constants(part);
  if (own.width != first.width || !std::ranges::is_permutation(own.names, first.names)) {
    const auto shown = [](const Table& table) {
      return table.names.empty() ? fmt::format("{} without a header", table.width)
                                 : printable(fmt::to_string(fmt::join(table.names, ",")));
    };
    throw InputError("{} has other columns than {}: {} against {}; give all parts the same",
                     own.name, first.name, shown(own), shown(first));
  }
  MatchedPart matched{part.table};
  for (size_t at = 0; at < first.width; ++at) {
    const bool moved = !own.names.empty() && own.names[at] != first.names[at];
    const size_t column =
        moved ? std::ranges::find(own.names, first.names[at]) - own.names.begin() : at;
    matched.columns.push_back(column < part.table.width ? PartColumn(column)
                                                        : part.constants.at(own.names[column]));
  }
  return matched;
}

class RowsOfParts final : public Rows {
 public:
  RowsOfParts(std::shared_ptr<const std::vector<MatchedPart>> parts, std::span<const size_t> wanted,
              Reporter reporter)
      : Rows(parts->front().columns.size()),
        parts_(std::move(parts)),
        wanted_(wanted.begin(), wanted.end()),
        reporter_(std::move(reporter)) {
    open_part();
  }

  bool next() override {
    while (!rows_->next()) {
      if (part_ + 1 == parts_->size()) return false;
      ++part_;
      open_part();
    }
    for (const auto& [column, own] : copied_) cells_[column] = rows_->cells()[own];
    return true;
  }
  std::string place() const override { return rows_->place(); }

 private:
  void open_part() {
    const MatchedPart& part = (*parts_)[part_];
    std::vector<size_t> own;
    copied_.clear();
    for (const size_t column : wanted_) {
      if (const auto* place = std::get_if<size_t>(&part.columns[column])) {
        copied_.emplace_back(column, own.emplace_back(*place));
      } else {
        cells_[column] = std::string_view(std::get<std::string>(part.columns[column]));
      }
    }
    std::ranges::sort(own);
    rows_.reset();
    rows_ = part.table.open(own, reporter_);
  }

  std::shared_ptr<const std::vector<MatchedPart>> parts_;
  std::vector<size_t> wanted_;
  std::vector<std::pair<size_t, size_t>> copied_;  ///< Each column with its place in the part.
  Reporter reporter_;
  size_t part_ = 0;
  std::unique_ptr<Rows> rows_;
};

}  // namespace

Table concatenate(std::string name, const std::vector<Part>& parts) {
  const auto first =
      std::ranges::find_if(parts, [](const Part& part) { return part.table.width > 0; });
  Table whole = first == parts.end() ? Table() : with_constants(*first);
  whole.files.clear();
  const auto matched = std::make_shared<std::vector<MatchedPart>>();
  for (const Part& part : parts) {
    whole.files.insert(whole.files.end(), part.table.files.begin(), part.table.files.end());
    if (part.table.width > 0) matched->push_back(matched_part(part, whole));
  }
  whole.name = std::move(name);
  if (matched->empty() || (matched->size() == 1 && first->constants.empty())) return whole;
  whole.open = [matched](std::span<const size_t> wanted, const Reporter& reporter) {
    return std::make_unique<RowsOfParts>(matched, wanted, reporter);
  };
  return whole;
}

}  // namespace hindsight::table
