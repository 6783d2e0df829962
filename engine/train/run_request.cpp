#include <utility>

#include <hindsight/engine/learn/optimizer.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/engine/probes/absent_weights.h>
#include <hindsight/engine/probes/step_probe.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/engine/ranks/replicas.h>
#include <hindsight/engine/ranks/threads.h>
#include <hindsight/engine/train/run_request.h>
#include <hindsight/kernels/precision_scope.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

namespace {

void notice_options_without_effect(const GraphSource& source, const TrainOptions& options) {
  const Reporter& reporter = options.reporter;
  const EmbeddingOptions& embedding = options.embedding;
  if ((embedding.lr || embedding.dim != EmbeddingOptions().dim) &&
      ids_per_node(source.feature_width, source.id_features.width) == 0) {
    reporter.notice(
        "embedding-dim and embedding-lr have no effect: a graph with features learns vectors only "
        "for id-features");
  }
  const bool validates = options.eval_every > 0 && (source.val_data || !source.splits.val.empty());
  if (!validates && (options.lr_patience != 0 || options.early_stop != 0))
    reporter.notice("nothing is validated, so lr-patience and early-stop have no effect");
  if (options.precision == Precision::kBf16 && !options.accelerator &&
      !takes_effect(options.precision, at::kCPU)) {
    reporter.notice(
        "precision bf16 gains nothing here, so products stay fp32; it needs AVX-512 BF16 or AMX, "
        "and a LibTorch with oneDNN");
  }
  const HistoryOptions& history = options.history;
  if (history.place == Place::kDevice && (history.pool_size != 0 || history.buffer_size != 0))
    reporter.notice("histories on the device use no pool; set history to ram to have one");
}

}  // namespace

RunRequest checked_request(ScalableGNN* model, const GraphSource& source, TrainOptions options) {
  if (model == nullptr) throw InputError("Trainer: the model is null");
  validate(options);
  const std::shared_ptr<const Task> task = make_task(source.labels);
  task->require_trainable(source);
  if (options.precision == Precision::kTf32 && !options.accelerator)
    throw InputError("precision must be fp32 or bf16 on the CPU; tf32 is for a GPU");
  notice_options_without_effect(source, options);
  require_attributes(source.name, source.attribute_width, model->edge_rules());
  for (const GraphSource* other : separate_graphs(source))
    require_same_inputs(*model, other->name, schema_of(*other, options),
                        schema_of(source, options));
  make_optimizer(*model, options);

  use_threads(options);
  if (!options.ranks.together().any(absent_bytes(*model) > 0))
    copy_from_first_rank(*model, options.ranks);
  require_same_work(options, source);
  if (options.threads == 0) options.threads = at::get_num_threads();
  options = with_method(task->with_defaults(std::move(options), source),
                        {source.num_nodes, std::ssize(source.splits.train), model->num_layers()});
  return {options, task, &method_named(options.method)};
}

}  // namespace hindsight
