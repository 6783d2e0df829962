#include <set>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/recipe/value_syntax.h>

namespace hindsight {
namespace {

// The member that a chain of member pointers leads to.
template <typename Whole, typename... Members>
auto& follow(Whole& whole, Members... path) {
  return (whole.*....*path);
}

template <typename Written, typename... Members>
RecipeKey written_key(const std::string& name, const std::string& help, Members... path) {
  return {.name = name,
          .type = Written::kType,
          .syntax = std::string(Written::kForm),
          .help = help,
          .set =
              [=](Recipe& recipe, std::string_view text) {
                parse_value<Written>(name, text, follow(recipe, path...));
              },
          .get = [=](const Recipe& recipe) { return Written::format(follow(recipe, path...)); }};
}

template <typename... Members>
RecipeKey plain_key(const std::string& name, const std::string& help, Members... path) {
  using Value = std::remove_cvref_t<decltype(follow(std::declval<Recipe&>(), path...))>;
  return written_key<Syntax<Value>>(name, help, path...);
}

// An optional choice comes after "auto", which leaves it empty.
template <typename Choice>
size_t place_of_choice(Choice value) {
  return static_cast<size_t>(value);
}
template <typename Choice>
size_t place_of_choice(std::optional<Choice> value) {
  return value ? 1 + place_of_choice(*value) : 0;
}
template <typename Choice>
void set_choice(Choice& value, int64_t place) {
  value = static_cast<Choice>(place);
}
template <typename Choice>
void set_choice(std::optional<Choice>& value, int64_t place) {
  value.reset();
  if (place > 0) set_choice(value.emplace(), place - 1);
}

// `words` are in the order of the enumeration's values. An empty one is not on offer.
template <typename... Members>
RecipeKey choice_key(const std::string& name, const std::vector<std::string>& words,
                     const std::string& help, Members... path) {
  std::vector<std::string> offered = words;
  std::erase(offered, "");
  return {
      .name = name,
      .type = KeyType::kText,
      .syntax = fmt::to_string(fmt::join(offered, "|")),
      .help = help,
      .set =
          [=](Recipe& recipe, std::string_view text) {
            // JSON spells them with underscores.
            const auto found = std::ranges::find(words, json_name(text), json_name);
            if (text.empty() || found == words.end()) {
              throw InputError("{} must be one of {}; got '{}'", name, fmt::join(offered, ", "),
                               text);
            }
            set_choice(follow(recipe, path...), found - words.begin());
          },
      .get =
          [=](const Recipe& recipe) { return words.at(place_of_choice(follow(recipe, path...))); }};
}

std::vector<RecipeKey> all_run_keys() {
  using D = LoadOptions;
  using F = TableOptions;
  using T = TrainOptions;
  using H = HistoryOptions;
  using S = StorageOptions;
  constexpr auto kData = &Recipe::data;
  constexpr auto kTrain = &Recipe::train;
  return {
      plain_key("directed", "Keep edges as listed, instead of making them undirected", kData,
                &D::directed),
      plain_key("normalize-features", "Scale each feature row so that its magnitudes sum to 1",
                kData, &D::normalize_features),
      plain_key("standardize-features",
                "Give each feature column mean 0 and deviation 1; by default if one is large",
                kTrain, &T::standardize_features),
      plain_key("split-seed", "Seed of the split, for data that has none", kData, &D::split_seed),
      plain_key("val-data", "A separate graph to validate on", kData, &D::val_data),
      plain_key("test-data", "A separate graph to test on", kData, &D::test_data),
      plain_key("split", "Which of a source's several splits to use, from 0", kData, &D::split),
      plain_key("root", "Where datasets by name are kept; by default in the cache folder", kData,
                &D::root),
      plain_key("mirror", "An address to download them from, in place of their publishers'", kData,
                &D::mirror),
      plain_key("original-data", "Download cluster and pattern instead of generating them", kData,
                &D::original_data),
      plain_key("missing-label",
                "The values that mean no label, or none; by default NA, unknown, -1 and the like",
                kData, &D::missing_labels),
      plain_key("labels-are-classes", "Accept labels that look like quantities or names", kData,
                &D::labels_are_classes),
      plain_key("allow-label-copy", "Accept a feature that is a copy of the labels", kData,
                &D::allow_label_copy),
      plain_key("allow-split-overlap", "Accept nodes that are in several splits", kData,
                &D::allow_split_overlap),
      plain_key("data-rules", "2, or 1 to draw splits and read values as release 0.1 did", kData,
                &D::data_rules),

      plain_key("edges", "An edge list, in place of the source's", kData, &D::tables, &F::edges),
      plain_key("features", "A node table of features, or sparse features", kData, &D::tables,
                &F::features),
      plain_key("labels", "A node table of labels", kData, &D::tables, &F::labels),
      plain_key("id-column", "The column of node ids, or none", kData, &D::tables, &F::id_column),
      plain_key("label-column", "The column of labels; several for multi-label data", kData,
                &D::tables, &F::label_column),
      plain_key("feature-columns", "Columns, ranges first:last, or none", kData, &D::tables,
                &F::feature_columns),
      plain_key("feature-width", "The width of sparse features in tables; 0 for what they call for",
                kData, &D::tables, &F::feature_width),
      plain_key("id-features", "Columns of integer ids, for learned vectors", kData, &D::tables,
                &F::id_features),
      plain_key("split-column", "The column that says train, val or test; or their masks", kData,
                &D::tables, &F::split_column),
      plain_key("source-column", "The column of each edge's source", kData, &D::tables,
                &F::source_column),
      plain_key("target-column", "The column of each edge's target", kData, &D::tables,
                &F::target_column),
      plain_key("weight-column", "The column of edge weights, or none", kData, &D::tables,
                &F::weight_column),
      plain_key("attribute-columns", "Columns of edge attributes, or ranges first:last", kData,
                &D::tables, &F::attribute_columns),
      written_key<AnswerSyntax>("edge-header", "Whether the edge list begins with names", kData,
                                &D::tables, &F::edge_header),
      written_key<AnswerSyntax>("node-header", "Whether the node tables begin with names", kData,
                                &D::tables, &F::node_header),
      plain_key("separator", "comma, semicolon, tab, space or one character", kData, &D::tables,
                &F::separator),
      plain_key("decimal", "point or comma", kData, &D::tables, &F::decimal),
      plain_key("feature-triples", "The features are rows of node, feature and value", kData,
                &D::tables, &F::feature_triples),
      plain_key("sparse-column", "A column of lists that number the features that are 1", kData,
                &D::tables, &F::sparse_column),
      written_key<AnswerSyntax>("count-line", "Whether the edge list begins with its counts", kData,
                                &D::tables, &F::count_line),
      plain_key("first-id", "The id of the first row of a node table without ids: 0 or 1", kData,
                &D::tables, &F::first_id),
      plain_key("one-node-type", "Both ends of the edges are one kind of node", kData, &D::tables,
                &F::one_node_type),
      written_key<AnswerSyntax>("comment-lines",
                                "Whether lines that begin with # or % are comments", kData,
                                &D::tables, &F::comment_lines),
      plain_key("encoding", "Of text files that are not UTF-8, such as UTF-16 or CP1252", kData,
                &D::tables, &F::encoding),

      choice_key("method", {"auto", "gas", "neighbor", "full"},
                 "Clusters with histories, sampled neighbours, or the whole graph", kTrain,
                 &T::method),
      plain_key("parts", "Clusters to cut the graph into; 0 chooses", kTrain, &T::parts),
      plain_key("batch-size", "Clusters in a batch, or seed nodes for neighbor; 0 chooses", kTrain,
                &T::batch_size),
      choice_key(
          "batching", {"auto", "regroup", "fixed", "in-order", "balanced"},
          "Draw groups each epoch, keep them, never shuffle, or draw them to mix the classes",
          kTrain, &T::batching),
      choice_key("unlabeled", {"auto", "keep", "refresh", "skip"},
                 "What an epoch does with clusters that have no training node", kTrain,
                 &T::unlabeled),
      choice_key("partitioner", {"auto", "metis", "streaming", "random", "propagation"},
                 "How to cut the graph; auto is METIS for given parts, if it fits", kTrain,
                 &T::partitioner),
      plain_key("partition-seed", "Seed of the partition", kTrain, &T::partition_seed),
      plain_key("cache-partition", "Keep partitions and prepared datasets, and reuse them", kTrain,
                &T::cache_partition),

      plain_key("fanout",
                "Neighbours drawn in each hop, from the seeds outwards; -1 for all; by default 5, "
                "or 15 with few labels",
                kTrain, &T::sampling, &SamplingOptions::fanout),
      plain_key("replace", "Draw neighbours with replacement", kTrain, &T::sampling,
                &SamplingOptions::replace),
      plain_key("induced", "Train on the subgraph that the sampled nodes induce", kTrain,
                &T::sampling, &SamplingOptions::induced),
      plain_key("seeds-per-batch", "As batch-size, but only for neighbor", kTrain,
                &T::seeds_per_batch),
      plain_key("sample-ahead", "Sample each epoch into a scratch file first, to plan the reads",
                kTrain, &T::sample_ahead),
      choice_key("eval-method", {"layerwise", "sampled"}, "How neighbor scores the splits", kTrain,
                 &T::eval_method),
      plain_key("eval-clusters",
                "Clusters in a batch of layer-wise inference, for neighbor; 0 chooses", kTrain,
                &T::eval_clusters),

      plain_key("refresh-error", "Refresh the histories whenever one is off by this; 0 for never",
                kTrain, &T::refresh_error),
      plain_key("gradient-histories",
                "Hand the gradients of pulled rows to their owners; by default for small batches "
                "on the CPU",
                kTrain, &T::history, &H::gradients),
      plain_key("halo-rate", "The share of its halo that a training batch keeps", kTrain,
                &T::halo_rate),

      plain_key("epochs", "Passes over the training nodes", kTrain, &T::epochs),
      plain_key("max-steps", "Batches after which an epoch ends; 0 for all", kTrain, &T::max_steps),
      plain_key("seed", "Seed of weights, batches, dropout and noise", kTrain, &T::seed),
      choice_key("optimizer", {"adam", "sgd"}, "The optimiser", kTrain, &T::optimizer),
      plain_key("lr", "Learning rate; by default from the steps in an epoch", kTrain, &T::lr),
      plain_key("momentum", "Momentum, for sgd", kTrain, &T::momentum),
      plain_key("weight-decay", "Weight decay of parameters in no group", kTrain, &T::weight_decay),
      plain_key("group-decay", "Weight decay of the parameters under each name", kTrain,
                &T::group_decay),
      plain_key("clip", "Largest gradient norm; 0 for no limit", kTrain, &T::clip),
      plain_key("average-weights",
                "Evaluate and keep each epoch's mean weights; by default if lr is chosen and an "
                "epoch has 16 steps or more",
                kTrain, &T::average_weights),
      plain_key("lr-patience",
                "Epochs without a better validation score that lower the rate; 0 for never", kTrain,
                &T::lr_patience),
      plain_key("lr-factor", "What the rate is then multiplied by", kTrain, &T::lr_factor),
      plain_key("min-lr", "The lowest rate", kTrain, &T::min_lr),
      plain_key("early-stop",
                "Epochs without a better validation score that end the run; 0 for never", kTrain,
                &T::early_stop),
      plain_key("balance-classes", "Weigh each class by the share of training nodes outside it",
                kTrain, &T::balance_classes),
      plain_key("class-weights", "A weight for each class", kTrain, &T::class_weights),

      plain_key("embedding-dim", "Width of the vector learned for each id, or featureless node",
                kTrain, &T::embedding, &EmbeddingOptions::dim),
      plain_key("embedding-lr", "Learning rate of those vectors; by default lr", kTrain,
                &T::embedding, &EmbeddingOptions::lr),
      choice_key("embedding-store", {"auto", "device", "ram", "pinned", "disk"},
                 "Where learned vectors live", kTrain, &T::embedding, &EmbeddingOptions::place),

      choice_key("metric", {"auto", "accuracy", "mean-recall", "micro-f1", "roc-auc"},
                 "The score that chooses the best epoch", kTrain, &T::metric),
      plain_key("eval-every",
                "Epochs between evaluations, which refresh the histories; 0 for never", kTrain,
                &T::eval_every),
      plain_key("eval-graphs", "Whole graphs in a batch, when scoring a set of small ones", kTrain,
                &T::eval_graphs),
      plain_key("history-error", "Also report each history's exact error at each evaluation",
                kTrain, &T::history_error),
      plain_key("checkpoint-every", "Epochs between checkpoints", kTrain, &T::checkpoint_every),

      plain_key("published-score", "A published test score in percent, for the report",
                &Recipe::published, &PublishedResult::score),
      plain_key("published-deviation", "Its standard deviation", &Recipe::published,
                &PublishedResult::deviation),
      plain_key("published-source", "Who published it", &Recipe::published,
                &PublishedResult::source),

      plain_key("device", "auto, cpu, cuda or cuda:N", &Recipe::device),
      choice_key("precision", {"fp32", "tf32", "bf16"}, "Of matrix products on a GPU", kTrain,
                 &T::precision),
      choice_key("gpu-aggregation", {"cusparse", "deterministic", "own"},
                 "How a GPU sums neighbours", kTrain, &T::gpu_aggregation),
      plain_key("threads", "Computing threads; 0 for one per core", kTrain, &T::threads),
      choice_key("history", {"auto", "device", "ram", "pinned", "disk"}, "Where histories live",
                 kTrain, &T::history, &H::place),
      choice_key("history-dtype", {"fp32", "bf16", "int8"}, "How histories are stored", kTrain,
                 &T::history, &H::type),
      choice_key("transfers", {"async", "sync"}, "Whether transfers overlap the computation",
                 kTrain, &T::history, &H::transfers),
      plain_key("pool-size", "Buffers in the pool; 0 chooses", kTrain, &T::history, &H::pool_size),
      plain_key("buffer-size", "Rows in a buffer; 0 for just enough", kTrain, &T::history,
                &H::buffer_size),
      plain_key("prefetch",
                "Batches assembled in advance; by default 1 with a GPU, a disk or a spare core, "
                "and up to 4 for samples on a GPU",
                kTrain, &T::prefetch),

      written_key<SizeSyntax>("memory",
                              "A bound on each process; by default 90% of what is available",
                              kTrain, &T::storage, &S::memory),
      choice_key("feature-store", {"auto", "ram", "disk"}, "Where features live", kTrain,
                 &T::storage, &S::feature_store),
      choice_key("feature-dtype", {"auto", "fp32", "bf16", "", "fp16"},
                 "How features are stored; auto is fp32, or as they were imported", kTrain,
                 &T::storage, &S::feature_type),
      choice_key("edge-store", {"auto", "ram", "disk"}, "Where edges live", kTrain, &T::storage,
                 &S::edge_store),
      choice_key("cache-policy", {"planned", "lru", "lfu", "lfuopt"},
                 "Which rows on disk or of other ranks are cached", kTrain, &T::storage,
                 &S::cache_policy),
      written_key<SizeSyntax>("cache-size",
                              "The most for rows on disk; by default what memory leaves, within a "
                              "tenth of them if you ask for the disk",
                              kTrain, &T::storage, &S::cache_size),
      written_key<SizeSyntax>("remote-cache-size",
                              "The most for other ranks' features; by default a tenth of them",
                              kTrain, &T::storage, &S::remote_cache_size),
      choice_key("io", {"auto", "uring", "pread"}, "How files are read and written", kTrain,
                 &T::storage, &S::disk, &DiskOptions::method),
      plain_key("scratch", "Where temporary files go; by default the cache folder", kTrain,
                &T::storage, &S::disk, &DiskOptions::scratch),
  };
}

}  // namespace

const std::vector<RecipeKey>& run_keys() {
  static const std::vector<RecipeKey> keys = all_run_keys();
  return keys;
}

bool is_circumstantial(const std::string& key) {
  static const std::set<std::string> keys{
      "checkpoint-every", "device",           "threads",       "history",    "transfers",
      "pool-size",        "buffer-size",      "prefetch",      "memory",     "feature-store",
      "edge-store",       "embedding-store",  "cache-policy",  "cache-size", "io",
      "scratch",          "cache-partition",  "history-error", "root",       "mirror",
      "sample-ahead",     "remote-cache-size"};
  return keys.contains(key) || key.starts_with("published-");
}

}  // namespace hindsight
