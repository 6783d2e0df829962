#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <hindsight/kernels/rows.h>

namespace hindsight {

class FeatureSums;
class SharedProducts;

/// A layer's input: the rows of a batch's own nodes and of its halo. They stay apart, so that no
/// layer pays for joining them, or for gradients of pulled rows that would be thrown away.
class Embeddings {
 public:
  /// Rows with no halo.
  explicit Embeddings(const Rows& own);
  Embeddings(Rows own, Rows halo);

  const at::Tensor& own() const { return own_.tensor(); }
  const at::Tensor& halo() const { return halo_.tensor(); }
  /// One tensor, own rows first, as Subgraph::sources() numbers them.
  at::Tensor joined() const;

  /// The same rows as they are stored. Kernels take these, and often avoid a copy.
  const Rows& own_rows() const { return own_; }
  const Rows& halo_rows() const { return halo_; }
  int64_t width() const { return own_.width(); }

  /// Applies a row-wise function, of a tensor or of Rows, to both parts. Its parameters get
  /// gradient through both.
  template <typename Function>
  Embeddings map(const Function& function) const {
    const auto apply = [&](const Rows& rows) -> Rows {
      if constexpr (std::is_invocable_v<Function, const Rows&>) {
        return function(rows);
      } else {
        return function(rows.tensor());
      }
    };
    const Rows own = apply(own_);
    return halo_.size() == 0 ? Embeddings(own) : Embeddings(own, apply(halo_));
  }

  /// Layer-wise inference gives all batches of a layer the same `products`, through which
  /// map_linear maps each stored row only once. Otherwise there are none.
  void share_products(std::shared_ptr<SharedProducts> products) { products_ = std::move(products); }
  SharedProducts* shared_products() const { return products_.get(); }

  /// A loader that keeps the aggregate of its features says so here, and `aggregate` then reads it.
  void keep_sums(std::shared_ptr<const FeatureSums> sums) { sums_ = std::move(sums); }
  const FeatureSums* feature_sums() const { return sums_.get(); }

 private:
  Rows own_;
  Rows halo_;
  std::shared_ptr<SharedProducts> products_;
  std::shared_ptr<const FeatureSums> sums_;
};

}  // namespace hindsight
