#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table.h>

namespace hindsight::table {
namespace {

struct Part {
  Table table;
  std::vector<size_t> columns;  ///< Its own place for each column of the whole.
};

Part matched_part(Table part, const Table& first) {
  std::vector<size_t> columns(first.width);
  std::iota(columns.begin(), columns.end(), 0);
  if (part.width != first.width || !std::ranges::is_permutation(part.names, first.names)) {
    const auto shown = [](const Table& table) {
      return table.names.empty() ? fmt::format("{} without a header", table.width)
                                 : printable(fmt::to_string(fmt::join(table.names, ",")));
    };
    throw InputError("{} has other columns than {}: {} against {}; give all parts the same",
                     part.name, first.name, shown(part), shown(first));
  }
  for (size_t at = 0; at < first.names.size(); ++at) {
    if (part.names[at] == first.names[at]) continue;
    columns[at] = std::ranges::find(part.names, first.names[at]) - part.names.begin();
  }
  return {std::move(part), std::move(columns)};
}

class RowsOfParts final : public Rows {
 public:
  RowsOfParts(std::shared_ptr<const std::vector<Part>> parts, std::span<const size_t> wanted,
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
    const std::vector<size_t>& own = (*parts_)[part_].columns;
    for (const size_t column : wanted_) cells_[column] = rows_->cells()[own[column]];
    return true;
  }
  std::string place() const override { return rows_->place(); }

 private:
  void open_part() {
    const Part& part = (*parts_)[part_];
    std::vector<size_t> own = wanted_;
    for (size_t& column : own) column = part.columns[column];
    std::ranges::sort(own);
    rows_.reset();
    rows_ = part.table.open(own, reporter_);
  }

  std::shared_ptr<const std::vector<Part>> parts_;
  std::vector<size_t> wanted_;
  Reporter reporter_;
  size_t part_ = 0;
  std::unique_ptr<Rows> rows_;
};

class RowsWithConstant final : public Rows {
 public:
  RowsWithConstant(std::unique_ptr<Rows> rows, std::string text)
      : Rows(rows->cells().size() + 1), rows_(std::move(rows)), text_(std::move(text)) {
    cells_.back() = std::string_view(text_);
  }

  bool next() override {
    if (!rows_->next()) return false;
    std::ranges::copy(rows_->cells(), cells_.begin());
    return true;
  }
  std::string place() const override { return rows_->place(); }

 private:
  std::unique_ptr<Rows> rows_;
  std::string text_;
};

}  // namespace

Table concatenate(std::string name, std::vector<Table> parts) {
  const auto first = std::ranges::find_if(parts, [](const Table& part) { return part.width > 0; });
  const Table model = first == parts.end() ? Table() : *first;
  Table whole = model;
  whole.name = std::move(name);
  whole.files.clear();
  const auto matched = std::make_shared<std::vector<Part>>();
  for (Table& part : parts) {
    whole.files.insert(whole.files.end(), part.files.begin(), part.files.end());
    if (part.width > 0) matched->push_back(matched_part(std::move(part), model));
  }
  if (matched->size() < 2) return whole;
  whole.open = [matched](std::span<const size_t> wanted, const Reporter& reporter) {
    return std::make_unique<RowsOfParts>(matched, wanted, reporter);
  };
  return whole;
}

Table with_constant_column(Table table, std::string name, std::string text) {
  if (table.width == 0) return table;
  if (table.names.empty()) {
    throw InputError("{} has no header to add its folder's column '{}' to; save it with one",
                     table.name, printable(name));
  }
  table.names.push_back(std::move(name));
  table.open = [open = table.open, added = table.width, text = std::move(text)](
                   std::span<const size_t> wanted, const Reporter& reporter) {
    if (!wanted.empty() && wanted.back() == added) wanted = wanted.first(wanted.size() - 1);
    return std::make_unique<RowsWithConstant>(open(wanted, reporter), text);
  };
  ++table.width;
  return table;
}

}  // namespace hindsight::table
