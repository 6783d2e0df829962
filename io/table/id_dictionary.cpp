#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include <hindsight/core/budget.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/id_dictionary.h>
#include <hindsight/io/text/encoding.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/words.h>

namespace hindsight::table {
namespace {

using text::is_digit, text::is_natural, text::is_number, text::parse_integer;

[[noreturn]] void refuse_lost_digits(std::string_view id) {
  throw InputError(
      "'{}' is a number that may have lost digits when it was saved; save the ids as text or as "
      "integers",
      printable(id));
}

// pandas writes 7.0 once a column has had a gap.
std::optional<std::string> integer_with_decimals(std::string_view id) {
  const size_t mark = id.find_first_of(".,");
  if (mark == std::string_view::npos || !is_natural(id.substr(0, mark))) return std::nullopt;
  const std::string_view zeros = id.substr(mark + 1);
  if (zeros.empty() || zeros.find_first_not_of('0') != std::string_view::npos) return std::nullopt;
  if (text::groups_thousands(id)) {
    throw InputError("'{}' may have decimals or a thousands separator; write plain integers", id);
  }
  return std::string(id.substr(0, mark));
}

// np.savetxt writes 7.000000000000000000e+00, and R writes 1e+05 where that is exact and shorter.
std::optional<std::string> integer_with_exponent(std::string_view id) {
  const size_t exponent = std::min(id.find("e+"), id.find("E+"));
  if (exponent == std::string_view::npos || !is_number(id) || is_digit(id[1])) return std::nullopt;
  std::string digits(id.substr(0, exponent));
  std::erase_if(digits, [](char letter) { return !is_digit(letter); });
  const int64_t power = parse_integer(id.substr(exponent + 1)).value_or(INT64_MAX);
  const bool as_from_r = id[exponent] == 'e' && digits.size() <= 3 && power < 16;
  if (power >= std::ssize(digits) && !as_from_r) refuse_lost_digits(id);
  if (digits.find_first_not_of('0', power + 1) != std::string::npos) return std::nullopt;
  digits.resize(power + 1, '0');
  return digits;
}

void check_new_word(std::string_view id) {
  if (id.empty()) throw InputError("an id is empty; fill it in, or remove the row");
  if (std::ssize(id) > kLongestId) {
    throw InputError("'{}' is longer than {} bytes; shorten it", printable(id), kLongestId);
  }
  if (!text::is_utf8(id))
    throw InputError("'{}' is not UTF-8; save the file so, or name its --encoding", printable(id));
  const auto control = [](char letter) { return static_cast<unsigned char>(letter) < ' '; };
  if (std::ranges::any_of(id, control)) {
    throw InputError("'{}' holds a tab, line break or other control character; remove it",
                     printable(id));
  }
}

}  // namespace

std::optional<std::string> integer_saved_as_float(std::string_view id) {
  constexpr int64_t kFirstRoundedDouble = int64_t{1} << 53;
  if (id.empty() || !is_digit(id.front())) return std::nullopt;
  std::optional<std::string> integer = integer_with_decimals(id);
  if (!integer) integer = integer_with_exponent(id);
  if (integer && parse_integer(*integer).value_or(INT64_MAX) >= kFirstRoundedDouble) {
    refuse_lost_digits(id);
  }
  return integer;
}

IdCode IdDictionary::add(std::string_view id) {
  if (id.empty() || !is_digit(id.front())) return add_word(id);
  const std::optional<std::string> integer =
      exact_ || is_natural(id) ? std::nullopt : integer_saved_as_float(id);
  if (integer && respelling_.empty()) {
    respelling_ = fmt::format("'{}' is read as '{}'", printable(id), printable(*integer));
  }
  if (integer) id = *integer;
  const int64_t number = is_natural(id) ? parse_integer(id).value_or(kSmallIds) : kSmallIds;
  return number < kSmallIds ? code_of_small(number) : add_word(id);
}

std::string IdDictionary::text(IdCode code) const {
  return is_small(code) ? std::to_string(code / 2) : std::string(word(code / 2));
}

// The slot that holds it, or else the empty one that would.
size_t IdDictionary::find_slot(std::string_view id, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  size_t at = hash & mask;
  while (slots_[at].word >= 0 && (slots_[at].hash != hash || word(slots_[at].word) != id))
    at = (at + 1) & mask;
  return at;
}

IdCode IdDictionary::add_word(std::string_view id) {
  constexpr size_t kBlockBytes = UINT16_MAX;
  constexpr int64_t kMostWords = int64_t{1} << 30;
  const uint32_t hash = hash_of_id(id);
  const size_t at = find_slot(id, hash);
  if (slots_[at].word >= 0) return code_of_word(slots_[at].word);
  check_new_word(id);
  if (joins_accents_ && !text::is_ascii(id)) {
    for (const text::Form form : {text::Form::kComposed, text::Form::kDecomposed}) {
      const std::string other = text::normalized(id, form);
      const int32_t known = other == id ? -1 : slots_[find_slot(other, hash_of_id(other))].word;
      if (known >= 0) return code_of_word(known);
    }
  }
  if (words() == kMostWords) throw InputError("there are over {} ids", kMostWords);
  const auto index = static_cast<int32_t>(words());
  slots_[at] = {hash, index};
  if (blocks_.empty() || blocks_.back().size() + id.size() > kBlockBytes) {
    require_room(kBlockBytes);
    blocks_.emplace_back().reserve(kBlockBytes);
  }
  places_.push_back({static_cast<uint32_t>(blocks_.size() - 1),
                     static_cast<uint16_t>(blocks_.back().size()),
                     static_cast<uint16_t>(id.size())});
  blocks_.back() += id;
  bytes_ += std::ssize(id);
  if (2 * words() > std::ssize(slots_)) grow();
  return code_of_word(index);
}

void IdDictionary::require_room(int64_t bytes) const {
  // A budget too small for this little is left to the planner, which can tell what would do.
  constexpr int64_t kSlack = 4 * kMiB;
  if (memory_ && bytes_ + bytes >= kSlack && resident_bytes() + bytes + kSlack > *memory_)
    throw IdsOutgrowMemory();
}

void IdDictionary::grow() {
  // The places grow at about the same time.
  require_room(20 * std::ssize(slots_));
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  const size_t mask = slots_.size() - 1;
  for (const Slot slot : old) {
    if (slot.word < 0) continue;
    size_t at = slot.hash & mask;
    while (slots_[at].word >= 0) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

void IdSet::insert(const IdSet& other) {
  bits_.resize(std::max(blocks(), other.blocks()));
  for (size_t at = 0; at < other.blocks(); ++at) bits_[at] |= other.bits_[at];
}

int64_t IdSet::size() const {
  int64_t count = 0;
  for (const uint64_t bits : bits_) count += std::popcount(bits);
  return count;
}

IdSet IdSet::without(const IdSet& other) const {
  IdSet rest;
  // From the end, so that it takes no more room than its highest code needs.
  for (size_t at = blocks(); at-- > 0;) {
    const uint64_t kept = bits_[at] & ~other.block(at);
    if (kept != 0 && rest.bits_.empty()) rest.bits_.resize(at + 1);
    if (kept != 0) rest.bits_[at] = kept;
  }
  return rest;
}

IdCode IdSet::first() const {
  const auto bits = std::ranges::find_if(bits_, [](uint64_t some) { return some != 0; });
  if (bits == bits_.end()) return 0;
  return static_cast<IdCode>((64 * (bits - bits_.begin())) + std::countr_zero(*bits));
}

}  // namespace hindsight::table
