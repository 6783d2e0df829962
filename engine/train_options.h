#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/core/reporter.h>
#include <hindsight/history/row_store.h>
#include <hindsight/io/storage.h>
#include <hindsight/partition/partition.h>
#include <hindsight/runtime/devices.h>
#include <hindsight/runtime/ranks.h>

namespace at {
class Tensor;
}

namespace hindsight {

struct EpochReport;

enum class Method : uint8_t {
  /// The method that other options belong to. Without any, kNeighbor for a shallow model on a large
  /// graph with few labels, and otherwise kGas.
  kAuto,
  kGas,       ///< Batches of clusters, with histories for their halos.
  kNeighbor,  ///< Batches of seed nodes, with a sample of their neighbourhood.
  kFull,      ///< The whole graph in one batch.
};

enum class EvalMethod : uint8_t {
  kLayerwise,  ///< Exact, over the whole graph.
  kSampled,    ///< Under kNeighbor: from samples around the labelled nodes, with no histories.
};

enum class Metric : uint8_t {
  /// Micro-F1 for several labels. Where one class has over three quarters of the nodes, ROC AUC for
  /// two classes and mean recall for more. Otherwise accuracy.
  kAuto,
  kAccuracy,
  kMeanRecall,
  kMicroF1,
  kRocAuc,
};

enum class Place : uint8_t {
  /// kRam if a pool option is set, or if the histories would take over half of an accelerator's
  /// free memory. Otherwise kDevice. A Trainer chooses kDisk where its budget requires.
  kAuto,
  kDevice,  ///< Where the model computes, so that no row travels.
  kRam,     ///< In host memory, pushed and pulled through a pool of pinned buffers.
  kPinned,  ///< As kRam, but pinned whole, so that no row needs the pool. On the CPU, kRam.
  kDisk,    ///< In scratch files, through the pool. Each batch's halo is read a step ahead.
};

/// Where histories live and how rows travel. Only `type` and `gradients` change a result.
struct HistoryOptions {
  Place place = Place::kAuto;
  /// kFp32, kBf16 or kInt8. An accelerator keeps only kFp32 in its own or in pinned memory.
  RowType type = RowType::kFp32;
  /// For the CPU's pool. An accelerator has its own setting, from open_accelerator.
  Transfers transfers = Transfers::kAsync;
  int64_t pool_size = 0;  ///< Buffers in the pool; 0 for 2, or more for a disk.
  /// Rows in a buffer; 0 for just enough. Too few are refused, with the number needed.
  int64_t buffer_size = 0;
  /// Makes each history's store; by default one in RAM.
  std::function<std::shared_ptr<RowStore>(int64_t rows, int64_t width)> make_store;
  /// Also keeps the gradients of pulled rows, and hands them to the batches that own those rows.
  /// They lie where the histories do. Off by default, but a Trainer that chooses small batches
  /// turns them on if they fit.
  std::optional<bool> gradients;
};

enum class HostPlace : uint8_t { kAuto, kRam, kDisk };

/// What may stay in RAM, and how the rest is kept. Only `feature_type` changes a result, apart from
/// the automatic choices that `memory` leads to.
struct StorageOptions {
  /// Bytes for the whole process. By default nine tenths of what is available, divided
  /// among the ranks on this machine.
  std::optional<int64_t> memory;

  HostPlace feature_store = HostPlace::kAuto;
  HostPlace edge_store = HostPlace::kAuto;
  /// By default fp32, or whatever a stored dataset has.
  std::optional<RowType> feature_type;

  /// With fixed batches, kPlanned also lays rows out by reader, which is far faster than the rest.
  CachePolicy cache_policy = CachePolicy::kPlanned;
  /// The most bytes for caching rows that are on disk. By default what `memory` leaves over.
  std::optional<int64_t> cache_size;
  /// The most bytes for caching other ranks' feature rows. By default a tenth of them, within an
  /// eighth of `memory`.
  std::optional<int64_t> remote_cache_size;
  DiskOptions disk;
  bool graph_on_device = true;  ///< See LoaderOptions.
};

enum class Optimizer : uint8_t { kAdam, kSgd };

/// The mean loss of a batch, from the training nodes' scores and labels (see Batch).
using Loss = std::function<at::Tensor(const at::Tensor& scores, const at::Tensor& labels)>;

/// For the vectors that are learned for id features, or for the nodes of a graph without features.
struct EmbeddingOptions {
  int64_t dim = 128;
  /// Changes no result. kAuto is an accelerator's memory if the vectors take little of it, and
  /// otherwise RAM; a Trainer chooses kDisk where its budget requires.
  Place place = Place::kAuto;
  std::optional<double> lr;  ///< By default the model's. The schedule lowers both alike.
};

struct TrainOptions {
  Method method = Method::kAuto;
  int64_t parts = 0;       ///< 0 chooses from the graph's size and the memory.
  int64_t batch_size = 0;  ///< In clusters, or under kNeighbor in seed nodes; 0 chooses.
  /// By default kBalanced; or kFixed, if rows are on disk and most clusters have training nodes.
  std::optional<Batching> batching;
  /// By default kKeep. With kBalanced and no gradient histories it is kSkip if every epoch is
  /// evaluated, and otherwise kRefresh.
  std::optional<Unlabeled> unlabeled;
  Partitioner partitioner = Partitioner::kAuto;  ///< For given parts, METIS if it fits in memory.
  uint64_t partition_seed = 0;
  bool cache_partition = true;  ///< Whether to keep and reuse partitions and prepared datasets.

  // For kNeighbor. The other methods ignore these, so that one set of options serves all.
  SamplingOptions sampling;     ///< One fan-out stands for every layer's; none chooses.
  int64_t seeds_per_batch = 0;  ///< In a batch, unless `batch_size` is set; 0 chooses.
  bool sample_ahead = false;    ///< Draws each epoch into a scratch file first, to plan its reads.
  EvalMethod eval_method = EvalMethod::kLayerwise;
  int64_t eval_clusters = 0;  ///< Clusters in a batch of layer-wise inference; 0 chooses.

  // For kGas, as is `history.gradients`.
  /// Refreshes the histories between two steps, whenever a probe finds one of them to be off by
  /// more than this; see Staleness. 0 for never.
  double refresh_error = 0;
  double halo_rate = 1;  ///< See LoaderOptions.
  /// Computes the first layer's aggregate of the features only once, which changes its rounding.
  /// By default if `parts` and `batch_size` are left open, and it fits.
  std::optional<bool> keep_sums;

  /// Gives each dense feature column mean 0 and deviation 1 over the training graph's nodes. Other
  /// graphs get the same shift and scale. By default, if a column is 10 or more in mean magnitude.
  std::optional<bool> standardize_features;

  int64_t epochs = 100;
  int64_t max_steps = 0;  ///< Ends each epoch after this many batches; 0 for all.
  /// For batches, dropout and noise. Initial weights come from torch::manual_seed, before the model
  /// is made.
  uint64_t seed = 0;
  Optimizer optimizer = Optimizer::kAdam;
  std::optional<double> lr;  ///< By default from the number of steps in an epoch.
  double momentum = 0;       ///< For SGD.
  double weight_decay = 0;
  /// Weight decay for the parameters under a name, such as "layers.0". The longest name wins.
  std::map<std::string, double> group_decay;
  double clip = 0;  ///< The largest norm of the whole gradient; 0 for no limit.
  /// Evaluates and keeps the mean of each epoch's weights, while training goes on from the last.
  /// Learned vectors and running statistics are not averaged. By default, if `lr` is chosen too.
  std::optional<bool> average_weights;

  /// After this many epochs without a better validation score, the rate is multiplied by
  /// `lr_factor`, down to `min_lr`. 0 for never.
  int64_t lr_patience = 0;
  double lr_factor = 0.5;
  double min_lr = 0;
  int64_t early_stop = 0;  ///< Stops after this many such epochs; 0 for never.

  /// Weighs class c by (n - n_c) / n, where n_c of the n training nodes have it.
  bool balance_classes = false;
  std::vector<double> class_weights;  ///< Or a weight for each class.
  Loss loss;                          ///< Or a loss of your own. By default, cross-entropy.

  Metric metric = Metric::kAuto;  ///< Chooses the best epoch, and drives the schedule.
  /// Evaluates, and so refreshes the histories, every this many epochs and after the last one.
  /// 0 for never.
  int64_t eval_every = 1;
  int64_t eval_graphs = 512;   ///< Whole graphs in a batch, when scoring a set of small ones.
  bool history_error = false;  ///< Whether evaluation measures it.

  /// From open_accelerator; null for the CPU. The next four are for a GPU.
  std::shared_ptr<Accelerator> accelerator;
  Precision precision = Precision::kFp32;
  GpuAggregation gpu_aggregation = GpuAggregation::kOwn;
  bool replay_steps = true;  ///< See ScalableGNN::allow_replay. It changes no result.
  /// Whether EpochReport::profile has the GPU's times, not the host's. No step is then replayed.
  bool profile = false;

  /// A file that is replaced every `checkpoint_every` epochs and after the last; empty for none.
  std::filesystem::path checkpoint;
  int64_t checkpoint_every = 1;
  bool resume = false;  ///< Goes on from the checkpoint, if there is one, to the same numbers.

  HistoryOptions history;
  StorageOptions storage;
  EmbeddingOptions embedding;
  std::optional<int64_t> prefetch;  ///< See LoaderOptions.
  int64_t threads = 0;  ///< Sets LibTorch's thread count; 0 leaves it, or shares out the cores.

  /// The processes that share the run; see join_ranks. Each gives the same model, data and options,
  /// and calls the same functions of its Trainer. `batch_size` is then that of all together.
  Ranks ranks;

  Reporter reporter;
  std::function<void(const EpochReport&)> on_epoch;
  /// Later than that: once the epoch's checkpoint, if one is due, is written.
  std::function<void(const EpochReport&)> after_epoch;

  /// `lr`, or the usual rate if that is left open.
  double rate() const { return lr.value_or(0.005); }
};

/// How JSON and Scores spell a metric.
std::string metric_name(Metric metric);

/// Throws InputError, naming the recipe key, for a value out of range or options that conflict.
void validate(const TrainOptions& options);

}  // namespace hindsight
