#include <algorithm>

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <hindsight/core/csr.h>
#include <hindsight/engine/graph/feature_source.h>
#include <hindsight/engine/graph/feature_stores.h>
#include <hindsight/io/rows/read_schedule.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/runtime/arena.h>

namespace hindsight {
namespace {

class NoFeatures final : public FeatureSource {
 public:
  int64_t width() const override { return 0; }
  std::function<Rows()> fetch(Rows::Ids ids) const override {
    return [rows = std::ssize(*ids)] { return at::empty({rows, 0}, at::kFloat); };
  }
};

class FeaturesInPlace final : public FeatureSource {
 public:
  explicit FeaturesInPlace(const std::shared_ptr<RowStore>& store)
      // NOLINTNEXTLINE(*-const-cast): LibTorch has no read-only tensors; this one is never written
      : rows_(at::from_blob(
            const_cast<float*>(store->data()), {store->rows(), store->width()}, [store](void*) {},
            at::kFloat)) {}

  int64_t width() const override { return rows_.size(1); }
  bool in_memory() const override { return true; }
  std::function<Rows()> fetch(Rows::Ids ids) const override {
    return [this, ids = std::move(ids)] { return Rows::in_place(rows_, ids); };
  }

 private:
  at::Tensor rows_;
};

class GatheredFeatures final : public FeatureSource {
 public:
  GatheredFeatures(std::shared_ptr<RowStore> runs, std::shared_ptr<RowStore> scattered)
      : runs_(std::move(runs)), scattered_(std::move(scattered)) {}

  int64_t width() const override { return runs_->width(); }
  void expect(const std::shared_ptr<const ReadSchedule>& halos) const override {
    scattered_->expect(halos);
  }
  CacheCounts cache_counts() const override { return scattered_->cache_counts(); }

  std::function<Rows()> fetch(Rows::Ids ids) const override {
    const std::array shape{std::ssize(*ids), width()};
    const std::shared_ptr<std::byte> memory(
        arena_->allocate(checked_store_bytes(shape[0], shape[1])),
        [arena = arena_](std::byte* block) { arena->release(block); });
    if (!ids->empty()) {
      const bool one_run = ids->back() - ids->front() + 1 == shape[0];
      (one_run ? runs_ : scattered_)->gather(*ids, reinterpret_cast<float*>(memory.get()));
    }
    return [memory, shape] {
      return at::from_blob(memory.get(), shape, [memory](void*) {}, at::kFloat);
    };
  }

 private:
  std::shared_ptr<RowStore> runs_;
  std::shared_ptr<RowStore> scattered_;
  // A worker may not ask LibTorch for memory, and fresh pages for each batch are slow.
  std::shared_ptr<Arena> arena_ = std::make_shared<Arena>();
};

class SparseFeatures final : public FeatureSource {
 public:
  SparseFeatures(int64_t width, FeatureLookup read) : width_(width), read_(std::move(read)) {}

  int64_t width() const override { return width_; }
  std::function<Rows()> fetch(Rows::Ids ids) const override {
    Features found = read_(*ids);
    Csr rows{width_, std::move(found.offsets), std::move(found.columns), std::move(found.values)};
    return [rows = std::move(rows)]() mutable { return sparse_rows(std::move(rows)); };
  }

 private:
  int64_t width_;
  FeatureLookup read_;
};

}  // namespace

std::shared_ptr<const FeatureSource> ram_features(Features features, NodeId num_nodes) {
  const int64_t width = features.width;
  if (width == 0) return std::make_shared<NoFeatures>();
  if (features.sparse()) {
    return sparse_features(width, [all = std::move(features)](std::span<const NodeId> nodes) {
      return sparse_rows_of(all, nodes);
    });
  }
  // The copy puts the rows on aligned, huge pages, which scattered reads gain most from.
  const auto store = ram_store(num_nodes, width);
  const RowBlock all{.count = num_nodes};
  store->write({&all, 1}, features.values.data());
  return store_features(store);
}

std::shared_ptr<const FeatureSource> store_features(const std::shared_ptr<RowStore>& rows,
                                                    const std::shared_ptr<RowStore>& scattered) {
  if (rows->data() != nullptr) return std::make_shared<FeaturesInPlace>(rows);
  return std::make_shared<GatheredFeatures>(rows, scattered ? scattered : rows);
}

std::shared_ptr<const FeatureSource> sparse_features(int64_t width, FeatureLookup read) {
  return std::make_shared<SparseFeatures>(width, std::move(read));
}

}  // namespace hindsight
