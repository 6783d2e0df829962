#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/engine/graph/layer_state.h>

namespace hindsight {

std::vector<int64_t> rows_among(const std::vector<NodeId>& nodes,
                                const std::vector<NodeRange>& batch) {
  std::vector<int64_t> rows;
  int64_t first_row = 0;
  auto node = nodes.begin();
  for (const NodeRange& range : batch) {
    node = std::lower_bound(node, nodes.end(), range.begin);
    for (; node != nodes.end() && *node < range.end; ++node) {
      rows.push_back(first_row + (*node - range.begin));
    }
    first_row += range.size();
  }
  return rows;
}

void LayerState::add_loss(const at::Tensor& term) {
  if (!term.defined() || term.numel() != 1) {
    throw InputError("layer {} added {} to the loss; expected a scalar", layer_, describe(term));
  }
  added_loss_ = with_added_losses(term.reshape({}));
}

at::Tensor LayerState::with_added_losses(const at::Tensor& loss) const {
  return added_loss_.defined() ? loss + added_loss_ : loss;
}

void LayerState::carry(const std::string& name, const at::Tensor& rows) {
  carried_.insert_or_assign(name, Carried{rows, true});
}

const at::Tensor& LayerState::carried(const std::string& name) const {
  const auto found = carried_.find(name);
  if (found == carried_.end()) {
    throw InputError("layer {} asked for '{}', which no layer before it has carried", layer_, name);
  }
  return found->second.rows.tensor();
}

void LayerState::begin_layer(int layer) {
  layer_ = layer;
  calls_ = 0;
  if (layer == 0) {  // A second pass over a batch starts afresh.
    added_loss_.reset();
    carried_.clear();
  }
  for (auto& [name, carried] : carried_) carried.is_new = false;
}

void LayerState::keep_first_rows(int64_t rows) {
  for (auto& [name, carried] : carried_) carried.rows = carried.rows.tensor().narrow(0, 0, rows);
}

}  // namespace hindsight
