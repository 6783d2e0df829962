#include <ATen/core/grad_mode.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/embeddings/learned_vectors.h>

namespace hindsight {
namespace {

EmbeddingHome home_without_budget(int64_t rows, TrainOptions options) {
  if (options.embedding.place == Place::kDisk) {
    return {options, std::make_shared<Disk>(options.storage.disk, options.reporter), 0};
  }
  Workload work{.embedding = {.rows = rows, .dim = options.embedding.dim}};
  if (options.accelerator) work.free_device_bytes = options.accelerator->free_bytes();
  options.embedding.place = embedding_place_in_memory(work, options);
  return {options, nullptr, 0};
}

}  // namespace

EmbeddingTable::EmbeddingTable(const Dataset& data, const TrainOptions& options) {
  validate(options);
  validate(data);
  if (data.num_nodes() == 0) throw InputError("{} has no nodes", data.name);
  Vocabulary vocabulary(NodeIds(data), options.reporter);
  const auto ids = vocabulary.size();
  state_ =
      std::make_shared<LearnedVectors>(std::move(vocabulary), std::make_shared<const Shard>(ids),
                                       options.embedding.dim, home_without_budget(ids, options));
  state_->initialize(options.seed, options.reporter);
}

at::Tensor EmbeddingTable::vectors(const Dataset& data) const {
  validate(data);
  const at::NoGradGuard no_gradients;
  LearnedRows learned = lookup_of(state_->vocabulary().rows_of(NodeIds(data), {}));
  return state_->look_up(learned).cpu();
}

TableOptimizer::TableOptimizer(const std::shared_ptr<EmbeddingTable>& embedding,
                               const TrainOptions& options) {
  if (!embedding) throw InputError("TableOptimizer: the EmbeddingTable is null");
  validate(options);
  state_ = std::make_shared<VectorOptimizer>(embedding->state(), options);
}

void TableOptimizer::step(Batch& batch) { state_->step(batch); }
void TableOptimizer::set_lr(double lr) { state_->set_lr(lr); }

}  // namespace hindsight
