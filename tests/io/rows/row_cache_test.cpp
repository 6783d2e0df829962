#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include <hindsight/io/rows/row_cache.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using Rows = std::vector<NodeId>;
using Trace = std::vector<Rows>;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr int64_t kTableRows = 200;
constexpr std::array kUnplanned{CachePolicy::kLru, CachePolicy::kLfu, CachePolicy::kLfuOpt};

RowCache cache_of(CachePolicy policy, int64_t capacity) {
  return RowCache(policy, capacity, kTableRows, sizeof(NodeId));
}

std::shared_ptr<const ReadSchedule> schedule_of(const Trace& trace) {
  return std::make_shared<ReadSchedule>(kTableRows, std::ssize(trace),
                                        [trace](int64_t step) { return trace[step]; });
}

// Low rows are read most.
Trace random_trace(uint64_t seed, int64_t rows, int64_t steps, int64_t reads) {
  Random random{RandomKey(seed)};
  Trace trace(steps);
  for (Rows& step : trace) {
    for (int64_t read = 0; read < reads; ++read) {
      step.push_back(static_cast<NodeId>(random.below(1 + random.below(rows))));
    }
    std::ranges::sort(step);
    step.erase(std::ranges::unique(step).begin(), step.end());
  }
  return trace;
}

// One gather from a table whose rows hold their own numbers.
Rows hits_of(RowCache& cache, const Rows& rows) {
  Rows hits;
  const auto missing = cache.serve(rows, [&](int64_t index, const std::byte* bytes) {
    std::memcpy(&hits.emplace_back(), bytes, sizeof(NodeId));
    EXPECT_EQ(hits.back(), rows[index]);
  });
  EXPECT_EQ(hits.size() + missing.size(), rows.size());
  for (const int64_t index : missing) {
    if (std::byte* slot = cache.find(rows[index])) std::memcpy(slot, &rows[index], sizeof(NodeId));
  }
  return hits;
}

int64_t total_hits(CachePolicy policy, int64_t capacity, const Trace& trace) {
  RowCache cache = cache_of(policy, capacity);
  cache.expect(schedule_of(trace));
  for (const Rows& rows : trace) hits_of(cache, rows);
  return cache.counts().hits;
}

struct PlainCache {
  struct Entry {
    NodeId row = 0;
    int hits = 0;
  };

  CachePolicy policy;
  int64_t capacity;
  std::vector<Entry> oldest_first;

  Rows hits_of(const Rows& rows) {
    Rows hits;
    for (const NodeId row : rows) {
      const auto entry = std::ranges::find(oldest_first, row, &Entry::row);
      if (entry == oldest_first.end()) continue;
      hits.push_back(row);
      if (policy != CachePolicy::kLru) ++entry->hits;
      std::rotate(entry, entry + 1, oldest_first.end());
    }
    for (const NodeId row : rows) {
      if (std::ranges::binary_search(hits, row)) continue;
      if (std::ssize(oldest_first) == capacity) {
        const auto victim = std::ranges::min_element(oldest_first, {}, &Entry::hits);
        if (policy == CachePolicy::kLfuOpt && victim->hits >= 10) continue;
        oldest_first.erase(victim);
      }
      oldest_first.push_back({row});
    }
    return hits;
  }
};

// The most hits of any cache, found by trying every set of rows after every step.
int64_t most_hits(int rows, int capacity, const Trace& trace) {
  std::vector<int64_t> best(size_t{1} << static_cast<unsigned>(rows), INT32_MIN);
  best[0] = 0;
  for (const Rows& step : trace) {
    uint32_t read = 0;
    for (const NodeId row : step) read |= 1U << static_cast<unsigned>(row);
    std::vector<int64_t> next(best.size(), INT32_MIN);
    for (uint32_t held = 0; held < best.size(); ++held) {
      if (best[held] < 0) continue;
      for (uint32_t kept = 0; kept < best.size(); ++kept) {
        if ((kept & ~(held | read)) != 0 || std::popcount(kept) > capacity) continue;
        next[kept] = std::max(next[kept], best[held] + std::popcount(held & read));
      }
    }
    best = next;
  }
  return std::ranges::max(best);
}

TEST(RowCache, FollowsAPlainModelOfEachPolicy) {
  for (const CachePolicy policy : kUnplanned) {
    for (const int64_t capacity : {1, 4, 13, 30, 100}) {
      RowCache cache = cache_of(policy, capacity);
      PlainCache model{policy, capacity};
      CacheCounts counts;
      for (const Rows& rows : random_trace(capacity, 50, 400, 8)) {
        const Rows hits = model.hits_of(rows);
        ASSERT_EQ(hits_of(cache, rows), hits) << static_cast<int>(policy) << ' ' << capacity;
        counts += {std::ssize(rows), std::ssize(hits)};
      }
      EXPECT_EQ(cache.counts().requests, counts.requests);
      EXPECT_EQ(cache.counts().hits, counts.hits);
    }
  }
}

TEST(RowCache, LfuOptKeepsARowFromItsTenthHitOn) {
  for (const int hits : {9, 10}) {
    RowCache cache = cache_of(CachePolicy::kLfuOpt, 1);
    for (int read = 0; read <= hits; ++read) hits_of(cache, {5});
    hits_of(cache, {6});
    EXPECT_THAT(hits_of(cache, {5, 6}), ElementsAre(hits == 10 ? 5 : 6));
  }
}

TEST(RowCache, PlannedIsOptimal) {
  for (int seed = 0; seed < 40; ++seed) {
    const Trace trace = random_trace(seed, 7, 25, 1 + (seed % 5));
    const int capacity = 1 + (seed % 4);
    EXPECT_EQ(total_hits(CachePolicy::kPlanned, capacity, trace), most_hits(7, capacity, trace));
  }
}

TEST(RowCache, PlannedBeatsTheOtherPolicies) {
  const Trace trace = random_trace(3, kTableRows, 100, 40);
  for (const CachePolicy policy : kUnplanned) {
    EXPECT_GT(total_hits(CachePolicy::kPlanned, 30, trace), total_hits(policy, 30, trace));
  }
}

TEST(RowCache, PlannedAdmitsUnexpectedRowsOnlyToFreeSlots) {
  RowCache cache = cache_of(CachePolicy::kPlanned, 2);
  cache.expect(schedule_of({{1}, {1, 9}}));
  hits_of(cache, {1});
  hits_of(cache, {2, 3});
  EXPECT_THAT(hits_of(cache, {1, 2, 3}), ElementsAre(1, 2));
}

TEST(RowCache, PlannedWeighsItsRowsAgainForANewPass) {
  for (const NodeId wanted : {1, 2}) {
    RowCache cache = cache_of(CachePolicy::kPlanned, 2);
    hits_of(cache, {1, 2});
    cache.expect(schedule_of({{3}, {3, wanted + 10}, {wanted}}));
    hits_of(cache, {3});
    EXPECT_THAT(hits_of(cache, {1, 2, 3}), ElementsAre(wanted, 3));
  }
}

TEST(RowCache, LetsLongRunsPass) {
  Rows run(RowCache::kLongRun);
  std::iota(run.begin(), run.end(), 100);
  RowCache cache = cache_of(CachePolicy::kLru, 3);
  hits_of(cache, {7, 100});
  run.insert(run.begin(), 8);
  EXPECT_THAT(hits_of(cache, run), IsEmpty());
  EXPECT_EQ(cache.counts().requests, 3);
  EXPECT_THAT(hits_of(cache, {7, 8, 100, 101}), ElementsAre(7, 8, 100));
}

TEST(RowCache, PlannedSeesThatALongRunHasReadARow) {
  Rows run(RowCache::kLongRun);
  std::iota(run.begin(), run.end(), 100);
  EXPECT_EQ(total_hits(CachePolicy::kPlanned, 1, {{100}, run, {5}, {5, 6}}), 1);
}

TEST(RowCache, StartsAgainWhenCleared) {
  RowCache cache = cache_of(CachePolicy::kLfu, 2);
  hits_of(cache, {1, 2});
  cache.clear();
  EXPECT_THAT(hits_of(cache, {2, 3}), IsEmpty());
  EXPECT_THAT(hits_of(cache, {1, 2, 3}), ElementsAre(2, 3));
}

TEST(ReadSchedule, IsWorkedOutOnceAndOnlyForAPlannedCache) {
  int calls = 0;
  const auto schedule = std::make_shared<ReadSchedule>(kTableRows, 3, [&](int64_t step) {
    ++calls;
    return Rows{static_cast<NodeId>(step % 2), 5};
  });
  cache_of(CachePolicy::kLru, 2).expect(schedule);
  EXPECT_EQ(calls, 0);
  cache_of(CachePolicy::kPlanned, 2).expect(schedule);
  EXPECT_EQ(schedule->find(Rows{0, 5}, 0), 0);
  EXPECT_EQ(schedule->find(Rows{0, 5}, 1), 2);
  EXPECT_EQ(schedule->find(Rows{1, 5}, 2), 1);
  EXPECT_EQ(schedule->find(Rows{5}, 0), std::nullopt);
  EXPECT_THAT(schedule->next_steps(0), ElementsAre(2, 1));
  EXPECT_EQ(calls, 3);
}

TEST(ReadSchedule, RefusesRowsThatFallOrDoNotExist) {
  EXPECT_THAT([] { schedule_of({{1}, {4, 3}})->first_steps(); }, Refuses("step 1", "got 3"));
  EXPECT_THAT([] { schedule_of({{200}})->first_steps(); }, Refuses("below 200"));
  EXPECT_THAT([] { cache_of(CachePolicy::kLru, -1); }, Refuses("at least 0"));
}

}  // namespace
}  // namespace hindsight::test
