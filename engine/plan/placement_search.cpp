#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>

#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/plan/batch_needs.h>
#include <hindsight/engine/plan/cuts.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/plan/method_needs.h>
#include <hindsight/engine/plan/placement_search.h>

namespace hindsight {
namespace {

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

// The graph gets only what is left over, since it alone can be streamed at no cost in RAM.
void fill_device(const Sizing& run, Placement& placement) {
  placement.graph_on_device = false;
  placement.hot_feature_rows = placement.resident_batch_bytes = 0;
  const std::optional<int64_t> free = run.work.free_device_bytes;
  if (!free || !run.options.storage.graph_on_device || run.work.ranks > 1) return;
  const int64_t left = std::max<int64_t>(*free - footprint(run).total().device_bytes, 0);
  const ResidentGraph graph = resident_graph(run, run.work.graph);
  placement.graph_on_device = !placement.topology_on_disk && graph.fits(left);
  if (placement.graph_on_device) {
    placement.resident_batch_bytes = left / 8;
  } else {
    placement.hot_feature_rows = graph.rows_that_fit(left);
  }
}

class PlacementSearch {
 public:
  PlacementSearch(const Workload& work, const TrainOptions& options, int64_t memory)
      : work_(work), options_(options), memory_(memory - Resources::kSlack) {}

  Choice choose(const std::function<CutSizes(int64_t)>& cut_of) {
    const int64_t nodes = work_.graph.nodes;
    if (options_.parts == 0 && work_.method->asked_clusters(options_) == 0 &&
        work_.method->mixes_clusters(work_.model)) {
      parts_ = parts_to_mix(work_);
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
        return with_cache(with_remote_cache(improved(*std::move(choice))));
      if (options_.parts > 0 || parts_ >= finest_parts(nodes)) return smallest_;
    }
  }

 private:
  // From the least on disk to the most. Histories go late, since they are written as well as read,
  // and learned vectors last, since their writes are scattered too.
  std::vector<Placement> placements() const {
    std::vector<Placement> allowed;
    const HostPlace embedding =
        work_.embedding.rows > 0 ? place_of(options_.embedding) : HostPlace::kRam;
    const HostPlace feature_store =
        work_.graph.fetched ? HostPlace::kDisk : options_.storage.feature_store;
    for (unsigned bits = 0; bits < 16; ++bits) {
      const bool embedding_on_disk = (bits & 8U) != 0;
      if (!allows(embedding, embedding_on_disk)) continue;
      Placement placement{.reads = work_.method->reads(work_, options_),
                          .histories_on_disk = (bits & 4U) != 0,
                          .features_on_disk = (bits & 2U) != 0,
                          .topology_on_disk = (bits & 1U) != 0,
                          .parts = parts_,
                          .embedding_place = embedding_on_disk
                                                 ? Place::kDisk
                                                 : embedding_place_in_memory(work_, options_),
                          .gradients = options_.history.gradients.value_or(false)};
      // Edges are read once an epoch, so a cache of rows makes better use of their room.
      const bool edges_in_the_way = placement.rows_on_disk() && !placement.topology_on_disk &&
                                    options_.storage.edge_store == HostPlace::kAuto &&
                                    work_.graph.topology_bytes() > memory_ / 16;
      if (edges_in_the_way || !allows(place_of(options_.history), placement.histories_on_disk) ||
          !allows(feature_store, placement.features_on_disk) ||
          !allows(options_.storage.edge_store, placement.topology_on_disk))
        continue;
      allowed.push_back(placement);
    }
    return allowed;
  }

  std::optional<Choice> choose_batches() {
    sizes_.clear();
    for (int halvings = 0;; ++halvings) {
      bool can_shrink = false;
      for (Placement placement : placements()) {
        can_shrink =
            work_.method->size_batches(work_, options_, cut_, halvings, placement) || can_shrink;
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

  Choice costed(Placement placement) {
    const std::pair key{placement.batch_size, placement.batching};
    if (!sizes_.contains(key)) {
      sizes_[key] = cut_.batches(std::min(placement.batch_size, cut_.clusters), placement.batching);
    }
    BatchSizes sizes = sizes_[key];
    if (work_.samples) sizes.sample = work_.samples(placement.seeds);
    const Sizing run{work_, options_, cut_, sizes, placement};
    fill_device(run, placement);
    return {placement, sizes, footprint(run)};
  }

  bool fits(const Choice& choice) const { return choice.footprint.total().ram_bytes <= memory_; }

  Choice improved(Choice choice) {
    for (const auto& improve :
         work_.method->improvements({work_, options_, cut_, choice.batches, choice.placement})) {
      Placement placement = choice.placement;
      improve(placement);
      if (placement == choice.placement) continue;
      if (Choice better = costed(placement); fits(better)) choice = std::move(better);
    }
    return choice;
  }

  Choice with_remote_cache(Choice choice) {
    const Schema& graph = work_.graph;
    if (work_.ranks == 1 || graph.feature_width == 0 || graph.feature_entries) return choice;
    const std::optional<int64_t> asked = options_.storage.remote_cache_size;
    const int64_t read = choice.placement.reads.anywhere ? graph.nodes : cut_.shared_nodes;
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
      const bool caches_any_row = choice.placement.reads.anywhere || work_.graph.fetched;
      choice = caching(&Placement::cached_rows,
                       caches_any_row ? work_.graph.nodes : cut_.shared_nodes, asked);
    }
    if (!choice.placement.embedding_on_disk()) return choice;
    return caching(&Placement::cached_embedding_rows, work_.embedding.rows,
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
  Choice smallest_;
};

}  // namespace

Choice choose_placement(const Workload& work, const TrainOptions& options, int64_t memory,
                        const std::function<CutSizes(int64_t parts)>& cut_of) {
  return PlacementSearch(work, options, memory).choose(cut_of);
}

TrainOptions with_parts(TrainOptions options, const Workload& work, int64_t memory) {
  constexpr EdgeId kQuickForMetis = 1'000'000;
  if (options.parts > 0) return options;
  const Placement placement = estimated_choice(work, options, memory).placement;
  options.parts = placement.parts;
  // Neither is worth METIS's time: samples ignore the cut, and small clusters cut most edges
  // anyway.
  if (options.partitioner == Partitioner::kAuto && work.graph.edges > kQuickForMetis &&
      (placement.small_clusters || placement.reads.anywhere))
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

TrainOptions with_choice(TrainOptions options, const Workload& work, const Choice& choice) {
  const Placement& placement = choice.placement;
  options.parts = placement.parts;
  options.batching = placement.batching;
  options.history.place =
      placement.histories_on_disk ? Place::kDisk : choice.footprint.history_place;
  options.storage.feature_store = placement.features_on_disk ? HostPlace::kDisk : HostPlace::kRam;
  options.storage.edge_store = placement.topology_on_disk ? HostPlace::kDisk : HostPlace::kRam;
  options.embedding.place = placement.embedding_place;
  if (placement.rows_on_disk() || placement.embedding_on_disk()) {
    options.storage.cache_size = choice.footprint.cache_bytes;
  }
  options.history.gradients = placement.gradients;
  if (!options.keep_sums) options.keep_sums = placement.keep_sums;
  work.method->record(placement, options);
  if (!options.unlabeled) options.unlabeled = Unlabeled::kKeep;
  return with_pace(std::move(options), choice.footprint.steps, work.training_nodes);
}

}  // namespace hindsight
