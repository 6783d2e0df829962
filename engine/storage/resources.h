#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/runtime/ranks.h>

namespace hindsight {

/// Too little memory or disk. The message gives the least that would do.
class TooSmall : public InputError {
 public:
  using InputError::InputError;
};

/// What a command has to work with.
struct Resources {
  /// The process's own size differs a little from run to run. A choice leaves this much unused, so
  /// that a later run can repeat it.
  static constexpr int64_t kSlack = int64_t{8} << 20;

  /// `data_bytes` are resident now, but belong to the data and not to the program. The
  /// `absent` bytes of a model's weights should be, but were left out for lack of memory. Ranks
  /// construct it together, and all get the least memory of any.
  Resources(const StorageOptions& options, int64_t data_bytes, const Reporter& reporter,
            Ranks together = {}, int64_t absent = 0);

  bool fits(int64_t bytes) const { return bytes <= memory && absent_bytes == 0; }
  /// Throws TooSmall, with a budget that would do, unless `bytes` fit. If they are only an upper
  /// bound, the message has the `likely` ones too.
  void require_memory(int64_t bytes, int64_t likely = INT64_MAX) const;
  /// A model whose needs differ from batch to batch can outgrow its plan. Ranks call it together.
  void warn_if_exceeded(const Reporter& reporter) const;

  Ranks ranks;
  int64_t memory;
  bool memory_given;
  int64_t program_bytes;   ///< Code, libraries, stacks, and whatever else the process holds.
  int64_t held_bytes = 0;  ///< Those and the data's.
  int64_t absent_bytes;    ///< Counted in both.
  /// The most that the process may hold while it finds out what it needs. That is `memory`, unless
  /// the process was larger from the start, and can at least give an exact answer.
  int64_t allowance = 0;
  int64_t negligible_bytes = 0;  ///< A need this small is guessed at, since it can decide nothing.
  std::shared_ptr<Disk> disk;
};

struct DiskNeed {
  std::filesystem::path folder;
  int64_t bytes = 0;
};

/// Throws TooSmall unless each file system has room for all the needs that fall on it. Where
/// `needs` are only a lower bound, the message gives the `likely` ones.
void require_disk(const std::vector<DiskNeed>& needs, const std::vector<DiskNeed>& likely = {});

}  // namespace hindsight
