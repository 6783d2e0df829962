#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>

#include <hindsight/engine/plan/cuts.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/plan/placement_search.h>
#include <hindsight/engine/embeddings/embedding_needs.h>

namespace hindsight {
namespace {

constexpr int64_t kUsualBatchNodes = 8192;
// A pull reads a piece from every other batch, and those must stay long.
constexpr int64_t kMostBatchesOnDisk = 256;

bool allows(HostPlace place, bool on_disk) {
  return place == HostPlace::kAuto || (place == HostPlace::kDisk) == on_disk;
}

HostPlace place_of(const HistoryOptions& history) {
  if (history.place == Place::kDisk) return HostPlace::kDisk;
  return history.place == Place::kAuto && !history.make_store ? HostPlace::kAuto : HostPlace::kRam;
}

HostPlace place_of(const EmbeddingOptions& embedding) {
  if (embedding.place == Place::kAuto) return HostPlace::kAuto;
  return embedding.place == Place::kDisk ? HostPlace::kDisk : HostPlace::kRam;
}

class Planner {
 public:
  Planner(const Workload& work, const TrainOptions& options, int64_t memory)
      : work_(work), options_(options), memory_(memory - Resources::kSlack) {}

  Choice choose(const std::function<CutSizes(int64_t)>& cut_of) {
    const int64_t nodes = work_.graph.nodes;
    // Samples mix classes by themselves, but batch statistics need mixed batches in inference too.
    const bool mixes = work_.trains && (!work_.samples || work_.model.batch_statistics);
    if (options_.parts == 0 && clusters_per_batch(options_) == 0 && mixes) {
      parts_ = parts_to_mix(nodes, work_.model.classes, accelerated());
      cut_ = cut_of(parts_);
      // Small clusters have large halos, which an estimate understates and a disk cannot afford.
      std::optional<Choice> choice = choose_batches();
      if (choice && !choice->placement.anything_on_disk() &&
          choice->footprint.total().ram_bytes <= memory_ / 2) {
        choice->placement.small_clusters = true;
        return with_remote_cache(*std::move(choice));
      }
      smallest_ = {};
    }
    for (parts_ = options_.parts > 0 ? options_.parts : default_parts(nodes);; parts_ *= 2) {
      cut_ = cut_of(parts_);
      if (std::optional<Choice> choice = choose_batches())
        return with_cache(with_remote_cache(with_gradients(*std::move(choice))));
      if (options_.parts > 0 || parts_ >= finest_parts(nodes)) return smallest_;
    }
  }

 private:
  bool accelerated() const { return work_.free_device_bytes.has_value(); }

  // From the least on disk to the most. Histories go late, since they are written as well as read,
  // and a table last, since its writes are scattered too.
  std::vector<Placement> placements() const {
    std::vector<Placement> allowed;
    const HostPlace table = work_.table.rows > 0 ? place_of(options_.embedding) : HostPlace::kRam;
    const HostPlace feature_store =
        work_.graph.fetched ? HostPlace::kDisk : options_.storage.feature_store;
    for (unsigned bits = 0; bits < 16; ++bits) {
      const bool embedding_on_disk = (bits & 8U) != 0;
      if (!allows(table, embedding_on_disk)) continue;
      Placement placement{
          .histories_on_disk = (bits & 4U) != 0,
          .features_on_disk = (bits & 2U) != 0,
          .topology_on_disk = (bits & 1U) != 0,
          .parts = parts_,
          .embedding_place = embedding_on_disk ? Place::kDisk : embedding_place_in_memory(work_, options_),
          .gradients = options_.history.gradients.value_or(false)};
      // Edges are read once an epoch, so a cache of rows makes better use of their room.
      const bool edges_in_the_way = placement.rows_on_disk() && !placement.topology_on_disk &&
                                    options_.storage.edge_store == HostPlace::kAuto &&
                                    work_.graph.topology_bytes() > memory_ / 16;
      if (edges_in_the_way || !allows(place_of(options_.history), placement.histories_on_disk) ||
          !allows(feature_store, placement.features_on_disk) ||
          !allows(options_.storage.edge_store, placement.topology_on_disk))
        continue;
      placement.batching = options_.batching.value_or(usual_batching(placement));
      allowed.push_back(placement);
    }
    return allowed;
  }

  // Fixed batches are far quicker to read, and have the batch statistics that inference will have.
  // But they cannot leave out the clusters without labels.
  Batching usual_batching(const Placement& placement) const {
    if (work_.samples) return Batching::kFixed;
    const bool fixed_pays = placement.rows_on_disk() || work_.model.batch_statistics;
    return fixed_pays && cut_.labeled_share >= 0.5 ? Batching::kFixed : Batching::kBalanced;
  }

  int64_t usual_batch_size(const Placement& placement) const {
    if (clusters_per_batch(options_) > 0) return clusters_per_batch(options_);
    const int64_t nodes = work_.graph.nodes;
    const int64_t clusters = std::min(parts_, nodes);
    int64_t fewest = std::max(kFewestBatches, nodes / kUsualBatchNodes);
    if (placement.rows_on_disk()) fewest = std::min(fewest, kMostBatchesOnDisk);
    int64_t size = clusters / fewest;
    if (!placement.rows_on_disk() && !work_.samples && work_.trains) {
      size = std::min(size, std::max(clusters / usual_batches(nodes, accelerated()),
                                     clusters_to_mix(work_.model.classes)));
    }
    // Each rank gets the usual batch, while that leaves enough steps.
    size = std::max(size, std::min(size * work_.ranks, clusters / kManySteps));
    if (placement.batching == Batching::kBalanced) {
      size = std::min<int64_t>(
          size, std::llround(cut_.labeled_share * static_cast<double>(clusters)) / kFewestBatches);
    }
    return std::max<int64_t>(size, 1);
  }

  int64_t usual_seeds() const {
    if (options_.batch_size > 0) return options_.batch_size;
    return std::clamp<int64_t>(work_.training_nodes / 16, 64, int64_t{1024} * work_.ranks);
  }

  // Halves what the options leave open, and returns whether that could go further.
  bool shrink(Placement& placement, int halvings) const {
    const auto halved = [&](int64_t usual, bool open) {
      return open ? std::max<int64_t>(usual >> halvings, 1) : usual;
    };
    const bool clusters_open = clusters_per_batch(options_) == 0;
    const bool seeds_open = options_.batch_size == 0;
    placement.batch_size = halved(usual_batch_size(placement), clusters_open);
    if (work_.samples) placement.seeds = halved(usual_seeds(), seeds_open);
    return (clusters_open && placement.batch_size > 1) || (seeds_open && placement.seeds > 1);
  }

  std::optional<Choice> choose_batches() {
    sizes_.clear();
    for (int halvings = 0;; ++halvings) {
      bool can_shrink = false;
      for (Placement placement : placements()) {
        can_shrink = shrink(placement, halvings) || can_shrink;
        Choice choice = costed(placement);
        if (fits(choice)) return choice;
        if (smallest_.footprint.items.empty() ||
            choice.footprint.total().ram_bytes < smallest_.footprint.total().ram_bytes) {
          smallest_ = std::move(choice);
        }
      }
      if (!can_shrink) return std::nullopt;
    }
  }

  Choice costed(const Placement& placement) {
    const std::pair key{placement.batch_size, placement.batching};
    if (!sizes_.contains(key)) {
      sizes_[key] = cut_.batches(std::min(placement.batch_size, cut_.clusters), placement.batching);
    }
    BatchSizes sizes = sizes_[key];
    if (placement.seeds > 0) {
      // An induced subgraph is that of all ranks' seeds.
      const int ranks = options_.sampling.induced ? 1 : work_.ranks;
      if (!samples_.contains(placement.seeds))
        samples_[placement.seeds] = work_.samples((placement.seeds + ranks - 1) / ranks);
      sizes.sample = samples_[placement.seeds];
    }
    int64_t steps = sizes.count;
    if (placement.seeds > 0) steps = (work_.training_nodes + placement.seeds - 1) / placement.seeds;
    if (placement.seeds == 0 && placement.batching == Batching::kBalanced)
      steps = std::llround(std::ceil(cut_.labeled_share * static_cast<double>(steps)));
    return {placement, sizes, footprint(work_, options_, cut_, sizes, placement), steps,
            work_.training_nodes};
  }

  bool fits(const Choice& choice) const { return choice.footprint.total().ram_bytes <= memory_; }

  // Where a batch's halo outnumbers it, most of the backward messages would be lost.
  Choice with_gradients(Choice choice) {
    Placement placement = choice.placement;
    const bool left_open = !options_.history.gradients.has_value() && options_.batch_size == 0 &&
                           !options_.batching && !options_.unlabeled && options_.halo_rate == 1;
    if (!left_open || !work_.trains || work_.samples || accelerated() ||
        placement.anything_on_disk() || cut_.labeled_share < 0.5 ||
        choice.batches.count < kManySteps ||
        choice.batches.all_halos * work_.ranks < work_.graph.nodes)
      return choice;
    placement.gradients = true;
    Choice remedied = costed(placement);
    return fits(remedied) ? remedied : choice;
  }

  Choice with_remote_cache(Choice choice) {
    const Schema& graph = work_.graph;
    if (work_.ranks == 1 || graph.feature_width == 0 || graph.feature_entries) return choice;
    const std::optional<int64_t> asked = options_.storage.remote_cache_size;
    const int64_t read = work_.samples ? graph.nodes : cut_.shared_nodes;
    const int64_t remote = read - (read / work_.ranks);
    return caching_most(choice.placement, &Placement::cached_remote_rows,
                        asked ? remote : remote / 10, &Footprint::remote_cache_bytes,
                        asked.value_or(memory_ / 8));
  }

  Choice with_cache(Choice choice) {
    const std::optional<int64_t> limit = options_.storage.cache_size;
    const auto caching = [&](int64_t Placement::* rows, int64_t all_rows, bool asked_for_disk) {
      // Someone who asks for the disk does not want nearly all of it cached.
      const int64_t most =
          held_part(all_rows, cut_.node_share) / (asked_for_disk && !limit ? 10 : 1);
      return caching_most(choice.placement, rows, most, &Footprint::cache_bytes,
                          limit.value_or(INT64_MAX));
    };
    if (choice.placement.rows_on_disk()) {
      const bool asked = place_of(options_.history) == HostPlace::kDisk ||
                         options_.storage.feature_store == HostPlace::kDisk;
      const bool caches_any_row = work_.samples || work_.graph.fetched;
      choice = caching(&Placement::cached_rows,
                       caches_any_row ? work_.graph.nodes : cut_.shared_nodes, asked);
    }
    if (!choice.placement.embedding_on_disk()) return choice;
    return caching(&Placement::cached_embedding_rows, work_.table.rows,
                   place_of(options_.embedding) == HostPlace::kDisk);
  }

  Choice caching_most(Placement placement, int64_t Placement::* cached_rows, int64_t most_rows,
                      int64_t Footprint::* bytes, int64_t most_bytes) {
    const auto caching = [&](int64_t rows) {
      placement.*cached_rows = rows;
      return costed(placement);
    };
    const auto counts = std::views::iota(int64_t{1}, most_rows + 1);
    const auto too_many = std::ranges::partition_point(counts, [&](int64_t rows) {
      const Choice cached = caching(rows);
      return fits(cached) && cached.footprint.*bytes <= most_bytes;
    });
    return caching(static_cast<int64_t>(too_many - counts.begin()));
  }

  const Workload& work_;
  const TrainOptions& options_;
  int64_t memory_;
  int64_t parts_ = 0;
  CutSizes cut_;
  std::map<std::pair<int64_t, Batching>, BatchSizes> sizes_;
  std::map<int64_t, std::vector<BatchShape>> samples_;
  Choice smallest_;
};

}  // namespace

Choice choose_placement(const Workload& work, const TrainOptions& options, int64_t memory,
                        const std::function<CutSizes(int64_t parts)>& cut_of) {
  return Planner(work, options, memory).choose(cut_of);
}

TrainOptions with_parts(TrainOptions options, const Workload& work, int64_t memory) {
  constexpr EdgeId kQuickForMetis = 1'000'000;
  if (options.parts > 0) return options;
  const Placement placement = estimated_choice(work, options, memory).placement;
  options.parts = placement.parts;
  // Neither is worth METIS's time: samples ignore the cut, and small clusters cut most edges
  // anyway.
  if (options.partitioner == Partitioner::kAuto && work.graph.edges > kQuickForMetis &&
      (placement.small_clusters || placement.seeds > 0))
    options.partitioner = Partitioner::kPropagation;
  return options;
}

Choice estimated_choice(const Workload& work, const TrainOptions& options, int64_t memory) {
  return choose_placement(work, options, memory, [&](int64_t parts) {
    return estimated_cut(work.graph, parts, work.ranks);
  });
}

std::vector<DiskNeed> disk_needs(const Footprint& run, int64_t preparation_scratch_bytes,
                                 const TrainOptions& options, const Resources& resources) {
  const int64_t scratch = run.total().disk_bytes - run.checkpoint_bytes;
  std::error_code absent;
  const auto kept = static_cast<int64_t>(std::filesystem::file_size(options.checkpoint, absent));
  return {{resources.disk->scratch_folder(),
           std::max(scratch * resources.ranks.local_size(), preparation_scratch_bytes)},
          {options.checkpoint, std::max<int64_t>(run.checkpoint_bytes - (absent ? 0 : kept), 0)}};
}

TrainOptions with_choice(TrainOptions options, const Choice& choice) {
  const Placement& placement = choice.placement;
  options.parts = placement.parts;
  options.batch_size = placement.seeds > 0 ? placement.seeds : placement.batch_size;
  if (placement.seeds > 0) options.eval_clusters = placement.batch_size;
  options.batching = placement.batching;
  if (placement.histories_on_disk) options.history.place = Place::kDisk;
  options.storage.feature_store = placement.features_on_disk ? HostPlace::kDisk : HostPlace::kRam;
  options.storage.edge_store = placement.topology_on_disk ? HostPlace::kDisk : HostPlace::kRam;
  options.embedding.place = placement.embedding_place;
  if (placement.rows_on_disk() || placement.embedding_on_disk()) {
    options.storage.cache_size = choice.footprint.cache_bytes;
  }
  options.history.gradients = placement.gradients;
  return with_pace(std::move(options), choice.steps, choice.training_nodes);
}

}  // namespace hindsight
