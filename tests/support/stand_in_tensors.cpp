#include <atomic>
#include <cstring>
#include <limits>
#include <list>
#include <mutex>

#include <ATen/EmptyTensor.h>
#include <ATen/autocast_mode.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>

#include <hindsight/core/random.h>
#include <hindsight/kernels/device/launch.h>
#include <hindsight/tests/support/stand_in.h>
#include <hindsight/tests/support/stand_in_tensors.h>

namespace hindsight::test {
namespace {

constexpr auto kStandInType = c10::DeviceType::PrivateUse1;

c10::Device stand_in_device() { return {kStandInType, 0}; }

// As a CUDA graph does, it repeats each operation on the very addresses that it saw.
struct Tape {
  std::vector<std::function<void()>> operations;
  std::vector<std::shared_ptr<void>> blocks;
};

// Autograd's thread uses the device too.
struct DeviceState {
  std::atomic<int64_t> read_backs = 0;
  std::atomic<int64_t> blocking_uploads = 0;
  std::atomic<int64_t> operations = 0;
  std::atomic<int64_t> replays = 0;
  std::atomic<bool> jitters = false;
  Tape* tape = nullptr;
};

DeviceState& device_state() {
  static DeviceState state;
  return state;
}

// The fallback's own trips to the host are no read-backs.
int& fallback_depth() {
  thread_local int depth = 0;
  return depth;
}

Tape* open_tape() { return fallback_depth() == 0 ? device_state().tape : nullptr; }

void count_read_back() {
  TORCH_CHECK(open_tape() == nullptr, "operation not permitted when stream is capturing");
  ++device_state().read_backs;
}

struct OneDeviceGuard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kStandInType; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return stand_in_device(); }
  c10::Device exchangeDevice(c10::Device) const override { return stand_in_device(); }
  void setDevice(c10::Device) const override {}
  void uncheckedSetDevice(c10::Device) const noexcept override {}
  c10::Stream getStream(c10::Device) const override {
    return c10::Stream(c10::Stream::DEFAULT, stand_in_device());
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
};
// At once, because autograd counts the devices only before its first backward pass.
C10_REGISTER_GUARD_IMPL(PrivateUse1, OneDeviceGuard);

struct StandInHooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
};

struct PoisonedAllocator final : c10::Allocator {
  static PoisonedAllocator* instance() {
    static auto* const allocator = new PoisonedAllocator();
    return allocator;
  }

  c10::DataPtr allocate(size_t bytes) override {
    void* block = c10::alloc_cpu(bytes);
    if (bytes > 0) std::memset(block, 0xff, bytes);
    auto* owner = new std::shared_ptr<void>(block, &c10::free_cpu);
    if (device_state().tape != nullptr) device_state().tape->blocks.push_back(*owner);
    return {block, owner, [](void* held) { delete static_cast<std::shared_ptr<void>*>(held); },
            stand_in_device()};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

at::Tensor host_view(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

at::Tensor make_empty(at::IntArrayRef size, std::optional<at::ScalarType> type,
                      std::optional<at::Layout>, std::optional<at::Device>, std::optional<bool>,
                      std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(size, PoisonedAllocator::instance(),
                                   c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                   c10::dtype_or_default(type), format);
}

at::Tensor make_strided(at::IntArrayRef size, at::IntArrayRef stride,
                        std::optional<at::ScalarType> type, std::optional<at::Layout>,
                        std::optional<at::Device>, std::optional<bool>) {
  return at::detail::empty_strided_generic(size, stride, PoisonedAllocator::instance(),
                                           c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                           c10::dtype_or_default(type));
}

at::Tensor copy_from(const at::Tensor& from, const at::Tensor& to, bool /*non_blocking*/) {
  if (to.is_cpu() && fallback_depth() == 0) count_read_back();
  // A GPU takes a single number as a kernel's argument.
  if (from.is_cpu() && from.dim() > 0 && fallback_depth() == 0) ++device_state().blocking_uploads;
  if (!from.is_cpu() && !to.is_cpu()) ++device_state().operations;
  if (to.numel() == 0) return to;
  const auto copy = [source = host_view(from).detach(), target = host_view(to).detach()] {
    target.copy_(source);
  };
  copy();
  if (Tape* tape = open_tape()) {
    TORCH_CHECK(!from.is_cpu(), "an upload while the stream is capturing");
    tape->operations.emplace_back(copy);
  }
  return to;
}

at::Tensor copy_from_and_resize(const at::Tensor& from, const at::Tensor& to) {
  if (to.sizes() != from.sizes()) at::native::resize_(to, from.sizes());
  return copy_from(from, to, false);
}

at::Scalar read_scalar(const at::Tensor& tensor) {
  count_read_back();
  return host_view(tensor).item();
}

// LibTorch has this product only for CUDA.
at::Tensor widening_product(const at::Tensor& a, const at::Tensor& b, at::ScalarType type) {
  TORCH_CHECK(a.is_privateuseone() && b.is_privateuseone() && a.scalar_type() == at::kBFloat16 &&
              b.scalar_type() == at::kBFloat16 && type == at::kFloat);
  ++device_state().operations;
  at::Tensor out = a.new_empty({a.size(0), b.size(1)}, type);
  const auto multiply = [type, left = host_view(a), right = host_view(b), to = host_view(out)] {
    to.copy_(left.to(type).mm(right.to(type)));
  };
  multiply();
  if (Tape* tape = open_tape()) tape->operations.emplace_back(multiply);
  return out;
}

void refuse_host_tensor(const c10::OperatorHandle& operation, const at::Tensor& tensor) {
  TORCH_CHECK(!tensor.defined() || !tensor.is_cpu() || tensor.dim() == 0, operation.schema().name(),
              ": expected all tensors to be on the same device");
}

// Our kernels pass LibTorch by, so the last bit of a matrix product moves in place of a sum's.
void jitter(const at::Tensor& product, int64_t seed) {
  const auto units = static_cast<float>(Random(RandomKey(seed)).below(3) - 1);
  host_view(product).mul_(1 + (units * std::numeric_limits<float>::epsilon()));
}

torch::jit::Stack host_views(std::span<const c10::IValue> values) {
  torch::jit::Stack views(values.begin(), values.end());
  for (c10::IValue& value : views) {
    if (value.isTensor() && value.toTensor().defined()) value = host_view(value.toTensor());
    if (!value.isTensorList()) continue;
    std::vector<at::Tensor> tensors = value.toTensorVector();
    std::ranges::transform(tensors, tensors.begin(), host_view);
    value = tensors;
  }
  return views;
}

// Runs it on the same memory again. Outputs may have been resized since `arguments` were taken.
std::function<void()> repetition(const c10::OperatorHandle& operation,
                                 const torch::jit::Stack& arguments,
                                 std::span<const c10::IValue> results) {
  return [operation, inputs = host_views(arguments), outputs = host_views(results)] {
    torch::jit::Stack stack = inputs;
    operation.callBoxed(stack);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].isTensor() && outputs[i].toTensor().defined())
        outputs[i].toTensor().copy_(stack[i].toTensor());
    }
  };
}

void compute_on_the_host(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  const std::span arguments = std::span(*stack).last(operation.schema().arguments().size());
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor()) refuse_host_tensor(operation, argument.toTensor());
    if (!argument.isTensorList()) continue;
    for (const at::Tensor& tensor : argument.toTensorVector())
      refuse_host_tensor(operation, tensor);
  }
  // Its schema does not say that it changes the running statistics, so no copy would come back.
  if (operation.schema().name() == "aten::native_batch_norm") {
    for (c10::IValue& running : arguments.subspan(3, 2)) {
      if (running.isTensor() && running.toTensor().defined())
        running = host_view(running.toTensor());
    }
  }
  // A GPU must tell the host how large the result is.
  if (operation.schema().name() == "aten::nonzero") count_read_back();
  Tape* tape = open_tape();
  torch::jit::Stack given;
  if (tape != nullptr) given.assign(arguments.begin(), arguments.end());
  ++fallback_depth();
  const std::shared_ptr<void> leave(nullptr, [](void*) { --fallback_depth(); });
  at::native::cpu_fallback(operation, stack);
  if (tape != nullptr) {
    const std::span results = std::span(*stack).last(operation.schema().returns().size());
    tape->operations.push_back(repetition(operation, given, results));
  }
  const int64_t number = device_state().operations++;
  if (device_state().jitters && operation.schema().name().ends_with("mm"))
    jitter(stack->back().toTensor(), number);
}

void note_launch(const device::Element& element, int64_t count) {
  ++device_state().operations;
  if (Tape* tape = open_tape())
    tape->operations.emplace_back([element, count] { device::launch(element, count, at::kCPU); });
}

class TapeRecorder final : public Recorder {
 public:
  Replay record(const std::function<void()>& work) override {
    Tape& tape = tapes_.emplace_back();
    device_state().tape = &tape;
    const std::shared_ptr<void> close(nullptr, [](void*) { device_state().tape = nullptr; });
    work();
    return [&tape] {
      const at::NoGradGuard no_gradients;
      ++device_state().operations;
      ++device_state().replays;
      for (const auto& operation : tape.operations) operation();
    };
  }

 private:
  std::list<Tape> tapes_;
};

}  // namespace

void enable_stand_in_tensors() {
  static std::once_flag once;
  std::call_once(once, [] {
    c10::register_privateuse1_backend("standin");
    at::RegisterPrivateUse1HooksInterface(new StandInHooks());
    c10::SetAllocator(kStandInType, PoisonedAllocator::instance());
    device::watch_launches(note_launch);
    StandIn::clock() = [] { return static_cast<double>(stand_in_launches()); };
    StandIn::recorder_maker() = [] { return std::make_unique<TapeRecorder>(); };
  });
}

int64_t stand_in_read_backs() { return device_state().read_backs; }
int64_t stand_in_blocking_uploads() { return device_state().blocking_uploads; }
int64_t stand_in_launches() { return device_state().operations; }
int64_t stand_in_replays() { return device_state().replays; }
void set_stand_in_jitter(bool jitters) { device_state().jitters = jitters; }

// NOLINTBEGIN: LibTorch's macros
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", make_empty);
  library.impl("empty_strided", make_strided);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", copy_from_and_resize);
  library.impl("_local_scalar_dense", read_scalar);
  library.impl("mm.dtype", widening_product);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("resize_", at::native::resize_);
  // So that Module::to moves parameters in place, as it does to a GPU.
  library.impl("_has_compatible_shallow_copy_type",
               [](const at::Tensor&, const at::Tensor&) { return true; });
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&compute_on_the_host>());
}

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {
  KERNEL_PRIVATEUSEONE(linear, lower_precision_fp)
  KERNEL_PRIVATEUSEONE(mm, lower_precision_fp)
}
// NOLINTEND

}  // namespace hindsight::test
