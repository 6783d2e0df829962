#include <numeric>

#include <hindsight/runtime/uploader.h>
#include <hindsight/tests/support/stand_in.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

TEST(OpenAccelerator, GivesTheCpuOrSaysWhyThereIsNoSuchGpu) {
  const GpuSupport support = gpu_support();
  EXPECT_EQ(open_accelerator("cpu"), nullptr);
  EXPECT_EQ(device_name(open_accelerator("auto").get()), support.gpus.empty() ? "cpu" : "cuda:0");
  EXPECT_THAT([] { open_accelerator("cuda:99"); },
              Refuses("'cuda:99' is not available", support.why_none));
  for (const std::string name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_THAT([&] { open_accelerator(name); }, Refuses("cuda:N", "'" + name + "'"));
  }
}

// Sends `first`, `first + 1` and so on. The computation reads them, and drops them at once.
void upload_and_read(Uploader& uploader, int32_t first, std::vector<int32_t>& seen) {
  const auto count_up = [first](int64_t begin, int64_t end, std::byte* to) {
    auto* numbers = reinterpret_cast<int32_t*>(to);
    std::iota(numbers, numbers + (end - begin), first + static_cast<int32_t>(begin));
  };
  Arrival arrival;
  const DeviceMemory memory = uploader.send(std::ssize(seen), sizeof(int32_t), count_up, arrival);
  arrival.join(uploader.accelerator());
  uploader.accelerator().compute_stream().run(
      [&seen, from = reinterpret_cast<int32_t*>(memory.get())] {
        std::copy_n(from, seen.size(), seen.begin());
      });
}

TEST(Uploader, SendsArraysOfAnySizeThroughItsRingWhicheverStreamRunsLate) {
  for (uint64_t lazy = 0; lazy < 8; ++lazy) {
    SCOPED_TRACE(fmt::format("lazy streams {:03b}", lazy));
    const auto device = std::make_shared<StandIn>(lazy);
    Uploader uploader(device, /*buffer_bytes=*/130);
    std::vector<std::vector<int32_t>> seen;
    for (const size_t size : {0, 1, 4, 5, 32, 33, 230, 2}) seen.emplace_back(size);
    for (auto& numbers : seen)
      upload_and_read(uploader, 100 * static_cast<int32_t>(numbers.size()), numbers);
    device->compute_stream().synchronize();
    for (const auto& numbers : seen) {
      for (size_t i = 0; i < numbers.size(); ++i) EXPECT_EQ(numbers[i], (100 * numbers.size()) + i);
    }
    EXPECT_EQ(device->ledger().staging_buffers, Uploader::kBuffers);

    Arrival arrival;
    EXPECT_THAT([&] { uploader.send(1, 131, {}, arrival); }, Refuses("131 bytes", "most is 130"));
  }
}

TEST(Uploader, FillsTheWholeRingBeforeItWaitsForACopy) {
  // Fills run at once, and copies only when something waits for them.
  const auto device = std::make_shared<StandIn>(0b100);
  Uploader uploader(device, /*buffer_bytes=*/64);
  const auto ones = [](int64_t begin, int64_t end, std::byte* to) {
    std::fill_n(to, end - begin, std::byte{1});
  };
  Arrival arrival;
  const DeviceMemory first = uploader.send(64 * Uploader::kBuffers, 1, ones, arrival);
  EXPECT_EQ(*first, kPoison);
  uploader.send(1, 1, ones, arrival);
  EXPECT_EQ(*first, std::byte{1});
  EXPECT_EQ(first.get()[64], kPoison);
}

}  // namespace
}  // namespace hindsight::test
