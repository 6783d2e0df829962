#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/reporter.h>
#include <hindsight/io/dataset.h>
#include <hindsight/io/source/data_rules.h>

namespace hindsight::table {

inline constexpr int64_t kLongestId = 4096;

/// Stands for an id until all are known and can be numbered. A small natural number n is 2n, which
/// needs no look-up, and the dictionary's word i is 2i + 1.
using IdCode = int32_t;

inline constexpr int64_t kSmallIds = int64_t{1} << 27;

constexpr IdCode code_of_small(int64_t number) { return static_cast<IdCode>(2 * number); }
constexpr IdCode code_of_word(int32_t index) { return (2 * index) + 1; }
constexpr bool is_small(IdCode code) { return code % 2 == 0; }

inline uint32_t hash_of_id(std::string_view id) {
  return static_cast<uint32_t>(std::hash<std::string_view>()(id));
}

/// The digits of a natural number that was saved as a float, such as `7.0` or `1e+05`. Throws
/// InputError, which names no place, if it may have lost some.
std::optional<std::string> integer_saved_as_float(std::string_view id);

/// It is no InputError, since only the reader of the whole graph can tell what would do.
struct IdsOutgrowMemory : std::exception {};

/// The ids, or the class names, that have been met. Whole numbers that were saved as floats, such
/// as `7.0`, count as the integer, and a name keeps the form of accents that it first came in.
class IdDictionary {
 public:
  /// With `exact`, `7.0` is an id of its own.
  explicit IdDictionary(const LoadOptions& options = {}, bool exact = false)
      : memory_(options.memory),
        exact_(exact),
        joins_accents_(DataRules(options).joins_accents && !options.tables.exact_ids) {}

  /// Throws InputError, which names no place, if `id` cannot be one.
  IdCode add(std::string_view id);
  std::string text(IdCode code) const;

  /// Such as "'7.0' is read as '7'", for the first id that was; otherwise empty.
  const std::string& respelling() const { return respelling_; }

  int64_t words() const { return std::ssize(places_); }
  std::string_view word(int64_t index) const {
    const Place place = places_[index];
    return std::string_view(blocks_[place.block]).substr(place.start, place.length);
  }
  auto all_words() const {
    return std::views::iota(int64_t{0}, words()) |
           std::views::transform([this](int64_t index) { return word(index); });
  }
  int64_t bytes() const { return bytes_; }  ///< Of all words.

  /// Throws IdsOutgrowMemory if `bytes` more would take the process beyond its bound.
  void require_room(int64_t bytes) const;

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t word = -1;
  };

  struct Place {
    uint32_t block = 0;
    uint16_t start = 0;
    uint16_t length = 0;
  };

  size_t find_slot(std::string_view id, uint32_t hash) const;
  IdCode add_word(std::string_view id);
  void grow();

  std::optional<int64_t> memory_;
  bool exact_;
  bool joins_accents_;
  std::string respelling_;
  std::vector<std::string> blocks_;  ///< One text would take three times its room while it grows.
  std::vector<Place> places_;
  int64_t bytes_ = 0;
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
  int64_t size() const;
  IdSet without(const IdSet& other) const;
  /// Calls `visit` with each code, as they rise.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (size_t at = 0; at < blocks(); ++at) {
      for (uint64_t left = bits_[at]; left != 0; left &= left - 1)
        visit(static_cast<IdCode>((64 * at) + std::countr_zero(left)));
    }
  }
  /// The lowest code, or 0 if there is none.
  IdCode first() const;

  /// Block `at` holds the codes from 64 times `at`, from its lowest bit.
  uint64_t block(size_t at) const { return at < bits_.size() ? bits_[at] : 0; }
  size_t blocks() const { return bits_.size(); }
  static uint64_t bit_of(IdCode code) { return uint64_t{1} << (static_cast<unsigned>(code) % 64); }

 private:
  std::vector<uint64_t> bits_;
};

/// Numbers ids from 0 in the order of NodeNames.
class Numbering {
 public:
  /// `used` holds every word of `dictionary`.
  Numbering(const IdDictionary& dictionary, IdSet used, const Reporter& reporter);

  NodeId size() const { return size_; }
  NodeId operator()(IdCode code) const {
    if (!is_small(code)) return word_numbers_[code / 2];
    if (gapless_) return code / 2;
    const uint64_t earlier = used_.block(code / 64) & kSmallBits & (IdSet::bit_of(code) - 1);
    return small_before_[code / 64] + std::popcount(earlier);
  }

  /// Null if the ids are the numbers themselves.
  const std::shared_ptr<const NodeNames>& names() const { return names_; }
  /// Apart from the names.
  int64_t held_bytes() const;

 private:
  static constexpr uint64_t kSmallBits = 0x5555555555555555;

  IdSet used_;
  std::vector<NodeId> small_before_;  ///< For each block of `used_`.
  std::vector<NodeId> word_numbers_;
  bool gapless_ = false;  ///< Whether the small ids are 0, 1, 2 and so on.
  NodeId size_ = 0;
  std::shared_ptr<const NodeNames> names_;
};

}  // namespace hindsight::table
