#include <algorithm>
#include <exception>
#include <latch>
#include <memory>
#include <optional>
#include <thread>

#include <hindsight/runtime/prefetcher.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::Optional;
using ::testing::Pointee;

class Prefetching : public ::testing::TestWithParam<int64_t> {};

TEST_P(Prefetching, YieldsEveryItemInOrderAndThenNothing) {
  for (const int64_t count : {0, 1, 3, 50}) {
    int64_t calls = 0;  // Not atomic: calls never overlap.
    Prefetcher<std::unique_ptr<int64_t>> items(count, GetParam(), [&](int64_t index) {
      EXPECT_EQ(index, calls++);
      return std::make_unique<int64_t>(10 * index);
    });
    for (int64_t i = 0; i < count; ++i) EXPECT_THAT(items.next(), Optional(Pointee(10 * i)));
    EXPECT_FALSE(items.next().has_value());
    EXPECT_FALSE(items.next().has_value());
    EXPECT_EQ(calls, count);
  }
}

TEST_P(Prefetching, WorksAheadByTheNumberAskedForAndMayBeAbandoned) {
  for (const int64_t taken : {0, 1, 9}) {
    int64_t made = 0;
    {
      Prefetcher<int64_t> items(10, GetParam(), [&](int64_t) { return made++; });
      for (int64_t i = 0; i < taken; ++i) items.next();
    }
    EXPECT_EQ(made, std::min<int64_t>(taken + GetParam(), 10));
  }
}

TEST_P(Prefetching, UsesTheCallingThreadOnlyWithNothingAhead) {
  Prefetcher<std::thread::id> items(1, GetParam(),
                                    [](int64_t) { return std::this_thread::get_id(); });
  EXPECT_EQ(items.next() == std::this_thread::get_id(), GetParam() == 0);
}

TEST_P(Prefetching, ThrowsFromTheCallThatAsksForTheFailedItem) {
  // It outlives the worker, since ThreadSanitizer cannot see an exception's reference count.
  const std::exception_ptr failure = std::make_exception_ptr(InputError("item 1 is broken"));
  Prefetcher<int64_t> items(3, GetParam(), [&](int64_t index) {
    if (index == 1) std::rethrow_exception(failure);
    return index;
  });
  EXPECT_THAT(items.next(), Optional(0));
  EXPECT_THAT([&] { items.next(); }, Refuses("item 1 is broken"));
  EXPECT_THAT(items.next(), Optional(2));
}

TEST(Prefetcher, SeveralWorkersOverlapAndStillYieldInOrder) {
  std::latch all_started(3);
  const auto make = [&](int64_t index) {
    if (index < 3) all_started.arrive_and_wait();
    return index;
  };
  Prefetcher<int64_t> items(10, 3, make, /*workers=*/3);
  for (int64_t index = 0; index < 10; ++index) EXPECT_THAT(items.next(), Optional(index));
  EXPECT_FALSE(items.next());
}

INSTANTIATE_TEST_SUITE_P(Ahead, Prefetching, ::testing::Values(0, 1, 4));

}  // namespace
}  // namespace hindsight::test
