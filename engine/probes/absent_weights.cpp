#include <algorithm>

#include <ATen/ops/empty.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/util/accumulate.h>
#include <torch/library.h>

#include <hindsight/engine/probes/absent_weights.h>
#include <hindsight/engine/storage/resources.h>

namespace hindsight {
namespace {

// LibTorch reserves this key for building modules without their weights.
constexpr c10::DispatchKey kRationing = c10::DispatchKey::DeferredInit;

// The bytes that this thread's new tensors may still take.
int64_t& ration() {
  thread_local int64_t bytes = 0;
  return bytes;
}

// Every factory, such as zeros or randn, gets its memory from this operator.
at::Tensor rationed_empty(at::IntArrayRef size, std::optional<at::ScalarType> type,
                          std::optional<at::Layout> layout, std::optional<at::Device> device,
                          std::optional<bool> pinned, std::optional<at::MemoryFormat> format) {
  constexpr int64_t kAlwaysGranted = 4096;
  const c10::impl::ExcludeDispatchKeyGuard once(kRationing);
  const auto bytes = static_cast<int64_t>(c10::multiply_integers(size) *
                                          c10::elementSize(c10::dtype_or_default(type)));
  const bool counts = bytes > kAlwaysGranted && c10::device_or_default(device).is_cpu();
  if (counts) ration() -= bytes;
  if (!counts || ration() >= 0) return at::empty(size, type, layout, device, pinned, format);
  at::Tensor absent = at::empty(size, type, layout, at::Device(at::kMeta), pinned, format);
  absent.storage().unsafeGetStorageImpl()->set_throw_on_mutable_data_ptr();
  return absent;
}

struct RationingKernels {
  RationingKernels() {
    others.fallback(torch::CppFunction::makeFallthrough());
    factories.impl("empty.memory_format", rationed_empty);
  }
  torch::Library others{torch::Library::IMPL, "_", kRationing, __FILE__, __LINE__};
  torch::Library factories{torch::Library::IMPL, "aten", kRationing, __FILE__, __LINE__};
};

// Null if the model's constructor cannot do without the tensors that are denied to it.
std::shared_ptr<ScalableGNN> make_on_ration(
    const std::function<std::shared_ptr<ScalableGNN>()>& make, int64_t bytes) try {
  static const RationingKernels kernels;
  ration() = std::max<int64_t>(bytes, 0);
  const c10::impl::IncludeDispatchKeyGuard rationing(kRationing);
  return make();
} catch (const c10::Error&) {
  if (ration() >= 0) throw;
  return nullptr;
}

int64_t bytes_of_tensors(const std::vector<at::Tensor>& tensors, bool only_absent = false) {
  int64_t bytes = 0;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.defined() && (tensor.is_meta() || !only_absent))
      bytes += static_cast<int64_t>(tensor.nbytes());
  }
  return bytes;
}

}  // namespace

std::shared_ptr<ScalableGNN> make_within_budget(
    const std::function<std::shared_ptr<ScalableGNN>()>& make, const TrainOptions& options,
    int64_t data_bytes, bool trains) {
  const Resources resources(options.storage, data_bytes, {}, options.ranks);
  // The fewest copies of the weights that any plan has in RAM, beside the model itself.
  int64_t copies = trains ? 5 : 1;
  if (options.accelerator) copies = 0;
  const int64_t for_run = resources.allowance - resources.program_bytes;
  const int64_t for_now = resources.allowance - resources.held_bytes;
  auto model = make_on_ration(make, std::min(for_run / (copies + 1), for_now));
  if (ration() >= 0) return model;
  if (model) {
    const int64_t weights = bytes_of_tensors(model->parameters());
    const int64_t whole = weights + bytes_of_tensors(model->buffers());
    const bool too_large = whole + (copies * weights) > for_run || whole > for_now;
    if (too_large && absent_bytes(*model) > 0) return model;
  }
  // The ration may have gone on temporaries.
  model.reset();
  return make();
}

int64_t absent_bytes(const torch::nn::Module& model) {
  return bytes_of_tensors(model.parameters(), /*only_absent=*/true) +
         bytes_of_tensors(model.buffers(), /*only_absent=*/true);
}

}  // namespace hindsight
