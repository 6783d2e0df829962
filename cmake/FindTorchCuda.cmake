# Finds a CUDA build of LibTorch: conda-forge's, or the `torch` folder of a PyTorch wheel, through
# CMAKE_PREFIX_PATH or TorchCuda_ROOT. Defines `torch` and Torch::c10_cuda.

include(TorchFolder)

find_library(TorchCuda_LIBRARY torch_cuda)
if(TorchCuda_LIBRARY)
  # Everything else comes from the same installation.
  cmake_path(GET TorchCuda_LIBRARY PARENT_PATH torch_libraries)
  hindsight_torch_version("${torch_libraries}" TorchCuda_VERSION)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(TorchCuda
  REQUIRED_VARS TorchCuda_LIBRARY TorchCuda_VERSION
  VERSION_VAR TorchCuda_VERSION
  REASON_FAILURE_MESSAGE "Add a CUDA build of LibTorch 2.10 or later to CMAKE_PREFIX_PATH.")
if(NOT TorchCuda_FOUND OR TARGET Torch::c10_cuda)
  return()
endif()

hindsight_import_torch("${torch_libraries}" c10 c10_cuda torch_cpu torch_cuda)
target_link_libraries(Torch::c10_cuda INTERFACE Torch::c10 CUDA::cudart)

# A parent project that has found LibTorch's own package keeps its target.
if(NOT TARGET torch)
  add_library(torch INTERFACE IMPORTED)
  # No symbol of libtorch_cuda need be named, yet loading it is what registers LibTorch's kernels.
  target_link_libraries(torch INTERFACE
    "-Wl,--push-state,--no-as-needed,\"${TorchCuda_LIBRARY}\",--pop-state"
    Torch::torch_cuda Torch::torch_cpu Torch::c10)
endif()
