#include <hindsight/runtime/rank_group.h>
#include <hindsight/tests/ranks/world.h>

namespace hindsight::test {
namespace {

TEST(World, ReducesAndBroadcasts) {
  const Ranks& ranks = world();
  const int size = ranks.size();
  EXPECT_EQ(ranks.together().sum_of(int64_t{ranks.rank() + 1} << 40U),
            int64_t{size * (size + 1) / 2} << 40U);
  EXPECT_EQ(ranks.together().sum_of(0.25), size / 4.0);
  EXPECT_EQ(ranks.together().max_of(ranks.rank()), size - 1);
  EXPECT_EQ(ranks.together().min_of(ranks.rank() + 7), 7);
  EXPECT_TRUE(ranks.together().any(ranks.rank() == 1));
  EXPECT_FALSE(ranks.together().any(false));
  EXPECT_TRUE(ranks.together().agree("same"));
  EXPECT_FALSE(ranks.together().agree(ranks.rank() == size - 1 ? "other" : "same"));
  std::vector<int32_t> values(ranks.first() ? 100'000 : 3, ranks.rank() + 5);
  ranks.together().broadcast(values);
  EXPECT_EQ(values, std::vector<int32_t>(100'000, 5));
  EXPECT_EQ(ranks.local_rank(), ranks.rank());
  EXPECT_EQ(ranks.local_size(), size);
}

TEST(World, ExchangesParcelsOfAnySizeWhileASumIsUnderWay) {
  const Ranks& ranks = world();
  const auto count = [](int from, int to) { return int64_t{(from + (2 * to)) % 3} * 300'000; };
  Parcels<int32_t> sent;
  for (int to = 0; to < ranks.size(); ++to) {
    sent.counts.push_back(count(ranks.rank(), to));
    sent.values.insert(sent.values.end(), sent.counts.back(), (10 * ranks.rank()) + to);
  }
  std::vector<float> ones(1'000'000, 1);
  const auto summing = ranks.together().start_sum(std::span(ones), nullptr);
  const int64_t before = ranks.together().traffic().exchanged_bytes;
  int from = 0;
  ranks.together().exchange(sent).for_each([&](std::span<const int32_t> got) {
    EXPECT_EQ(std::ssize(got), count(from, ranks.rank()));
    EXPECT_EQ(std::ranges::count(got, (10 * from) + ranks.rank()), std::ssize(got));
    ++from;
  });
  summing->wait();
  EXPECT_EQ(std::ranges::count(ones, static_cast<float>(ranks.size())), std::ssize(ones));
  EXPECT_EQ(ranks.together().traffic().exchanged_bytes - before,
            (4 * (std::ssize(sent.values) - sent.counts[ranks.rank()])) +
                (int64_t{8} * (ranks.size() - 1)));
}

TEST(World, EachRankTakesTheGpuOfItsNumber) {
  const auto two_gpus = [] { return GpuSupport{.built = true, .gpus = {"a", "b"}}; };
  std::string notices;
  const Reporter reporter = collect_notices(notices);
  for (const char* name : {"auto", "cuda"}) {
    EXPECT_EQ(device_of_rank(name, world(), reporter, two_gpus),
              fmt::format("cuda:{}", world().rank() % 2));
    EXPECT_EQ(device_of_rank(name, Ranks(), reporter, two_gpus), name);
    EXPECT_EQ(device_of_rank(name, world(), reporter, [] { return GpuSupport(); }), name);
  }
  EXPECT_EQ(device_of_rank("cpu", world(), reporter, two_gpus), "cpu");
  EXPECT_EQ(notices, "");
  EXPECT_EQ(device_of_rank("cuda:1", world(), reporter, two_gpus), "cuda:1");
  EXPECT_THAT(notices, ::testing::HasSubstr("one GPU for all ranks"));
}

TEST(World, RanksWithOtherWorkAreRefused) {
  const bool odd_one = world().rank() == 1;
  const auto start = [](const Dataset& data, const TrainOptions& options,
                        const char* hidden = "8") {
    const Trainer trainer(ready_model_with("sage", {{"hidden", hidden}}), data,
                          on_all_ranks(options));
  };
  const Dataset data = random_problem();
  EXPECT_THAT([&] { start(data, three_steps(odd_one ? 2 : 3)); }, Refuses("settings", "epochs = "));
  EXPECT_THAT([&] { start(data, three_steps(1), odd_one ? "9" : "8"); }, Refuses("models differ"));
  EXPECT_THAT([&] { start(odd_one ? problem_on(paths({9}), 0) : data, three_steps(1)); },
              Refuses("graphs differ"));
  Dataset other = data;
  if (odd_one) other.features.values[3] += 1;
  EXPECT_THAT([&] { start(other, three_steps(1)); }, Refuses("datasets differ"));
  other = data;
  if (odd_one) other.labels.values[0] = (other.labels.values[0] + 1) % 3;
  TrainOptions regrouped = three_steps(1);
  regrouped.batching = Batching::kRegroup;
  EXPECT_THAT([&] { start(other, regrouped); }, Refuses("labels or splits differ"));
}

}  // namespace
}  // namespace hindsight::test
