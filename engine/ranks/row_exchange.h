#pragma once

#include <functional>
#include <memory>

#include <hindsight/engine/ranks/shard.h>
#include <hindsight/io/storage.h>
#include <hindsight/kernels/cpu/matrix.h>
#include <hindsight/kernels/rows.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

class PulledGradient;

/// The rows of a route, on their way from their owners.
class SharedPull {
 public:
  /// `read` gives the rows of `route->held`. They travel as `type`, which must not round them.
  SharedPull(std::shared_ptr<const Route> route, RowType type, std::function<Rows()> read)
      : route_(std::move(route)), type_(type), read_(std::move(read)) {}

  const std::shared_ptr<const Route>& route() const { return route_; }

  /// Reads the rows and starts the exchange, unless that is done. Every rank calls it together.
  void send();
  /// Sends, and waits. The rows are on the device that `read` gave them on. On the CPU, this rank's
  /// own stay where they were read, and the others where they arrived.
  Rows get();
  /// After `send` on the CPU: room for the rows that the route was told are known, in their order.
  cpu::Matrix known_rows() const;

 private:
  void locate_rows(const NodeId* held_rows);

  std::shared_ptr<const Route> route_;
  RowType type_;
  std::function<Rows()> read_;
  at::Tensor held_;
  at::Tensor others_;   // On the CPU: those that arrive, and then the known ones.
  at::Tensor encoded_;  // As they arrive, unless they are float32.
  Rows::Ids ids_;       // As for rows_of_two.
  std::unique_ptr<InFlight> exchange_;
};

/// The rows of the rising `ids`, from whichever ranks hold them. `read` gives this rank's rows at
/// some places. Every rank calls it together.
at::Tensor pull_rows(const Shard& shard, std::span<const NodeId> ids,
                     const std::function<at::Tensor(std::span<const NodeId> places)>& read);

/// The way back: a row for each that a route asked for, to be added up by its owner.
class SharedSum {
 public:
  /// Starts the exchange. Every rank constructs it together.
  SharedSum(std::shared_ptr<const Route> route, const at::Tensor& rows);
  /// The same for a gradient on the CPU, whose rows are made right where they are needed. Those for
  /// this rank go at once to their places in `own_sums`, and `add_to` adds only the others.
  SharedSum(std::shared_ptr<const Route> route, const PulledGradient& gradient,
            const at::Tensor& own_sums);

  const Route& route() const { return *route_; }

  /// Waits, and adds all that is meant for `route.held[i]` to the row `targets[i]` of `sums`, or
  /// without `targets` to row `i`. The order of each sum is fixed.
  void add_to(cpu::Matrix sums, std::span<const NodeId> targets = {});

 private:
  std::shared_ptr<const Route> route_;
  at::Tensor rows_;  // Undefined if the own ones are added already.
  at::Tensor received_;
  std::unique_ptr<InFlight> exchange_;
};

}  // namespace hindsight
