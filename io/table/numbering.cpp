#include <algorithm>
#include <numeric>
#include <utility>

#include <hindsight/core/progress.h>
#include <hindsight/io/table/id_dictionary.h>

namespace hindsight::table {
namespace {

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

}  // namespace hindsight::table
