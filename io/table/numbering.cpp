#include <algorithm>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/id_dictionary.h>
#include <hindsight/io/text/words.h>

namespace hindsight::table {
namespace {

using text::is_natural;

std::vector<int32_t> sorted_words(const IdDictionary& dictionary, const Reporter& reporter) {
  constexpr int64_t kComparisonsPerReport = 1 << 16;
  std::vector<int32_t> order(dictionary.words());
  if (order.empty()) return order;
  std::iota(order.begin(), order.end(), 0);
  Progress progress(reporter, "sorting ids", std::ssize(order) * std::bit_width(order.size()));
  int64_t comparisons = 0;
  std::ranges::sort(order, [&](int32_t first, int32_t second) {
    if (++comparisons % kComparisonsPerReport == 0) progress.advance(kComparisonsPerReport);
    return NodeNames::before(dictionary.word(first), dictionary.word(second));
  });
  progress.finish();
  return order;
}

// An earlier name that differs from this word only in letter case, leading zeros or a last period.
std::optional<NodeId> find_lookalike(const NodeNames& names, NodeId node) {
  const std::string_view name = names.name(node);
  if (node > 0 && text::same_word(name, names.name(node - 1))) return node - 1;
  if (name.ends_with('.')) return names.find(name.substr(0, name.size() - 1));
  const std::string_view bare = name.substr(std::min(name.find_first_not_of('0'), name.size() - 1));
  return is_natural(bare) ? names.find(bare) : std::nullopt;
}

}  // namespace

Numbering::Numbering(const IdDictionary& dictionary, IdSet used, const Reporter& reporter)
    : used_(std::move(used)), word_numbers_(dictionary.words()) {
  int64_t end_of_small = 0;
  for (size_t at = 0; at < used_.blocks(); ++at) {
    const uint64_t small = used_.block(at) & kSmallBits;
    small_before_.push_back(size_);
    size_ += std::popcount(small);
    if (small != 0) end_of_small = static_cast<int64_t>((64 * at) + std::bit_width(small) + 1) / 2;
  }
  gapless_ = end_of_small == size_;
  if (gapless_ && dictionary.words() == 0) return;

  const int64_t small_bytes = int64_t{size_} * (std::ssize(std::to_string(end_of_small)) + 1);
  const int64_t bytes = small_bytes + dictionary.bytes() + dictionary.words();
  dictionary.require_room(bytes + (12 * (size_ + dictionary.words())));
  std::string text;
  text.reserve(bytes);
  used_.for_each([&](IdCode id) {
    if (is_small(id)) (text += fmt::format_int(id / 2).c_str()) += '\0';
  });
  for (const int32_t word : sorted_words(dictionary, reporter)) {
    word_numbers_[word] = size_++;
    (text += dictionary.word(word)) += '\0';
  }
  names_ = std::make_shared<const NodeNames>(std::move(text));
}

int64_t Numbering::held_bytes() const {
  return (12 * std::ssize(small_before_)) + (4 * std::ssize(word_numbers_));
}

void warn_of_odd_names(const NodeNames& names, std::string_view source, std::string_view what,
                       const Reporter& reporter) {
  constexpr NodeId kFewWords = 3;
  NodeId numbers = names.size();
  while (numbers > 0 && !is_natural(names.name(numbers - 1))) --numbers;
  const auto words = std::views::iota(numbers, names.size()) |
                     std::views::transform([&](NodeId node) { return names.name(node); });
  if (!words.empty() && std::ssize(words) <= kFewWords && numbers > kFewWords * std::ssize(words)) {
    reporter.warn(
        fmt::format("{}: all but {} of the {} are natural numbers; check the rows with '{}'",
                    source, words.size(), what, printable(words.front())));
  }
  if (const auto grouped = std::ranges::find_if(words, text::groups_thousands);
      grouped != words.end() && numbers > 0) {
    reporter.warn(
        fmt::format("{}: {} such as '{}' count as text; if they are numbers, save them without "
                    "thousands separators",
                    source, what, printable(*grouped)));
  }
  // In UTF-8, accents on their own begin with 0xcc, and Latin letters with accents with 0xc3 to
  // 0xc5.
  const auto has = [](const char* bytes) {
    return [=](std::string_view name) { return name.find_first_of(bytes) != std::string::npos; };
  };
  if (const auto apart = std::ranges::find_if(words, has("\xcc"));
      apart != words.end() && std::ranges::any_of(words, has("\xc3\xc4\xc5"))) {
    reporter.warn(fmt::format(
        "{}: '{}' has its accent apart from its letter and other {} do not, so one name "
        "may count as two; convert the files to Unicode's form NFC",
        source, printable(*apart), what));
  }
  for (NodeId node = numbers; node < names.size(); ++node) {
    const std::optional<NodeId> other = find_lookalike(names, node);
    if (!other) continue;
    reporter.warn(fmt::format(
        "{}: the {} '{}' and '{}' differ only in letter case, leading zeros or a period, "
        "but count as two",
        source, what, printable(names.name(*other)), printable(names.name(node))));
    return;
  }
}

}  // namespace hindsight::table
