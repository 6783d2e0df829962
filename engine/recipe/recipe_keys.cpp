#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/recipe/value_syntax.h>

namespace hindsight {
namespace {

// A recipe has each of these structs once, so a pointer to a member says where its value is.
template <typename Whole, typename Value, typename Part>
auto& member_of(Whole& recipe, Value Part::* member) {
  auto& train = recipe.train;
  const auto parts =
      std::tie(recipe, recipe.data, recipe.data.tables, recipe.published, train, train.sampling,
               train.history, train.embedding, train.storage, train.storage.disk);
  return std::get<std::conditional_t<std::is_const_v<Whole>, const Part&, Part&>>(parts).*member;
}

template <typename Written, typename Member>
RecipeKey written_key(const std::string& name, Member member, const std::string& help) {
  return {.name = name,
          .type = Written::kType,
          .syntax = std::string(Written::kForm),
          .help = help,
          .set =
              [=](Recipe& recipe, std::string_view text) {
                parse_value<Written>(name, text, member_of(recipe, member));
              },
          .get = [=](const Recipe& recipe) { return Written::format(member_of(recipe, member)); }};
}

template <typename Value, typename Part>
RecipeKey plain_key(const std::string& name, Value Part::* member, const std::string& help) {
  return written_key<Syntax<Value>>(name, member, help);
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
template <typename Member>
RecipeKey choice_key(const std::string& name, Member member, const std::vector<std::string>& words,
                     const std::string& help) {
  std::vector<std::string> offered = words;
  std::erase(offered, "");
  return {.name = name,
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
                set_choice(member_of(recipe, member), found - words.begin());
              },
          .get =
              [=](const Recipe& recipe) {
                return words.at(place_of_choice(member_of(recipe, member)));
              }};
}

std::vector<RecipeKey> all_run_keys() {
  using D = LoadOptions;
  using F = TableOptions;
  using T = TrainOptions;
  using H = HistoryOptions;
  using S = StorageOptions;
  return {
      plain_key("directed", &D::directed,
                "Keep edges as listed, instead of making them undirected"),
      plain_key("normalize-features", &D::normalize_features,
                "Scale each feature row so that its magnitudes sum to 1"),
      plain_key("standardize-features", &T::standardize_features,
                "Give each feature column mean 0 and deviation 1; by default if one is large"),
      plain_key("split-seed", &D::split_seed, "Seed of the split, for data that has none"),
      plain_key("val-data", &D::val_data, "A separate graph to validate on"),
      plain_key("test-data", &D::test_data, "A separate graph to test on"),
      plain_key("split", &D::split, "Which of a source's several splits to use, from 0"),
      plain_key("root", &D::root,
                "Where datasets by name are kept; by default in the cache folder"),
      plain_key("mirror", &D::mirror,
                "An address to download them from, in place of their publishers'"),
      plain_key("original-data", &D::original_data,
                "Download cluster and pattern instead of generating them"),
      plain_key("missing-label", &D::missing_labels,
                "The values that mean no label, or none; by default NA, unknown, -1 and the like"),
      plain_key("labels-are-classes", &D::labels_are_classes,
                "Accept labels that look like quantities or names"),
      plain_key("allow-label-copy", &D::allow_label_copy,
                "Accept a feature that is a copy of the labels"),
      plain_key("allow-split-overlap", &D::allow_split_overlap,
                "Accept nodes that are in several splits"),
      plain_key("data-rules", &D::data_rules,
                "2, or 1 to draw splits and read values as release 0.1 did"),

      plain_key("edges", &F::edges, "An edge list, in place of the source's"),
      plain_key("features", &F::features, "A node table of features, or sparse features"),
      plain_key("labels", &F::labels, "A node table of labels"),
      plain_key("id-column", &F::id_column, "The column of node ids, or none"),
      plain_key("label-column", &F::label_column,
                "The column of labels; several for multi-label data"),
      plain_key("feature-columns", &F::feature_columns, "Columns, ranges first:last, or none"),
      plain_key("feature-width", &F::feature_width,
                "The width of sparse features in tables; 0 for what they call for"),
      plain_key("id-features", &F::id_features, "Columns of integer ids, for learned vectors"),
      plain_key("split-column", &F::split_column,
                "The column that says train, val or test; their masks; COLUMN=0,1,2; or none"),
      plain_key("source-column", &F::source_column, "The column of each edge's source"),
      plain_key("target-column", &F::target_column, "The column of each edge's target"),
      plain_key("weight-column", &F::weight_column, "The column of edge weights, or none"),
      plain_key("attribute-columns", &F::attribute_columns,
                "Columns of edge attributes, or ranges first:last"),
      written_key<AnswerSyntax>("edge-header", &F::edge_header,
                                "Whether the edge list begins with names"),
      written_key<AnswerSyntax>("node-header", &F::node_header,
                                "Whether the node tables begin with names"),
      plain_key("separator", &F::separator, "comma, semicolon, tab, space or one character"),
      plain_key("decimal", &F::decimal, "point or comma"),
      plain_key("feature-triples", &F::feature_triples,
                "The features are rows of node, feature and value"),
      plain_key("sparse-column", &F::sparse_column,
                "A column of lists that number the features that are 1"),
      written_key<AnswerSyntax>("count-line", &F::count_line,
                                "Whether the edge list begins with its counts"),
      plain_key("first-id", &F::first_id,
                "The id of the first row of a node table without ids: 0 or 1"),
      plain_key("one-node-type", &F::one_node_type, "Both ends of the edges are one kind of node"),
      plain_key("exact-ids", &F::exact_ids,
                "Ids such as Ann and ann, or Total, are nodes as spelt"),
      written_key<AnswerSyntax>("comment-lines", &F::comment_lines,
                                "Whether lines that begin with # or % are comments"),
      plain_key("encoding", &F::encoding,
                "Of text files that are not UTF-8, such as UTF-16 or CP1252"),

      choice_key("method", &T::method, {"auto", "gas", "neighbor", "full"},
                 "Clusters with histories, sampled neighbours, or the whole graph"),
      plain_key("parts", &T::parts, "Clusters to cut the graph into; 0 chooses"),
      plain_key("batch-size", &T::batch_size,
                "Clusters in a batch, or seed nodes for neighbor; 0 chooses"),
      choice_key(
          "batching", &T::batching, {"auto", "regroup", "fixed", "in-order", "balanced"},
          "Draw groups each epoch, keep them, never shuffle, or draw them to mix the classes"),
      choice_key("unlabeled", &T::unlabeled, {"auto", "keep", "refresh", "skip"},
                 "What an epoch does with clusters that have no training node"),
      choice_key("partitioner", &T::partitioner,
                 {"auto", "metis", "streaming", "random", "propagation"},
                 "How to cut the graph; auto is METIS for given parts, if it fits"),
      plain_key("partition-seed", &T::partition_seed, "Seed of the partition"),
      plain_key("cache-partition", &T::cache_partition,
                "Keep partitions and prepared datasets, and reuse them"),

      plain_key("fanout", &SamplingOptions::fanout,
                "Neighbours drawn in each hop, from the seeds outwards; -1 for all; by default 5, "
                "or 15 with few labels"),
      choice_key("sampler", &SamplingOptions::sampler, {"labor", "independent"},
                 "Whether nodes favour the same neighbours, which makes samples smaller"),
      plain_key("replace", &SamplingOptions::replace, "Draw neighbours with replacement"),
      plain_key("induced", &SamplingOptions::induced,
                "Train on the subgraph that the sampled nodes induce"),
      plain_key("seeds-per-batch", &T::seeds_per_batch, "As batch-size, but only for neighbor"),
      plain_key("sample-ahead", &T::sample_ahead,
                "Sample each epoch into a scratch file first, to plan the reads"),
      choice_key("eval-method", &T::eval_method, {"layerwise", "sampled"},
                 "How neighbor scores the splits"),
      plain_key("eval-clusters", &T::eval_clusters,
                "Clusters in a batch of layer-wise inference; 0 chooses"),

      plain_key("refresh-error", &T::refresh_error,
                "Refresh the histories whenever one is off by this; 0 for never"),
      plain_key("gradient-histories", &H::gradients,
                "Hand the gradients of pulled rows to their owners; by default for small batches "
                "on the CPU"),
      plain_key("halo-rate", &T::halo_rate, "The share of its halo that a training batch keeps"),
      plain_key("keep-sums", &T::keep_sums,
                "Aggregate the features only once; by default if the batches are chosen for you"),

      plain_key("epochs", &T::epochs, "Passes over the training nodes"),
      plain_key("max-steps", &T::max_steps, "Batches after which an epoch ends; 0 for all"),
      plain_key("seed", &T::seed, "Seed of weights, batches, dropout and noise"),
      choice_key("optimizer", &T::optimizer, {"adam", "sgd"}, "The optimiser"),
      plain_key("lr", &T::lr, "Learning rate; by default from the steps in an epoch"),
      plain_key("momentum", &T::momentum, "Momentum, for sgd"),
      plain_key("weight-decay", &T::weight_decay, "Weight decay of parameters in no group"),
      plain_key("group-decay", &T::group_decay, "Weight decay of the parameters under each name"),
      plain_key("clip", &T::clip, "Largest gradient norm; 0 for no limit"),
      plain_key("average-weights", &T::average_weights,
                "Evaluate and keep each epoch's mean weights; by default if lr is chosen and an "
                "epoch has 16 steps or more"),
      plain_key("lr-patience", &T::lr_patience,
                "Epochs without a better validation score that lower the rate; 0 for never"),
      plain_key("lr-factor", &T::lr_factor, "What the rate is then multiplied by"),
      plain_key("min-lr", &T::min_lr, "The lowest rate"),
      plain_key("early-stop", &T::early_stop,
                "Epochs without a better validation score that end the run; 0 for never"),
      plain_key("balance-classes", &T::balance_classes,
                "Weigh each class by the share of training nodes outside it"),
      plain_key("class-weights", &T::class_weights, "A weight for each class"),

      plain_key("embedding-dim", &EmbeddingOptions::dim,
                "Width of the vector learned for each id, or featureless node"),
      plain_key("embedding-lr", &EmbeddingOptions::lr,
                "Learning rate of those vectors; by default lr"),
      choice_key("embedding-store", &EmbeddingOptions::place,
                 {"auto", "device", "ram", "pinned", "disk"}, "Where learned vectors live"),

      choice_key("metric", &T::metric, {"auto", "accuracy", "mean-recall", "micro-f1", "roc-auc"},
                 "The score that chooses the best epoch"),
      plain_key("eval-every", &T::eval_every,
                "Epochs between evaluations, which refresh the histories; 0 for never"),
      plain_key("eval-graphs", &T::eval_graphs,
                "Whole graphs in a batch, when scoring a set of small ones"),
      plain_key("history-error", &T::history_error,
                "Also report each history's exact error at each evaluation"),
      plain_key("checkpoint-every", &T::checkpoint_every, "Epochs between checkpoints"),

      plain_key("published-score", &PublishedResult::score,
                "A published test score in percent, for the report"),
      plain_key("published-deviation", &PublishedResult::deviation, "Its standard deviation"),
      plain_key("published-source", &PublishedResult::source, "Who published it"),

      plain_key("device", &Recipe::device, "auto, cpu, cuda or cuda:N"),
      choice_key("precision", &T::precision, {"fp32", "tf32", "bf16"},
                 "Of matrix products; tf32 needs a GPU"),
      choice_key("gpu-aggregation", &T::gpu_aggregation, {"cusparse", "deterministic", "own"},
                 "How a GPU sums neighbours"),
      plain_key("graph-on-device", &S::graph_on_device,
                "Keep edges and features on a GPU where they fit"),
      plain_key("replay-steps", &T::replay_steps, "Record steps that come again as CUDA graphs"),
      plain_key("threads", &T::threads, "Computing threads; 0 for one per core"),
      choice_key("history", &H::place, {"auto", "device", "ram", "pinned", "disk"},
                 "Where histories live"),
      choice_key("history-dtype", &H::type, {"fp32", "bf16", "int8"}, "How histories are stored"),
      choice_key("transfers", &H::transfers, {"async", "sync"},
                 "Whether transfers overlap the computation"),
      plain_key("pool-size", &H::pool_size, "Buffers in the pool; 0 chooses"),
      plain_key("buffer-size", &H::buffer_size, "Rows in a buffer; 0 for just enough"),
      plain_key("prefetch", &T::prefetch,
                "Batches assembled in advance; by default 1 with a disk or a spare core, and up to "
                "4 with a GPU"),

      written_key<SizeSyntax>("memory", &S::memory,
                              "A bound on each process; by default 90% of what is available"),
      choice_key("feature-store", &S::feature_store, {"auto", "ram", "disk"},
                 "Where features live"),
      choice_key("feature-dtype", &S::feature_type, {"auto", "fp32", "bf16", "", "fp16"},
                 "How features are stored; auto is fp32, or as they were imported"),
      choice_key("edge-store", &S::edge_store, {"auto", "ram", "disk"}, "Where edges live"),
      choice_key("cache-policy", &S::cache_policy, {"planned", "lru", "lfu", "lfuopt"},
                 "Which rows on disk or of other ranks are cached"),
      written_key<SizeSyntax>("cache-size", &S::cache_size,
                              "The most for rows on disk; by default what memory leaves, within a "
                              "tenth of them if you ask for the disk"),
      written_key<SizeSyntax>("remote-cache-size", &S::remote_cache_size,
                              "The most for other ranks' features; by default a tenth of them"),
      choice_key("io", &DiskOptions::method, {"auto", "uring", "pread"},
                 "How files are read and written"),
      plain_key("scratch", &DiskOptions::scratch,
                "Where temporary files go; by default the cache folder"),
  };
}

}  // namespace

const std::vector<RecipeKey>& run_keys() {
  static const std::vector<RecipeKey> keys = all_run_keys();
  return keys;
}

bool is_circumstantial(const std::string& key) {
  static const std::set<std::string> keys{"checkpoint-every",
                                          "device",
                                          "threads",
                                          "history",
                                          "transfers",
                                          "pool-size",
                                          "buffer-size",
                                          "prefetch",
                                          "memory",
                                          "feature-store",
                                          "edge-store",
                                          "embedding-store",
                                          "cache-policy",
                                          "cache-size",
                                          "io",
                                          "scratch",
                                          "cache-partition",
                                          "history-error",
                                          "root",
                                          "mirror",
                                          "sample-ahead",
                                          "remote-cache-size",
                                          "graph-on-device",
                                          "replay-steps"};
  return keys.contains(key) || key.starts_with("published-");
}

}  // namespace hindsight
