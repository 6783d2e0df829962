#include <algorithm>
#include <cmath>
#include <utility>

#include <hindsight/io/input_file.h>
#include <hindsight/io/text/label_reader.h>
#include <hindsight/io/text/numbering.h>

namespace hindsight::text {
namespace {

// No label, unless the only class turns out to be +1.
constexpr int32_t kMinusOne = -2;

}  // namespace

void LabelReader::read_row(Table& table) {
  if (columns_.size() == 1) values_.push_back(read_class(table));
  if (columns_.size() > 1) read_memberships(table);
}

int32_t LabelReader::read_class(const Table& table) {
  const std::string_view cell = table.cell(columns_.front());
  const float number = is_number(cell) ? parse_decimal(cell).value_or(0) : 0;
  const bool whole = number == std::floor(number);
  fractions_ = fractions_ || !whole;
  if (is_missing(cell) || (whole && number < 0)) {
    if (missing_word_.empty()) missing_word_ = cell;
    return number == -1 ? kMinusOne : Labels::kUnlabeled;
  }
  const IdCode code = cell == "+1" ? code_of_small(1) : table.id(columns_.front(), classes_);
  used_.insert(code);
  return code;
}

void LabelReader::read_memberships(Table& table) {
  const auto missing = [&](size_t column) { return is_missing(table.cell(column)); };
  if (std::ranges::all_of(columns_, missing)) {
    values_.insert(values_.end(), columns_.size(), Labels::kUnlabeled);
    return;
  }
  for (const size_t column : columns_) {
    const float value = table.number(column).value_or(-1);
    if (value != 0 && value != 1) {
      table.refuse("column {} has '{}'; with several label columns, each is 0 or 1, or all empty",
                   layout_->title(column), printable(table.cell(column)));
    }
    values_.push_back(static_cast<int32_t>(value));
  }
}

Labels LabelReader::finish(const Reporter& reporter) {
  if (columns_.empty()) return {};
  if (std::ranges::all_of(values_, [](int32_t value) { return value < 0; })) {
    reporter.notice(fmt::format("warning: {}: no row has a label", layout_->file.name));
    return {};
  }
  if (columns_.size() == 1) return number_classes(reporter);
  Labels labels{
      .num_classes = std::ssize(columns_), .multi_label = true, .values = std::move(values_)};
  if (layout_->names.empty()) return labels;
  for (const size_t column : columns_) labels.names.push_back(layout_->names[column]);
  return labels;
}

Labels LabelReader::number_classes(const Reporter& reporter) {
  const std::string& file = layout_->file.name;
  const int64_t classes = used_.size();
  if (classes == 1 && used_.contains(code_of_small(1)) &&
      std::ranges::count(values_, kMinusOne) > 0) {
    for (int32_t& value : values_) value = value == kMinusOne ? 0 : std::min(value, 1);
    return {.num_classes = 2, .values = std::move(values_), .names = {"-1", "1"}};
  }
  const int64_t labelled = std::ranges::count_if(values_, [](int32_t value) { return value >= 0; });
  if (classes > (fractions_ ? 10 : 1000) && 2 * classes > labelled) {
    throw InputError(
        "{}: column {} has {} different values in {} rows, so they are not classes; group them, or "
        "pass another --label-column",
        file, layout_->title(columns_.front()), classes, labelled);
  }
  if (!missing_word_.empty()) {
    reporter.notice(fmt::format("{}: '{}' stands for no label", file, printable(missing_word_)));
  }

  if (!classes_.respelling().empty()) {
    reporter.notice(fmt::format("{}: labels that are whole numbers count as such: {}", file,
                                classes_.respelling()));
  }
  if (const auto word = classes_.find_word(
          [](std::string_view name) { return is_one_of(name, {"none", "-", "unknown"}); })) {
    reporter.notice(
        fmt::format("warning: {}: '{}' is read as a class; for no label, leave the cell empty",
                    file, printable(*word)));
  }

  const Numbering numbering(classes_, std::move(used_), {});
  for (int32_t& value : values_) value = value < 0 ? Labels::kUnlabeled : numbering(value);
  Labels labels{.num_classes = classes, .values = std::move(values_)};
  if (const NodeNames* names = numbering.names().get()) {
    warn_of_odd_names(*names, file, "labels", reporter);
    for (NodeId label = 0; label < classes; ++label) labels.names.emplace_back(names->name(label));
  }
  return labels;
}

}  // namespace hindsight::text
