#pragma once

#include <map>
#include <string>

#include <hindsight/core/random.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

/// What travels with a batch from layer to layer, beside the embeddings.
class LayerState {
 public:
  LayerState() = default;
  explicit LayerState(RandomKey step) : step_(step) {}

  /// A key for one random operation. It depends on the seed, the step, the layer and the number of
  /// earlier calls in this layer.
  RandomKey next_key() { return step_.with(layer_).with(calls_++); }

  /// Adds a scalar term to the training loss.
  void add_loss(const at::Tensor& term);
  /// `loss` plus the added terms.
  at::Tensor with_added_losses(const at::Tensor& loss) const;

  /// Hands a row per own node to later layers. The model declares `name` and its width, because
  /// layer-wise inference must store these rows as it does histories.
  void carry(const std::string& name, const at::Tensor& rows);
  const at::Tensor& carried(const std::string& name) const;

 private:
  friend class LayerRunner;

  struct Carried {
    Rows rows;
    bool is_new;  // Set by the current layer.
  };

  void begin_layer(int layer);
  void keep_first_rows(int64_t rows);

  RandomKey step_;
  int layer_ = 0;
  uint64_t calls_ = 0;
  at::Tensor added_loss_;
  std::map<std::string, Carried> carried_;
};

}  // namespace hindsight
