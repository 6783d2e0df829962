#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/reporter.h>

namespace hindsight {

class Accelerator;

enum class Transfers : uint8_t {
  kAsync,  ///< Beside the computation, on streams of their own.
  kSync,   ///< At once, on the calling thread.
};

/// The device "cpu", "cuda", "cuda:N" or "auto", which is the first GPU if there is one. Null
/// stands for the CPU. A GPU computes on whichever CUDA stream is current at each call. Throws
/// InputError for any other name, or a GPU that is not there.
std::shared_ptr<Accelerator> open_accelerator(std::string_view name,
                                              Transfers transfers = Transfers::kAsync,
                                              const Reporter& reporter = {});

/// The name that opens `accelerator`.
std::string device_name(const Accelerator* accelerator);

struct GpuSupport {
  bool built = false;             ///< Whether this build has CUDA.
  std::vector<std::string> gpus;  ///< Their names, by index.
  std::string why_none;           ///< If there are none.
};

GpuSupport gpu_support();

/// How a GPU sums neighbours.
enum class GpuAggregation : uint8_t {
  kCusparse,       ///< cuSPARSE, whose last bits may differ from run to run.
  kDeterministic,  ///< cuSPARSE's reproducible algorithm from version 12.7 on; before that, kOwn.
  kOwn,            ///< Our kernel, which is reproducible, and fused with what follows it.
};

/// How dense matrices are multiplied. Histories, weights and sums stay float32. kTf32 needs a GPU.
enum class Precision : uint8_t { kFp32, kTf32, kBf16 };

}  // namespace hindsight
