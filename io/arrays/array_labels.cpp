#include <algorithm>
#include <cmath>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/arrays/array_labels.h>
#include <hindsight/io/labels/label_checks.h>
#include <hindsight/io/labels/missing_labels.h>
#include <hindsight/io/source/data_rules.h>

namespace hindsight {
namespace {

constexpr double kFirstCodeTooHigh = 1 << 20;
constexpr size_t kMostOtherValues = 1 << 16;

bool is_class_number(double value) {
  return value >= 0 && value < kFirstCodeTooHigh && static_cast<int32_t>(value) == value;
}

}  // namespace

ArrayLabels::ArrayLabels(std::string name, int64_t columns)
    : name_(std::move(name)), columns_(columns) {}

int32_t ArrayLabels::code_of(double value) {
  if (is_class_number(value)) {
    const auto number = static_cast<int32_t>(value);
    if (number >= std::ssize(plain_values_)) plain_values_.resize(number + 1);
    plain_values_[number] = true;
    return number;
  }
  if (std::isnan(value)) {
    has_nan_ = true;
    return Labels::kUnlabeled;
  }
  if (other_values_.size() == kMostOtherValues) {
    throw InputError("{} has over {} different labels that are no class numbers. {}", name_,
                     kMostOtherValues, kQuantityAdvice);
  }
  const auto next = static_cast<int32_t>(Labels::kUnlabeled - 1 - std::ssize(other_values_));
  return other_values_.try_emplace(value, next).first->second;
}

void ArrayLabels::add(const Array& y, const Reporter& reporter) {
  if (codes_.empty()) codes_.reserve(y.size());
  Progress progress(reporter, "reading labels", y.size());
  y.for_each_block([&](int64_t, std::span<const double> block) {
    progress.advance(std::ssize(block));
    for (const double value : block) codes_.push_back(code_of(value));
  });
  progress.finish();
}

// The values come sorted, with NaN last.
std::vector<double> ArrayLabels::distinct_values() const {
  std::vector<double> values;
  values.reserve(other_values_.size() + plain_values_.size());
  for (const auto& [value, code] : other_values_) values.push_back(value);
  for (int32_t number = 0; number < std::ssize(plain_values_); ++number) {
    if (plain_values_[number]) values.push_back(number);
  }
  std::ranges::sort(values);
  if (has_nan_) values.push_back(std::nan(""));
  return values;
}

std::vector<double> ArrayLabels::classes(const LoadOptions& options) const {
  std::vector<double> values = distinct_values();
  if (!DataRules(options).weighs_missing_labels) {
    std::erase_if(values, [](double value) { return std::isnan(value) || value < 0; });
    return values;
  }
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), [](double value) { return fmt::to_string(value); });
  const std::vector<bool> missing = find_missing_labels(names, name_, options);
  std::vector<double> kept;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!missing[i]) kept.push_back(values[i]);
  }
  return kept;
}

int64_t ArrayLabels::first_node_with(double value) const {
  const int32_t code =
      is_class_number(value) ? static_cast<int32_t>(value) : other_values_.at(value);
  return (std::ranges::find(codes_, code) - codes_.begin()) / columns_;
}

void ArrayLabels::require_class_number(double value) const {
  if (is_class_number(std::abs(value))) return;
  throw InputError(
      "{} gives node {} the label {}; number the classes 0, 1, 2 and so on, or pass "
      "--labels-are-classes. If the labels are a quantity: {}",
      name_, first_node_with(value), value, kQuantityAdvice);
}

void ArrayLabels::require_membership(double value) const {
  if (value == 0 || value == 1) return;
  throw InputError(
      "{} gives node {} the value {}, but shape ({}, {}) means a 0 or 1 for each class", name_,
      first_node_with(value), value, std::ssize(codes_) / columns_, columns_);
}

// Each of the `classes` gets its place among them, or else its own value.
void ArrayLabels::renumber(const std::vector<double>& classes, bool by_place) {
  const int64_t zero = std::ssize(other_values_) + 1;
  std::vector<int32_t> labels(zero + plain_values_.size(), Labels::kUnlabeled);
  for (int32_t place = 0; place < std::ssize(classes); ++place) {
    const int32_t code = code_of(classes[place]);
    labels[zero + code] = by_place ? place : code;
  }
  for (int32_t& code : codes_) code = labels[zero + code];
}

Labels ArrayLabels::finish(const LoadOptions& options) {
  const std::vector<double> found = classes(options);
  if (found.empty()) return {};
  if (columns_ > 1) {
    const bool signs = found == std::vector<double>{-1, 1};
    if (!signs) std::ranges::for_each(found, [&](double value) { require_membership(value); });
    renumber(found, signs);
    return {.num_classes = columns_, .multi_label = true, .values = std::move(codes_)};
  }

  if (!options.labels_are_classes) {
    for (const double value : found) require_class_number(value);
  }
  // Class numbers stay, gaps included, so that the columns of the scores are the user's classes.
  const bool numbers = std::ranges::all_of(found, is_class_number);
  const int64_t up_to_highest = numbers ? static_cast<int64_t>(found.back()) + 1 : 0;
  const bool lost_a_number =
      std::count(plain_values_.begin(), plain_values_.begin() + up_to_highest, true) >
      std::ssize(found);
  const bool named = !numbers || lost_a_number ||
                     (options.labels_are_classes && up_to_highest > std::ssize(found));
  renumber(found, named);
  Labels labels{.num_classes = named ? std::ssize(found) : up_to_highest,
                .values = std::move(codes_)};
  if (!named) return labels;
  for (const double value : found) labels.names.push_back(fmt::to_string(value));
  return labels;
}

Labels read_labels(const Array& y, const LoadOptions& options) {
  ArrayLabels labels(y.name(), y.columns());
  labels.add(y, options.reporter);
  return labels.finish(options);
}

}  // namespace hindsight
