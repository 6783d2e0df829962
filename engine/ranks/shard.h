#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <hindsight/core/ids.h>
#include <hindsight/core/sampler.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

/// How the rows that each rank has asked for travel, as one of them sees it.
struct Route {
  Ranks ranks;
  int64_t size = 0;  ///< Of this rank's request.

  /// The ids held here that any rank wants, this one included, and their places here. Both rise.
  std::vector<NodeId> held;
  std::vector<NodeId> places;

  // Row `own_rows[i]` of the request is `held[own_held[i]]`.
  std::vector<NodeId> own_rows;
  std::vector<NodeId> own_held;
  Parcels<NodeId> asked;   ///< The rows of the request that each other rank holds.
  Parcels<NodeId> served;  ///< What each other rank wants, as indices into `held`.
};

/// Which rank holds each of some rows. A rank keeps its own in order, without gaps.
class Shard {
 public:
  /// For one process, which holds them all.
  explicit Shard(NodeId rows) : rows_(rows), own_rows_(rows) {}
  /// With the same `owners` on every rank.
  Shard(Ranks ranks, std::vector<int32_t> owners);

  const Ranks& ranks() const { return ranks_; }
  /// Whether other ranks hold some of the rows.
  bool divided() const { return ranks_.several(); }
  NodeId rows() const { return rows_; }
  NodeId own_rows() const { return own_rows_; }

  bool owns(NodeId id) const { return whereabouts_.empty() || whereabouts_[id] >= 0; }
  int owner_of(NodeId id) const { return owns(id) ? ranks_.rank() : ~whereabouts_[id]; }
  /// Of an own row.
  NodeId place_of(NodeId id) const { return whereabouts_.empty() ? id : whereabouts_[id]; }
  std::vector<NodeId> places_of(std::span<const NodeId> ids) const;
  std::vector<NodeId> own_within(NodeRange ids) const;

  /// Tells the owners which of the rising `ids` this rank wants: all but those marked as `known`.
  /// Every rank calls it together.
  std::shared_ptr<const Route> route(std::span<const NodeId> ids,
                                     const std::vector<bool>& known = {}) const;

 private:
  Ranks ranks_;
  NodeId rows_;
  NodeId own_rows_ = 0;
  std::vector<int32_t> whereabouts_;  // An own row's place, or the complement of its owner.
};

/// Appends to `lists` one for each row that this rank asked for, given one for each of
/// `route.held`. Those of all ranks have values or none, and equally wide attributes.
void fetch_lists(const Route& route, const EdgeLists& held, bool with_values, EdgeLists& lists);

}  // namespace hindsight
