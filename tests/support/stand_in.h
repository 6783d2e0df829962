#pragma once

#include <algorithm>
#include <bitset>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <hindsight/core/memory.h>
#include <hindsight/core/timers.h>
#include <hindsight/runtime/accelerator.h>
#include <hindsight/tests/support/scripted_stream.h>

namespace hindsight::test {

/// Reads as NaN, or as the index -1.
inline constexpr std::byte kPoison{0xff};

/// The least forgiving GPU that the interface allows. Its memory is its own, and holds poison both
/// before its first use and from the moment that an allocator could hand it out again. Its streams
/// run as late as their events let them, and copy to and from no host memory but staging buffers.
class StandIn final : public Accelerator {
 public:
  /// What the device has seen so far.
  struct Ledger {
    int64_t copies_to_host = 0;
    int64_t copies_to_device = 0;
    int64_t uploaded_bytes = 0;
    int64_t gathered_bytes = 0;
    int64_t staging_buffers = 0;
    int64_t staging_bytes = 0;
    int64_t bytes = 0;
    int64_t peak_bytes = 0;
    // Every block stays allocated, so that a late access finds poison and no other block.
    std::vector<std::unique_ptr<std::vector<std::byte>>> blocks;
    std::map<const std::byte*, int64_t, std::greater<>> on_device;
    std::map<const std::byte*, PageBuffer, std::greater<>> staging;
  };

  /// Bit `i` of `lazy` says whether stream `i` runs late, or at once. Stream 0 computes, and must
  /// not be late under LibTorch, whose operations run at once. The last bit holds for all the rest.
  explicit StandIn(std::bitset<3> lazy = 0b110, int64_t capacity = int64_t{1} << 30)
      : lazy_(lazy), capacity_(capacity), compute_(lazy.test(0), ledger_) {
    compute_.computes = true;
  }

  const Ledger& ledger() const { return *ledger_; }

  std::string name() const override { return "standin:0"; }
  Stream& compute_stream() override { return compute_; }
  std::unique_ptr<Stream> make_stream() override {
    streams_ = std::min(streams_ + 1, lazy_.size() - 1);
    return std::make_unique<CheckedStream>(lazy_.test(streams_), ledger_);
  }

  std::shared_ptr<std::byte> allocate_staging(int64_t bytes) override {
    PageBuffer pages(std::max<int64_t>(bytes, 1));
    std::byte* start = pages.data();
    ledger_->staging.emplace(start, std::move(pages));
    ++ledger_->staging_buffers;
    ledger_->staging_bytes += bytes;
    return {start,
            [bytes, ledger = ledger_](std::byte* freed) { std::fill_n(freed, bytes, kPoison); }};
  }

  DeviceMemory allocate(Stream& stream, int64_t bytes) override {
    const auto locked = Backlog::lock();
    auto block = std::make_unique<std::vector<std::byte>>(bytes, kPoison);
    std::byte* start = ledger_->blocks.emplace_back(std::move(block))->data();
    ledger_->on_device[start] = bytes;
    ledger_->bytes += bytes;
    ledger_->peak_bytes = std::max(ledger_->peak_bytes, ledger_->bytes);
    return {start, Release{ledger_, bytes, &stream == &compute_ ? compute_.backlog() : nullptr}};
  }
  void retain(Stream& stream, const DeviceMemory& memory) override {
    if (&stream == &compute_) {
      std::get_deleter<Release>(memory)->computation = compute_.backlog();
    } else {
      dynamic_cast<ScriptedStream&>(stream).backlog()->add([memory] {});
    }
  }

  void gather(Stream& stream, const RowGather& rows) override {
    const int64_t row_bytes = rows.width * int64_t{sizeof(float)};
    ledger_->gathered_bytes += rows.rows * row_bytes;
    stream.run([rows] {
      for (int64_t r = 0; r < rows.rows; ++r)
        std::copy_n(rows.from + (rows.ids[r] * rows.width), rows.width, rows.to + (r * rows.width));
    });
  }
  bool can_gather_from(const void* staging) const override {
    return ledger_->staging.contains(static_cast<const std::byte*>(staging));
  }

  std::unique_ptr<Recorder> make_recorder() override { return recorder_maker()(); }
  /// It needs LibTorch, so enable_stand_in_tensors sets it.
  static std::function<std::unique_ptr<Recorder>()>& recorder_maker() {
    static std::function<std::unique_ptr<Recorder>()> maker;
    return maker;
  }

  EventPtr record_time() override { return std::make_shared<Moment>(); }
  double seconds_between(const Event& earlier, const Event& later) override {
    return dynamic_cast<const Moment&>(later).seconds -
           dynamic_cast<const Moment&>(earlier).seconds;
  }
  /// With LibTorch, each launch takes the device a second.
  static std::function<double()>& clock() {
    static std::function<double()> read = process_seconds;
    return read;
  }

  int64_t free_bytes() const override { return capacity_ - ledger_->bytes; }
  int64_t peak_bytes() const override { return ledger_->peak_bytes; }

 private:
  struct Moment final : Event {
    double seconds = clock()();
    void synchronize() const override {}
  };

  class CheckedStream final : public ScriptedStream {
   public:
    CheckedStream(bool lazy, std::shared_ptr<Ledger> ledger)
        : ScriptedStream(lazy), ledger_(std::move(ledger)) {}
    // Before the ledger can go.
    ~CheckedStream() override { backlog()->run_until(backlog()->queued); }

    // The source of a copy within the device may be a tensor, whose memory is not in the ledger.
    void copy(void* to, const void* from, int64_t bytes) override {
      if (bytes == 0) return;
      const bool upload = staged(from, bytes) && on_device(to, bytes);
      const bool download = on_device(from, bytes) && staged(to, bytes);
      const bool within = computes && on_device(to, bytes);
      EXPECT_TRUE(upload || download || within) << "a copy of unpinned memory, or out of bounds";
      ledger_->copies_to_host += download ? 1 : 0;
      ledger_->copies_to_device += upload ? 1 : 0;
      ledger_->uploaded_bytes += upload ? bytes : 0;
      ScriptedStream::copy(to, from, bytes);
    }

    // As on a GPU, the host learns of a failure before the computation can go on without its rows.
    void wait(const EventPtr& event) override {
      ScriptedStream::wait(event);
      if (computes && !backlog()->lazy) synchronize();
    }

    bool computes = false;

   private:
    bool on_device(const void* data, int64_t bytes) const {
      const auto* start = static_cast<const std::byte*>(data);
      const auto found = ledger_->on_device.lower_bound(start);
      return found != ledger_->on_device.end() && start + bytes <= found->first + found->second;
    }
    bool staged(const void* data, int64_t bytes) const {
      const auto* start = static_cast<const std::byte*>(data);
      const auto found = ledger_->staging.lower_bound(start);
      return found != ledger_->staging.end() &&
             start + bytes <= found->first + found->second.size();
    }

    std::shared_ptr<Ledger> ledger_;
  };

  // Poisons a block at once, or if the computation uses it, once that has done what is queued.
  struct Release {
    std::shared_ptr<Ledger> ledger;
    int64_t bytes;
    std::shared_ptr<Backlog> computation;

    void operator()(std::byte* block) const {
      const auto poison = [block, ledger = ledger, bytes = bytes] {
        std::fill_n(block, bytes, kPoison);
        ledger->bytes -= bytes;
      };
      const auto locked = Backlog::lock();
      if (computation) {
        computation->add(poison);
      } else {
        poison();
      }
    }
  };

  std::bitset<3> lazy_;
  int64_t capacity_;
  size_t streams_ = 0;
  std::shared_ptr<Ledger> ledger_ = std::make_shared<Ledger>();
  CheckedStream compute_;
};

}  // namespace hindsight::test
