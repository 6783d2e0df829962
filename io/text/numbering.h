#pragma once

#include <bit>
#include <memory>
#include <string_view>
#include <vector>

#include <hindsight/core/reporter.h>
#include <hindsight/io/text/id_dictionary.h>
#include <hindsight/io/text/node_names.h>

namespace hindsight::text {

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

/// Warns of names that were probably meant to be one, and of a few words among many numbers.
/// `what` is their plural.
void warn_of_odd_names(const NodeNames& names, std::string_view source, std::string_view what,
                       const Reporter& reporter);

}  // namespace hindsight::text
