#include <cstring>
#include <future>
#include <numeric>
#include <thread>
#include <vector>

#include <hindsight/runtime/stream.h>
#include <hindsight/tests/support/scripted_stream.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;

// Holds back a stream's later work until it is opened.
class Gate {
 public:
  explicit Gate(Stream& stream) {
    stream.run([opened = opened_.get_future().share()] { opened.wait(); });
  }
  void open() { opened_.set_value(); }

 private:
  std::promise<void> opened_;
};

void fail_to_write() { throw InputError("the disk is full"); }

class EitherStream : public ::testing::TestWithParam<Transfers> {
 protected:
  std::shared_ptr<Device> device_ = cpu_device(GetParam());
  std::unique_ptr<Stream> stream_ = device_->make_stream();
};

TEST_P(EitherStream, RunsWorkInOrderAndFinishesItBeforeItsEnd) {
  std::vector<int> order;
  std::vector<int> expected;
  for (int task = 0; task < 500; ++task) {
    stream_->run([&order, task] { order.push_back(task); });
    stream_->wait(nullptr);
    expected.push_back(task);
  }
  stream_.reset();
  EXPECT_EQ(order, expected);
}

TEST_P(EitherStream, CopiesExactlyTheBytesAskedFor) {
  std::vector<uint32_t> from(200'000);
  std::iota(from.begin(), from.end(), 0x01010101U);
  for (const int64_t bytes : {0, 1, 262'144, 600'001}) {
    std::vector<uint32_t> to(from.size());
    std::vector<uint32_t> expected(from.size());
    std::memcpy(expected.data(), from.data(), bytes);
    stream_->copy(to.data(), from.data(), bytes);
    stream_->synchronize();
    EXPECT_TRUE(to == expected) << bytes << " bytes";
  }
}

TEST_P(EitherStream, HasAlignedStagingMemoryThatOutlivesTheDevice) {
  const std::shared_ptr<std::byte> memory = device_->allocate_staging(1000);
  stream_.reset();
  device_.reset();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory.get()) % 64, 0);
  std::memset(memory.get(), 7, 1000);
  EXPECT_EQ(memory.get()[999], std::byte{7});
}

TEST_P(EitherStream, RunsOnTheCallingThreadOnlyIfSynchronous) {
  std::thread::id transfer;
  std::thread::id compute;
  stream_->run([&] { transfer = std::this_thread::get_id(); });
  device_->compute_stream().run([&] { compute = std::this_thread::get_id(); });
  EXPECT_EQ(compute, std::this_thread::get_id());
  stream_->synchronize();
  EXPECT_EQ(transfer == compute, GetParam() == Transfers::kSync);
}

TEST_P(EitherStream, ReportsAFailureWithItsType) {
  const auto fail = [&] {
    stream_->run(fail_to_write);
    stream_->synchronize();
  };
  EXPECT_THAT(fail, Refuses("the disk is full"));
}

INSTANTIATE_TEST_SUITE_P(Cpu, EitherStream, ::testing::Values(Transfers::kAsync, Transfers::kSync));

class AsyncStreams : public ::testing::Test {
 protected:
  std::shared_ptr<Device> device_ = cpu_device(Transfers::kAsync);
  std::unique_ptr<Stream> first_ = device_->make_stream();
  std::unique_ptr<Stream> second_ = device_->make_stream();
};

TEST_F(AsyncStreams, AreOrderedByEventsAlone) {
  std::vector<int> order;
  Gate gate(*first_);
  first_->run([&] { order.push_back(2); });
  second_->run([&] { order.push_back(1); });
  const EventPtr independent = second_->record();
  second_->wait(first_->record());
  second_->run([&] { order.push_back(3); });

  independent->synchronize();
  gate.open();
  device_->compute_stream().wait(second_->record());
  EXPECT_THAT(order, ElementsAre(1, 2, 3));
}

TEST_F(AsyncStreams, AnEventIgnoresLaterWorkAndOutlivesItsStream) {
  int value = 0;
  first_->run([&] { value = 1; });
  const EventPtr event = first_->record();
  Gate gate(*first_);
  first_->run([&] { value = 2; });
  event->synchronize();
  EXPECT_EQ(value, 1);

  gate.open();
  first_.reset();
  event->synchronize();
  EXPECT_EQ(value, 2);
}

TEST_F(AsyncStreams, AFailureSkipsTheRestAndReachesEveryLaterEvent) {
  bool ran = false;
  const EventPtr before = first_->record();
  first_->run(fail_to_write);
  first_->run([&] { ran = true; });
  const EventPtr after = first_->record();
  second_->wait(after);
  second_->run([&] { ran = true; });

  EXPECT_THAT([&] { second_->synchronize(); }, Refuses("the disk is full"));
  EXPECT_THAT([&] { first_->synchronize(); }, Refuses("the disk is full"));
  EXPECT_THAT([&] { after->synchronize(); }, Refuses("the disk is full"));
  EXPECT_THAT([&] { device_->compute_stream().wait(after); }, Refuses("the disk is full"));
  EXPECT_NO_THROW(before->synchronize());
  EXPECT_FALSE(ran);
}

class DrivenStreams : public ::testing::Test {
 protected:
  WorkerStream first_{std::make_unique<DriverStream>()};
  WorkerStream second_{std::make_unique<DriverStream>()};
};

TEST_F(DrivenStreams, ASlowTaskHoldsUpNoOtherStream) {
  const int from = 7;
  int to = 0;
  Gate gate(first_);
  second_.copy(&to, &from, sizeof(to));
  second_.run([&] { ++to; });
  second_.synchronize();
  EXPECT_EQ(to, 8);
  gate.open();
}

TEST_F(DrivenStreams, AnEventIsIssuedAfterTheTasksBeforeItButAheadOfTheCopies) {
  int from = 0;
  int to = 0;
  first_.run([&] { from = 7; });
  first_.copy(&to, &from, sizeof(to));
  const EventPtr issued = WorkerStream::issued(first_.record());
  EXPECT_EQ(from, 7);
  EXPECT_EQ(to, 0);
  issued->synchronize();
  EXPECT_EQ(to, 7);
}

TEST_F(DrivenStreams, HoldsAnObjectUntilTheWorkBeforeItIsIssued) {
  auto object = std::make_shared<int>();
  const std::weak_ptr<int> watched = object;
  Gate gate(first_);
  first_.hold(std::move(object));
  EXPECT_FALSE(watched.expired());
  gate.open();
  WorkerStream::issued(first_.record());
  EXPECT_TRUE(watched.expired());
}

TEST_F(DrivenStreams, AFailureCallsOffTheCopiesThatWaitForIt) {
  const int from = 7;
  int to = 0;
  first_.run(fail_to_write);
  second_.wait(first_.record());
  second_.copy(&to, &from, sizeof(to));
  EXPECT_THAT([&] { second_.synchronize(); }, Refuses("the disk is full"));
  second_.driven().synchronize();
  EXPECT_EQ(to, 0);
}

}  // namespace
}  // namespace hindsight::test
