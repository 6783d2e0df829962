#include <charconv>

#include <hindsight/core/error.h>
#include <hindsight/runtime/gpu.h>

namespace hindsight {
namespace {

int gpu_index(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cuda" || name == "auto") return 0;
  if (name.starts_with(kPrefix)) {
    int index = 0;
    const char* end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + kPrefix.size(), end, index);
    if (error == std::errc() && stop == end && index >= 0) return index;
  }
  throw InputError("device must be auto, cpu, cuda or cuda:N; got '{}'", name);
}

}  // namespace

std::shared_ptr<Accelerator> open_accelerator(std::string_view name, Transfers transfers,
                                              const Reporter& reporter) {
  if (name == "cpu") return nullptr;
  const int index = gpu_index(name);
  const GpuSupport support = gpu_support();
  if (index < std::ssize(support.gpus)) return open_gpu(index, transfers, reporter);
  if (name == "auto") {
    if (support.built) reporter.notice(fmt::format("using the CPU: {}", support.why_none));
    return nullptr;
  }
  if (support.gpus.empty()) {
    throw InputError("device '{}' is not available: {}; use cpu or auto", name, support.why_none);
  }
  throw InputError("device '{}' is not available: the GPUs are cuda:0 to cuda:{}", name,
                   support.gpus.size() - 1);
}

std::string device_of_rank(const std::string& name, const Ranks& ranks, const Reporter& reporter,
                           GpuSupport (*support)()) {
  if (!ranks.several() || name == "cpu") return name;
  const int64_t gpus = std::ssize(support().gpus);
  if (gpus == 0) return name;
  const bool by_rank = name == "auto" || name == "cuda";
  if (!by_rank && gpus > 1 && ranks.local_size() > 1) {
    reporter.warn(fmt::format("device = {} names one GPU for all ranks; use cuda", name));
  }
  return by_rank ? fmt::format("cuda:{}", ranks.local_rank() % gpus) : name;
}

void validate_device_name(std::string_view name) {
  if (name != "cpu") gpu_index(name);
}

std::string device_name(const Accelerator* accelerator) {
  return accelerator != nullptr ? accelerator->name() : "cpu";
}

}  // namespace hindsight
