// Each member here is one or two CUDA calls. What is ordered after what is decided by the callers,
// which the tests run on the CPU.

#include <algorithm>
#include <optional>

#include <ATen/Context.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <nvtx3/nvToolsExt.h>

#include <hindsight/core/parallel.h>
#include <hindsight/runtime/cuda/gather.h>
#include <hindsight/runtime/cuda/recorder.h>
#include <hindsight/runtime/cuda/status.h>
#include <hindsight/runtime/gpu.h>
#include <hindsight/runtime/worker_stream.h>

namespace hindsight {
namespace {

using cuda::check;
using cuda::check_in_destructor;

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(c10::cuda::CUDAStream stream, unsigned flags = cudaEventDisableTiming) {
    const c10::cuda::CUDAGuard device(stream.device_index());
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, flags), "cudaEventCreateWithFlags");
    event_.reset(event);
    check(cudaEventRecord(event, stream), "cudaEventRecord");
  }

  cudaEvent_t handle() const { return event_.get(); }
  void synchronize() const override {
    check(cudaEventSynchronize(handle()), "cudaEventSynchronize");
  }

 private:
  // CUDA keeps an event that streams still wait for.
  struct Destroy {
    void operator()(cudaEvent_t event) const {
      check_in_destructor(cudaEventDestroy(event), "cudaEventDestroy");
    }
  };
  std::unique_ptr<CUevent_st, Destroy> event_;
};

// Host work runs on the calling thread. The driver's host functions would not do, since it may run
// those of all streams one after another.
class CudaStream final : public Stream {
 public:
  // Stands for whichever stream is current at each call, which is where kernels are launched.
  explicit CudaStream(c10::DeviceIndex device) : device_(device) {}
  explicit CudaStream(c10::cuda::CUDAStream own) : device_(own.device_index()), own_(own) {}
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override {
    try {
      const c10::cuda::CUDAGuard device(device_);
      check_in_destructor(own_ ? cudaStreamSynchronize(*own_) : cudaDeviceSynchronize(),
                          "waiting for the GPU");
    } catch (const c10::Error&) {  // The GPU has failed already, and runs nothing more.
      check_in_destructor(cudaErrorUnknown, "cudaSetDevice");
    }
  }

  c10::cuda::CUDAStream handle() const {
    return own_ ? *own_ : c10::cuda::getCurrentCUDAStream(device_);
  }

  void run(std::function<void()> task) override {
    // The default stream's handle means that of the current device, hence the guards.
    const c10::cuda::CUDAGuard device(device_);
    check(cudaStreamSynchronize(handle()), "cudaStreamSynchronize");
    task();
  }
  void copy(void* to, const void* from, int64_t bytes) override {
    if (bytes == 0) return;
    const c10::cuda::CUDAGuard device(device_);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle()), "cudaMemcpyAsync");
  }
  void wait(const EventPtr& event) override {
    const EventPtr recorded = WorkerStream::issued(event);
    if (!recorded) return;
    const c10::cuda::CUDAGuard device(device_);
    check(cudaStreamWaitEvent(handle(), dynamic_cast<const CudaEvent&>(*recorded).handle(), 0),
          "cudaStreamWaitEvent");
  }
  EventPtr record() override { return std::make_shared<CudaEvent>(handle()); }

 private:
  c10::DeviceIndex device_;
  std::optional<c10::cuda::CUDAStream> own_;
};

c10::cuda::CUDAStream handle_of(Stream& stream) {
  const auto* worker = dynamic_cast<WorkerStream*>(&stream);
  return dynamic_cast<CudaStream&>(worker != nullptr ? worker->driven() : stream).handle();
}

// The deleter of a DeviceMemory, through which `retain` finds the allocator's own handle.
struct CachedBlock {
  std::shared_ptr<c10::DataPtr> block;
  void operator()(std::byte*) const { block->clear(); }
};

class Gpu final : public Accelerator {
 public:
  Gpu(c10::DeviceIndex index, Transfers transfers, Reporter reporter)
      : index_(index), transfers_(transfers), reporter_(std::move(reporter)), compute_(index) {}

  std::string name() const override { return fmt::format("cuda:{}", int{index_}); }
  Stream& compute_stream() override { return compute_; }

  std::unique_ptr<Stream> make_stream() override {
    if (transfers_ == Transfers::kSync) return std::make_unique<CudaStream>(index_);
    // LibTorch's pooled streams do not wait for the default stream.
    auto stream =
        std::make_unique<CudaStream>(c10::cuda::getStreamFromPool(/*isHighPriority=*/true, index_));
    // The cores are idle while a GPU computes. Pulls, pushes, uploads and assembly share them.
    auto worker =
        std::make_unique<WorkerStream>(std::move(stream), std::max(thread_count() / 4, 1));
    // A new thread starts on the first GPU, where freeing an event would open a context.
    worker->run([index = index_] { c10::cuda::set_device(index); });
    return worker;
  }

  std::shared_ptr<std::byte> allocate_staging(int64_t bytes) override {
    const c10::cuda::CUDAGuard device(index_);
    std::shared_ptr<std::byte> pages = cpu_device(Transfers::kSync)->allocate_staging(bytes);
    if (bytes == 0) return pages;
    const cudaError_t status = cudaHostRegister(pages.get(), bytes, cudaHostRegisterPortable);
    if (status == cudaSuccess) {
      return {pages.get(), [pages](std::byte* pinned) {
                check_in_destructor(cudaHostUnregister(pinned), "cudaHostUnregister");
              }};
    }
    cudaGetLastError();
    reporter_.notice(
        fmt::format("pinning {} MiB was refused ({}); copies of that memory will be slower",
                    bytes >> 20, cudaGetErrorString(status)));
    return pages;
  }

  // The caching allocator ties a block to the stream that is current when it is allocated.
  DeviceMemory allocate(Stream& stream, int64_t bytes) override {
    const c10::cuda::CUDAStreamGuard current(handle_of(stream));
    const auto block =
        std::make_shared<c10::DataPtr>(c10::cuda::CUDACachingAllocator::get()->allocate(bytes));
    return {static_cast<std::byte*>(block->get()), CachedBlock{block}};
  }
  void retain(Stream& stream, const DeviceMemory& memory) override {
    c10::cuda::CUDACachingAllocator::recordStream(*std::get_deleter<CachedBlock>(memory)->block,
                                                  handle_of(stream));
    // At the release the allocator waits only for what CUDA has been given by then.
    if (auto* worker = dynamic_cast<WorkerStream*>(&stream)) worker->hold(memory);
  }

  void gather(Stream& stream, const RowGather& rows) override {
    if (rows.rows == 0) return;
    const auto launch = [rows, handle = handle_of(stream)] {
      const c10::cuda::CUDAGuard device(handle.device_index());
      check(cuda::launch_gather(rows, handle), "a gather's launch");
    };
    auto* worker = dynamic_cast<WorkerStream*>(&stream);
    worker != nullptr ? worker->issue(launch) : launch();
  }
  bool can_gather_from(const void* staging) const override {
    const c10::cuda::CUDAGuard device(index_);
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, staging), "cudaPointerGetAttributes");
    return found.type == cudaMemoryTypeHost && found.devicePointer == staging;
  }

  std::unique_ptr<Recorder> make_recorder() override { return cuda::graph_recorder(index_); }

  EventPtr record_time() override {
    return std::make_shared<CudaEvent>(compute_.handle(), cudaEventDefault);
  }
  double seconds_between(const Event& earlier, const Event& later) override {
    later.synchronize();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, dynamic_cast<const CudaEvent&>(earlier).handle(),
                               dynamic_cast<const CudaEvent&>(later).handle()),
          "cudaEventElapsedTime");
    return milliseconds / 1e3;
  }

  int64_t free_bytes() const override {
    const c10::cuda::CUDAGuard device(index_);
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    const auto stats = c10::cuda::CUDACachingAllocator::getDeviceStats(index_);
    return static_cast<int64_t>(free) + stats.reserved_bytes[kAllPools].current -
           stats.allocated_bytes[kAllPools].current;
  }
  int64_t peak_bytes() const override {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(index_).reserved_bytes[kAllPools].peak;
  }

 private:
  static constexpr auto kAllPools = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

  c10::DeviceIndex index_;
  Transfers transfers_;
  Reporter reporter_;
  CudaStream compute_;
};

}  // namespace

GpuSupport gpu_support() {
  GpuSupport support{.built = true};
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    count = 0;
    support.why_none =
        status == cudaErrorInsufficientDriver
            ? fmt::format("no NVIDIA driver for CUDA {} is installed", CUDART_VERSION / 1000)
            : fmt::format("CUDA reports: {}", cudaGetErrorString(status));
  }
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "cudaGetDeviceProperties");
    support.gpus.emplace_back(std::data(properties.name));
  }
  return support;
}

std::shared_ptr<Accelerator> open_gpu(int index, Transfers transfers, const Reporter& reporter) {
  at::globalContext().lazyInitDevice(c10::DeviceType::CUDA);  // Sets up the caching allocator.
  return std::make_shared<Gpu>(static_cast<c10::DeviceIndex>(index), transfers, reporter);
}

void TraceRange::begin(const char* name) { nvtxRangePushA(name); }
void TraceRange::end() { nvtxRangePop(); }

}  // namespace hindsight
