#include <hindsight/core/error.h>
#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/embeddings/embedding_state.h>
#include <hindsight/engine/ranks/saved_rows.h>

namespace hindsight {
namespace {

void copy_vectors(EmbeddingRows& from, EmbeddingRows& to, const Reporter& reporter) {
  for_each_row_range(from.size(), from.width(), "copying learned vectors", reporter,
                     [&](NodeRange range) { to.write(ids_in(range), from.pull(ids_in(range))); });
}

void save_vectors(const Shard& shard, EmbeddingRows& rows, const ByteSink& out,
                  const Reporter& reporter) {
  SavedRows{shard, rows.width(), reporter}.save(
      "saving learned vectors", [&](auto places) { return rows.pull(places).cpu(); }, out);
}

void load_vectors(const Shard& shard, EmbeddingRows& rows, const ByteSource& in,
                  const Reporter& reporter) {
  SavedRows{shard, rows.width(), reporter}.load(
      "loading learned vectors", in,
      [&](auto places, const at::Tensor& values) { rows.write(places, values); });
}

}  // namespace

EmbeddingState::EmbeddingState(const std::shared_ptr<LearnedVectors>& vectors,
                               const TrainOptions& options)
    : vectors_(vectors.get()), options_(&options), optimizer_(vectors, options) {}

void EmbeddingState::begin_epoch(double model_lr) {
  const double share = options_->rate() > 0 ? model_lr / options_->rate() : 1;
  optimizer_.set_lr(share * options_->embedding.lr.value_or(options_->rate()));
}

EmbeddingRows& EmbeddingState::best() {
  if (!best_)
    best_ = vectors_->home().make_spare(vectors_->shard().own_rows(), vectors_->shape().dim);
  return *best_;
}

void EmbeddingState::keep_as_best() { copy_vectors(vectors_->rows(), best(), options_->reporter); }

void EmbeddingState::finish() {
  if (best_) copy_vectors(*best_, vectors_->rows(), options_->reporter);
  vectors_->home().synchronize();
}

SavedEmbedding EmbeddingState::describe() {
  return {.name_bytes = vectors_->vocabulary().name_bytes(),
          .best = best_.has_value(),
          .moments = optimizer_moments(*options_),
          .steps = optimizer_.steps()};
}

void EmbeddingState::save(const ByteSink& out) {
  vectors_->vocabulary().save(out);
  if (best_) save_vectors(vectors_->shard(), *best_, out, options_->reporter);
  save_vectors(vectors_->shard(), vectors_->rows(), out, options_->reporter);
  if (optimizer_.moments() != nullptr)
    save_vectors(vectors_->shard(), *optimizer_.moments(), out, options_->reporter);
  vectors_->home().synchronize();  // A failed read must not be sealed in.
}

void EmbeddingState::restore(const OpenCheckpoint& found) {
  const SavedEmbedding& saved = found.contents.embedding;
  const EmbeddingShape& shape = found.contents.graph.embedding;
  if (shape.rows != vectors_->shape().rows || shape.dim != vectors_->shape().dim ||
      saved.moments != optimizer_moments(*options_)) {
    throw InputError("the checkpoint's learned vectors are of another embedding-dim or optimiser");
  }
  const ByteSource& in = found.embedding;
  if (saved.best) load_vectors(vectors_->shard(), best(), in, options_->reporter);
  load_vectors(vectors_->shard(), vectors_->rows(), in, options_->reporter);
  if (optimizer_.moments() != nullptr)
    load_vectors(vectors_->shard(), *optimizer_.moments(), in, options_->reporter);
  optimizer_.steps() = saved.steps;
}

std::shared_ptr<LearnedVectors> load_best_embedding(const OpenCheckpoint& found,
                                                    const TrainOptions& options,
                                                    std::shared_ptr<Disk> disk, int64_t cached_rows,
                                                    const NodeIds& ids, const Shard& nodes) {
  if (!found.embedding) return nullptr;
  const EmbeddingShape& shape = found.contents.graph.embedding;
  Vocabulary vocabulary(shape, found.contents.embedding.name_bytes, found.vocabulary);
  auto shard = embedding_shard(vocabulary, ids, nodes);
  auto vectors =
      std::make_shared<LearnedVectors>(std::move(vocabulary), std::move(shard), shape.dim,
                                       EmbeddingHome(options, std::move(disk), cached_rows));
  load_vectors(vectors->shard(), vectors->rows(), found.embedding, options.reporter);
  return vectors;
}

}  // namespace hindsight
