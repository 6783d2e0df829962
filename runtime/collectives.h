#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace hindsight {

/// All that Hindsight asks of a transport between processes, or ranks. MPI is one; see join_ranks.
///
/// Every rank starts the same operations in the same order, never two at once, and may leave
/// several under way. Buffers are in host memory, and are left alone until the operation is over.
/// Failures are thrown.
class Collectives {
 public:
  /// Blocks until its operation is over. It is called at most once.
  using Wait = std::function<void()>;

  enum class Number : uint8_t { kFloat32, kFloat64, kInt32, kInt64 };
  enum class Reduction : uint8_t { kSum, kMax };

  virtual ~Collectives() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Reduces `values` in place. Every rank must get the same bits.
  virtual Wait all_reduce(std::span<std::byte> values, Number type, Reduction reduction) = 0;
  /// Each buffer has a part for each rank in turn, this one included, of the sizes given.
  virtual Wait all_to_all(std::span<const std::byte> sent, std::span<const int64_t> sent_bytes,
                          std::span<std::byte> received,
                          std::span<const int64_t> received_bytes) = 0;
  virtual Wait broadcast(std::span<std::byte> bytes, int root) = 0;
  virtual Wait barrier() = 0;
};

}  // namespace hindsight
