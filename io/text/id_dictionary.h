#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hindsight::text {

inline constexpr int64_t kLongestId = 4096;

/// Stands for an id until all are known and can be numbered. A small natural number n is 2n, which
/// needs no look-up, and the dictionary's word i is 2i + 1.
using IdCode = int32_t;

inline constexpr int64_t kSmallIds = int64_t{1} << 27;

constexpr IdCode code_of_small(int64_t number) { return static_cast<IdCode>(2 * number); }
constexpr bool is_small(IdCode code) { return code % 2 == 0; }

/// The digits of a natural number that was saved as a float, such as `7.0` or `1e+05`. Throws
/// InputError, which names no place, if it may have lost some.
std::optional<std::string> integer_saved_as_float(std::string_view id);

/// The ids, or the class names, that have been met. Whole numbers that were saved as floats, such
/// as `7.0`, count as the integer.
class IdDictionary {
 public:
  /// With `exact`, `7.0` is an id of its own.
  explicit IdDictionary(bool exact = false) : exact_(exact) {}

  /// Throws InputError, which names no place, if `id` cannot be one.
  IdCode add(std::string_view id);
  std::string text(IdCode code) const;

  /// Such as "'7.0' is read as '7'", for the first id that was; otherwise empty.
  const std::string& respelling() const { return respelling_; }
  /// The first word that `matches`.
  std::optional<std::string_view> find_word(bool (*matches)(std::string_view)) const;

  int64_t words() const { return std::ssize(starts_) - 1; }
  std::string_view word(int64_t index) const {
    return std::string_view(text_).substr(starts_[index], starts_[index + 1] - starts_[index]);
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t word = -1;
  };

  IdCode add_word(std::string_view id);
  void grow();

  bool exact_;
  std::string respelling_;
  std::string text_;
  std::vector<int64_t> starts_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(64);
};

/// A bit for each code.
class IdSet {
 public:
  /// Returns whether it is new.
  bool insert(IdCode code) {
    const size_t at = code / 64;
    if (at >= bits_.size()) bits_.resize(at + 1);
    const bool fresh = (bits_[at] & bit_of(code)) == 0;
    bits_[at] |= bit_of(code);
    return fresh;
  }
  void insert(const IdSet& other);

  bool contains(IdCode code) const { return (block(code / 64) & bit_of(code)) != 0; }
  int64_t size() const { return count_outside({}); }
  int64_t count_outside(const IdSet& other) const;
  std::optional<IdCode> first_outside(const IdSet& other) const;

  /// Block `at` holds the codes from 64 times `at`, from its lowest bit.
  uint64_t block(size_t at) const { return at < bits_.size() ? bits_[at] : 0; }
  size_t blocks() const { return bits_.size(); }
  static uint64_t bit_of(IdCode code) { return uint64_t{1} << (static_cast<unsigned>(code) % 64); }

 private:
  std::vector<uint64_t> bits_;
};

}  // namespace hindsight::text
