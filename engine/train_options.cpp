#include <algorithm>
#include <array>

#include <hindsight/core/error.h>
#include <hindsight/core/sampler.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {
namespace {

void require_count(std::string_view key, int64_t value, int64_t least = 0,
                   int64_t most = INT32_MAX) {
  require_range(key, value, least, most);
}

// The upper limit keeps it finite in float32.
void require_amount(std::string_view key, double value, double most = 1e30) {
  require_range(key, value, 0.0, most);
}

}  // namespace

std::string metric_name(Metric metric) {
  constexpr std::array kNames{"auto", "accuracy", "mean_recall", "micro_f1", "roc_auc"};
  return kNames.at(static_cast<size_t>(metric));
}

void validate(const TrainOptions& options) {
  require_count("parts", options.parts, 0, INT64_MAX);
  require_count("batch-size", options.batch_size, 0, INT64_MAX);
  require_count("seeds-per-batch", options.seeds_per_batch, 0, INT64_MAX);
  require_count("eval-clusters", options.eval_clusters, 0, INT64_MAX);
  validate(options.sampling);
  require_amount("refresh-error", options.refresh_error);
  require_amount("halo-rate", options.halo_rate, 1);
  require_count("epochs", options.epochs, 1);
  require_count("max-steps", options.max_steps);
  require_count("lr-patience", options.lr_patience);
  require_count("early-stop", options.early_stop);
  require_count("eval-every", options.eval_every);
  require_count("eval-graphs", options.eval_graphs, 1);
  require_count("checkpoint-every", options.checkpoint_every, 1);
  require_count("memory", options.storage.memory.value_or(0), 0, INT64_MAX);
  require_count("cache-size", options.storage.cache_size.value_or(0), 0, INT64_MAX);
  require_count("remote-cache-size", options.storage.remote_cache_size.value_or(0), 0, INT64_MAX);
  require_count("pool-size", options.history.pool_size, 0, 1024);
  require_count("buffer-size", options.history.buffer_size, 0, INT64_MAX);
  require_count("prefetch", options.prefetch.value_or(0), 0, 1024);
  require_count("threads", options.threads, 0, 1024);
  require_count("embedding-dim", options.embedding.dim, 1, 1 << 16);
  require_amount("embedding-lr", options.embedding.lr.value_or(0));
  require_amount("lr", options.rate());
  require_amount("min-lr", options.min_lr);
  require_amount("lr-factor", options.lr_factor, 1);
  require_amount("momentum", options.momentum, 1);
  require_amount("weight-decay", options.weight_decay);
  require_amount("clip", options.clip);
  for (const auto& [name, decay] : options.group_decay) require_amount("group-decay", decay);
  for (const double weight : options.class_weights) require_amount("class-weights", weight);

  if (options.storage.feature_type == RowType::kInt8) {
    throw InputError("feature-dtype must be fp32, bf16 or fp16");
  }
  if (options.resume && options.checkpoint.empty()) {
    throw InputError("resume needs a run to resume; name it with --out");
  }
  if (options.history.gradients == true && options.halo_rate < 1) {
    throw InputError("gradient-histories need the whole halo; leave halo-rate out");
  }
  if (options.history.gradients == true && options.unlabeled == Unlabeled::kSkip) {
    throw InputError(
        "gradient-histories need every cluster to pass its gradients on; set unlabeled to keep or "
        "refresh");
  }
  if (options.momentum > 0 && options.optimizer != Optimizer::kSgd) {
    throw InputError("momentum is for SGD; set optimizer to sgd, or leave momentum out");
  }
  const bool weighted = !options.class_weights.empty();
  if (weighted && std::ranges::max(options.class_weights) == 0) {
    throw InputError("class-weights are all 0, so nothing would be learnt");
  }
  if ((weighted && options.balance_classes) ||
      (options.loss && (weighted || options.balance_classes))) {
    throw InputError("give only one of balance-classes, class-weights and a loss of your own");
  }
}

}  // namespace hindsight
