#include <array>
#include <map>
#include <mutex>

#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>
#include <c10/cuda/CUDAGuard.h>
#include <cusparse.h>

#include <hindsight/kernels/cuda/launch.h>
#include <hindsight/kernels/device/gpu.h>
#include <hindsight/runtime/cuda/status.h>

namespace hindsight::device {
namespace {

void check(cusparseStatus_t status, std::string_view call) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  cuda::fail(call, cusparseGetErrorString(status), status == CUSPARSE_STATUS_ALLOC_FAILED);
}

struct DestroyDescriptor {
  static void note(cusparseStatus_t status, const char* call) {
    if (status != CUSPARSE_STATUS_SUCCESS) cuda::complain(call, cusparseGetErrorString(status));
  }
  void operator()(cusparseConstSpMatDescr_t matrix) const {
    note(cusparseDestroySpMat(matrix), "cusparseDestroySpMat");
  }
  void operator()(cusparseConstDnMatDescr_t matrix) const {
    note(cusparseDestroyDnMat(matrix), "cusparseDestroyDnMat");
  }
};
using SparseDescriptor = std::unique_ptr<const cusparseSpMatDescr, DestroyDescriptor>;
using DenseDescriptor = std::unique_ptr<cusparseDnMatDescr, DestroyDescriptor>;

// Points `descriptor` at `matrix`, and makes it anew only if the shape has changed.
struct DenseOperand {
  DenseDescriptor descriptor;
  std::array<int64_t, 2> shape{};

  cusparseDnMatDescr_t describe(const at::Tensor& matrix) {
    const std::array wanted{matrix.size(0), matrix.size(1)};
    if (descriptor && shape == wanted) {
      check(cusparseDnMatSetValues(descriptor.get(), matrix.data_ptr()), "cusparseDnMatSetValues");
      return descriptor.get();
    }
    cusparseDnMatDescr_t made = nullptr;
    check(cusparseCreateDnMat(&made, wanted[0], wanted[1], wanted[1], matrix.data_ptr(), CUDA_R_32F,
                              CUSPARSE_ORDER_ROW),
          "cusparseCreateDnMat");
    descriptor.reset(made);
    shape = wanted;
    return made;
  }
};

at::Tensor values_in_order(const EdgeGroups& edges, const at::Tensor& weights) {
  if (!weights.defined())
    return at::ones({edges.entries()}, edges.ends.options().dtype(at::kFloat));
  return edges.places.defined() ? weights.index_select(0, edges.places) : weights;
}

// A matrix as cuSPARSE wants it: offsets as narrow as the columns, and values even if all are 1.
// It is kept with the EdgeGroups, so all layers of a batch share it.
struct Operands {
  Operands(const EdgeGroups& edges, const at::Tensor& weights, int64_t columns)
      : offsets(edges.offsets.to(at::kInt)), values(values_in_order(edges, weights)) {
    cusparseConstSpMatDescr_t made = nullptr;
    check(
        cusparseCreateConstCsr(&made, edges.groups(), columns, edges.entries(), offsets.data_ptr(),
                               edges.ends.data_ptr(), values.data_ptr(), CUSPARSE_INDEX_32I,
                               CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F),
        "cusparseCreateConstCsr");
    sparse.reset(made);
  }

  at::Tensor offsets;
  at::Tensor values;
  SparseDescriptor sparse;
  DenseOperand x;
  DenseOperand out;
};

// A handle and a workspace serve one stream, whose order keeps two products from sharing them.
struct Library {
  cusparseHandle_t handle = nullptr;
  at::Tensor workspace;
};

// Never destroyed, since the driver may be gone before static destructors run. Backward passes come
// from another thread than forward ones, hence the lock.
struct Libraries {
  std::mutex mutex;
  std::map<std::pair<c10::DeviceIndex, cudaStream_t>, Library> by_stream;
};

}  // namespace

void launch_on_gpu(const Element& element, int64_t count, at::Device gpu) {
  const c10::cuda::CUDAGuard current(gpu);
  cuda::check(cuda::launch(element, count, c10::cuda::getCurrentCUDAStream()), "a kernel's launch");
}

// NVIDIA's release notes list the deterministic algorithm as not being so before cuSPARSE 12.7.
bool gpu_library_can_be_deterministic() {
  std::pair version{0, 0};
  check(cusparseGetProperty(MAJOR_VERSION, &version.first), "cusparseGetProperty");
  check(cusparseGetProperty(MINOR_VERSION, &version.second), "cusparseGetProperty");
  return version >= std::pair{12, 7};
}

at::Tensor product_on_gpu(const EdgeGroups& edges, const at::Tensor& weights, bool deterministic,
                          const at::Tensor& x) {
  static auto* const libraries = new Libraries();
  const c10::cuda::CUDAGuard current(x.device());
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  const std::scoped_lock lock(libraries->mutex);
  Library& library = libraries->by_stream[{x.device().index(), stream}];
  if (library.handle == nullptr) {
    check(cusparseCreate(&library.handle), "cusparseCreate");
    check(cusparseSetStream(library.handle, stream), "cusparseSetStream");
  }

  // A view may start anywhere, and cuSPARSE before 12.7 assumes 16 bytes.
  const at::Tensor aligned =
      reinterpret_cast<uintptr_t>(x.const_data_ptr()) % 16 == 0 ? x : x.detach().clone();
  at::Tensor out = x.new_zeros({edges.groups(), x.size(1)});
  std::shared_ptr<void>& kept = edges.descriptors.at(weights.defined() ? 1 : 0);
  if (!kept) kept = std::make_shared<Operands>(edges, weights, x.size(0));
  Operands& operands = *static_cast<Operands*>(kept.get());
  cusparseDnMatDescr_t from = operands.x.describe(aligned);
  cusparseDnMatDescr_t to = operands.out.describe(out);

  // The second algorithm is the one for row-major operands; only the third repeats its results.
  const cusparseSpMMAlg_t algorithm =
      deterministic ? CUSPARSE_SPMM_CSR_ALG3 : CUSPARSE_SPMM_CSR_ALG2;
  const float one = 1;
  const auto call = [&](auto function, auto last) {
    return function(library.handle, CUSPARSE_OPERATION_NON_TRANSPOSE,
                    CUSPARSE_OPERATION_NON_TRANSPOSE, &one, operands.sparse.get(), from, &one, to,
                    CUDA_R_32F, algorithm, last);
  };
  size_t bytes = 0;
  check(call(cusparseSpMM_bufferSize, &bytes), "cusparseSpMM_bufferSize");
  if (!library.workspace.defined() || library.workspace.nbytes() < bytes) {
    library.workspace = at::empty({static_cast<int64_t>(bytes)}, x.options().dtype(at::kByte));
  }
  check(call(cusparseSpMM, library.workspace.data_ptr()), "cusparseSpMM");
  return out;
}

}  // namespace hindsight::device
