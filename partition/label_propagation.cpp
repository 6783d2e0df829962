#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include <hindsight/partition/label_propagation.h>

namespace hindsight {

LabelPropagation::LabelPropagation(std::vector<int32_t> labels, int32_t count,
                                   std::span<const int32_t> node_weights, RandomKey key)
    : labels_(std::move(labels)), tallies_(count), random_(key) {
  for (size_t node = 0; node < labels_.size(); ++node) {
    tallies_[labels_[node]].size += node_weights.empty() ? 1 : node_weights[node];
  }
}

// Returns the sum of the ties. No branch depends on a label, so that the cache misses overlap.
int64_t LabelPropagation::tally_ties(const WeightedRow& row) {
  nearby_.resize(row.neighbors.size());
  for (size_t i = 0; i < nearby_.size(); ++i) nearby_[i] = labels_[row.neighbors[i]];
  size_t distinct = 0;
  int64_t total = 0;
  for (size_t i = 0; i < nearby_.size(); ++i) {
    const int32_t label = nearby_[i];
    const int32_t weight = row.edge_weights.empty() ? 1 : row.edge_weights[i];
    nearby_[distinct] = label;
    distinct += static_cast<size_t>(tallies_[label].ties == 0);
    tallies_[label].ties += weight;
    total += weight;
  }
  nearby_.resize(distinct);
  return total;
}

// Finds the node's best move, and makes it if it pays.
LabelPropagation::Move LabelPropagation::visit(const WeightedRow& row, SizeLimits limits,
                                               Outcome& outcome) {
  const int64_t all_ties = tally_ties(row);
  const int32_t own = labels_[row.node];
  const int32_t own_ties = tallies_[own].ties;

  // Equal ties are decided by lot, which lets a border drift until it finds a better place.
  const uint64_t lot = random_.bits();
  const auto score = [&](int32_t label, int32_t ties) {
    return (static_cast<uint64_t>(ties) << 32U) | (scramble(lot + label) >> 32U);
  };
  uint64_t best_score = 0;
  int32_t best = own;
  for (const int32_t label : nearby_) {
    Tally& tally = tallies_[label];
    const uint64_t offer = score(label, std::exchange(tally.ties, 0));
    if (offer > best_score && label != own && tally.size <= limits.most - row.weight) {
      best_score = offer;
      best = label;
    }
  }

  const Move move{own_ties - static_cast<int32_t>(best_score >> 32U), row.node, best};
  outcome.cut += (all_ties - own_ties + (row.node % 2)) / 2;
  if (best != own && best_score > score(own, own_ties) &&
      tallies_[own].size - row.weight >= limits.least) {
    relabel(row.node, row.weight, best);
    outcome.gain -= move.loss;
  }
  return move;
}

void LabelPropagation::relabel(NodeId node, int32_t weight, int32_t label) {
  tallies_[labels_[node]].size -= weight;
  tallies_[label].size += weight;
  labels_[node] = label;
}

LabelPropagation::Outcome LabelPropagation::sweep(const RowPass& pass, SizeLimits limits) {
  Outcome outcome;
  pass([&](const WeightedRow& row) { visit(row, limits, outcome); });
  return outcome;
}

LabelPropagation::Outcome LabelPropagation::sweep_and_balance(const RowPass& pass,
                                                              SizeLimits limits) {
  Outcome outcome;
  const auto excess = [&](int32_t label) { return tallies_[label].size - limits.most; };
  std::map<int32_t, std::priority_queue<Move>> cheapest;
  pass([&](const WeightedRow& row) {
    const Move move = visit(row, limits, outcome);
    const int32_t label = labels_[row.node];
    if (excess(label) <= 0) return;
    std::priority_queue<Move>& moves = cheapest[label];
    moves.push(move);
    if (std::ssize(moves) > excess(label)) moves.pop();
  });

  int32_t roomy = 0;
  for (auto& [label, moves] : cheapest) {
    for (; excess(label) > 0; moves.pop()) {
      if (std::ssize(moves) > excess(label)) continue;
      while (excess(roomy) >= 0) ++roomy;
      const Move& move = moves.top();
      relabel(move.node, 1, excess(move.label) < 0 ? move.label : roomy);
      ++outcome.forced;
    }
  }
  return outcome;
}

LabelPropagation::Outcome LabelPropagation::sweep_and_shed(const RowPass& pass, SizeLimits limits) {
  Outcome outcome;
  const auto excess = [&](int32_t label) { return tallies_[label].size - limits.most; };
  std::vector<std::pair<Move, int32_t>> offers;  // With the node's weight.
  pass([&](const WeightedRow& row) {
    const Move move = visit(row, limits, outcome);
    if (excess(labels_[row.node]) > 0) offers.emplace_back(move, row.weight);
  });
  std::ranges::stable_sort(offers, {}, [](const std::pair<Move, int32_t>& offer) {
    return static_cast<double>(offer.first.loss) / offer.second;
  });

  std::priority_queue<std::pair<int32_t, int32_t>> by_room;
  for (int32_t label = 0; label < std::ssize(tallies_); ++label) {
    by_room.emplace(-excess(label), label);
  }
  const auto roomiest = [&] {
    while (by_room.top().first != -excess(by_room.top().second)) {
      const int32_t changed = by_room.top().second;
      by_room.pop();
      by_room.emplace(-excess(changed), changed);
    }
    return by_room.top().second;
  };
  for (const auto& [move, weight] : offers) {
    const int32_t relief = std::min(weight, excess(labels_[move.node]));
    if (relief <= 0 || move.loss > relief) continue;
    const int32_t label = excess(move.label) + weight <= 0 ? move.label : roomiest();
    if (excess(label) + weight > 0) continue;
    relabel(move.node, weight, label);
    ++outcome.forced;
  }
  return outcome;
}

}  // namespace hindsight
