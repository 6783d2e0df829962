#include <algorithm>
#include <cmath>
#include <utility>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/labels/missing_labels.h>
#include <hindsight/io/table/label_reader.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {

void LabelReader::read_row(RowReader& reader) {
  if (width_ == 1) read_class(reader);
  if (width_ > 1) read_memberships(reader);
}

void LabelReader::read_class(RowReader& reader) {
  const std::string_view cell = reader.items(columns_.front()).front();
  const IdCode code = reader.in_column(columns_.front(), [&] {
    // An empty cell is no id, and means what this word does.
    if (cell.empty()) return classes_.add("nan");
    return cell == "+1" ? code_of_small(1) : classes_.add(cell);
  });
  used_.insert(code);
  values_.push_back(code);
}

void LabelReader::read_memberships(RowReader& reader) {
  int64_t missing = 0;
  for (const size_t column : columns_) {
    for (const std::string_view item : reader.items(column)) {
      const float value = text::parse_decimal(item).value_or(2);
      const bool absent = text::is_missing(item) || value == -1 ||
                          std::ranges::count(options_->missing_labels, item) > 0;
      if (!absent && value != 0 && value != 1 && !text::parse_truth(item).has_value()) {
        reader.refuse("column {} has '{}'; where a node has several labels, each is 0 or 1",
                      table_->title(column), printable(item));
      }
      missing += absent ? 1 : 0;
      const int32_t member = text::parse_truth(item).value_or(value == 1) ? 1 : 0;
      values_.push_back(absent ? Labels::kUnlabeled : member);
    }
  }
  if (missing > 0 && missing < width_) {
    reader.refuse("where a node has several labels, each is 0 or 1, or all are empty");
  }
}

Labels LabelReader::finish() {
  if (width_ == 0) return {};
  Labels labels =
      width_ == 1 ? number_classes() : Labels{.num_classes = width_, .multi_label = true};
  if (std::ranges::all_of(values_, [](int32_t value) { return value < 0; })) {
    options_->reporter.warn(fmt::format("{}: no row has a label", table_->name));
    return {};
  }
  labels.values = std::move(values_);
  if (labels.multi_label && !table_->names.empty() && std::ssize(columns_) == width_) {
    for (const size_t column : columns_) labels.names.push_back(table_->names[column]);
  }
  return labels;
}

// Beside a class such as V45.8, 250.0 is a code of its own and no integer that was saved as a
// float.
bool LabelReader::are_codes() const {
  if (!DataRules(*options_).keeps_class_codes) return false;
  std::vector<std::string> words;
  bool fractions = false;
  for (const std::string_view name : classes_.all_words()) {
    if (!text::is_number(name)) words.emplace_back(name);
    fractions = fractions || std::fmod(text::parse_decimal(name).value_or(0), 1.0F) > 0;
  }
  const std::vector<bool> missing =
      find_missing_labels(words, table_->name, {.missing_labels = options_->missing_labels});
  return std::ranges::count(missing, false) > 0 || (fractions && options_->labels_are_classes);
}

void LabelReader::read_floats_as_integers() {
  IdDictionary merged(*options_);
  std::vector<IdCode> codes;
  try {
    for (const std::string_view name : classes_.all_words()) {
      const auto size =
          name.starts_with('-') ? integer_saved_as_float(name.substr(1)) : std::nullopt;
      codes.push_back(size ? merged.add('-' + *size) : merged.add(name));
    }
  } catch (const InputError& fault) {
    throw InputError("{}: column {}: {}", table_->name, table_->title(columns_.front()),
                     fault.what());
  }
  classes_ = std::move(merged);
  used_ = {};
  for (int32_t& value : values_) {
    if (!is_small(value)) value = codes[value / 2];
    used_.insert(value);
  }
}

Labels LabelReader::number_classes() {
  if (std::ranges::any_of(classes_.all_words(), text::is_number) && !are_codes())
    read_floats_as_integers();
  const Numbering numbering(classes_, std::move(used_), {});
  classes_.require_room(classes_.bytes() + (int64_t{96} * numbering.size()));
  std::vector<std::string> names;
  names.reserve(numbering.size());
  for (NodeId value = 0; value < numbering.size(); ++value) {
    names.push_back(numbering.names() ? std::string(numbering.names()->name(value))
                                      : std::to_string(value));
  }
  const std::vector<bool> missing = find_missing_labels(names, table_->name, *options_);
  std::vector<NodeId> kept;
  for (NodeId value = 0; value < numbering.size(); ++value) {
    if (!missing[value]) kept.push_back(value);
  }
  const auto integer = [&](NodeId value) { return text::parse_integer(names[value]); };
  const auto plain = [&](NodeId value) {
    return std::to_string(integer(value).value_or(0)) == names[value];
  };
  if (std::ranges::all_of(kept, plain)) std::ranges::sort(kept, {}, integer);

  Labels labels{.num_classes = std::ssize(kept)};
  std::vector<int32_t> class_of(names.size(), Labels::kUnlabeled);
  bool numbers = true;
  for (int32_t label = 0; label < labels.num_classes; ++label) {
    class_of[kept[label]] = label;
    numbers = numbers && names[kept[label]] == std::to_string(label);
    labels.names.push_back(std::move(names[kept[label]]));
  }
  for (int32_t& value : values_) value = class_of[numbering(value)];
  if (numbers) labels.names.clear();
  return labels;
}

}  // namespace hindsight::table
