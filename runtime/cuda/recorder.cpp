#include <list>

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <hindsight/runtime/cuda/recorder.h>
#include <hindsight/runtime/cuda/status.h>

namespace hindsight::cuda {
namespace {

// The graphs share their memory and cuBLAS's workspace, so they all end together.
class GraphRecorder final : public Recorder {
 public:
  explicit GraphRecorder(c10::DeviceIndex device)
      : stream_(c10::cuda::getStreamFromPool(/*isHighPriority=*/false, device)) {}

  Replay record(const std::function<void()>& work) override {
    at::cuda::CUDAGraph& graph = graphs_.emplace_back();
    capture(graph, work);
    graph.replay();
    return [&graph] { graph.replay(); };
  }

 private:
  // Nothing runs on this stream, which only stands in for one that cannot be captured. The threads
  // of the transfers go on calling CUDA meanwhile, hence the mode.
  void capture(at::cuda::CUDAGraph& graph, const std::function<void()>& work) const {
    const c10::cuda::CUDAStreamGuard current(stream_);
    graph.capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
    try {
      work();
    } catch (const c10::OutOfMemoryError&) {
      abandon(graph);
      throw;
    } catch (const std::exception& error) {
      abandon(graph);
      const std::string_view cause = error.what();
      throw Error("a step could not be recorded as a CUDA graph; turn replay-steps off ({})",
                  cause.substr(0, cause.find('\n')));
    }
    graph.capture_end();
  }

  void abandon(at::cuda::CUDAGraph& graph) const {
    try {
      graph.capture_end();
    } catch (const c10::Error&) {  // The work's own failure says more.
      cudaGetLastError();
      c10::cuda::CUDACachingAllocator::endAllocateToPool(stream_.device_index(), pool_);
    }
  }

  c10::cuda::CUDAStream stream_;
  c10::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  std::list<at::cuda::CUDAGraph> graphs_;
};

}  // namespace

std::unique_ptr<Recorder> graph_recorder(c10::DeviceIndex device) {
  return std::make_unique<GraphRecorder>(device);
}

}  // namespace hindsight::cuda
