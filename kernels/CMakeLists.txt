if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_public_headers(aggregate.h embeddings.h linear.h messages.h noise.h rows.h subgraph.h)

# The CPU back end sees pointers and sizes only, and of LibTorch nothing but its bf16 product.
set(per_simd_level cpu/simd_aggregate.cpp cpu/simd_head_scores.cpp cpu/simd_layout.cpp
                   cpu/simd_multiply.cpp cpu/simd_random.cpp cpu/simd_row_lists.cpp cpu/simd_rows.cpp
                   cpu/simd_scattered.cpp)
hindsight_library(kernels_cpu
  SOURCES ${per_simd_level} cpu/aggregate.cpp cpu/attention.cpp cpu/batch_norm.cpp cpu/linear.cpp
          cpu/messages.cpp cpu/narrow_product.cpp cpu/peak.cpp cpu/simd_level.cpp cpu/tiles.cpp
  PUBLIC hindsight_core
  PRIVATE hwy::hwy torch)
set_source_files_properties(${per_simd_level} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# A term must be rounded before it is added, as it is where it travels to its sum.
set_source_files_properties(cpu/simd_scattered.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
target_compile_definitions(hindsight_kernels_cpu PRIVATE "HWY_DISABLED_TARGETS=(${HINDSIGHT_UNUSED_SIMD})")

hindsight_library(kernels
  SOURCES aggregate.cpp autograd.cpp distance.cpp front.cpp kept_sums.cpp linear.cpp messages.cpp
          noise.cpp precision_scope.cpp pulled_gradient.cpp rows.cpp shared_products.cpp
          subgraph.cpp tensor_cache.cpp
          device/aggregate.cpp device/batch_norm.cpp device/classes.cpp device/cutting.cpp
          device/dense.cpp device/distance.cpp device/ending.cpp device/launch.cpp
          device/move_rows.cpp device/noise.cpp device/peak.cpp device/sampling.cpp
          device/sparse_matrix.cpp device/step_keys.cpp device/sums.cpp device/tensors.cpp
  PUBLIC hindsight_runtime torch
  PRIVATE hindsight_kernels_cpu)

if(HINDSIGHT_WITH_CUDA)
  hindsight_cuda_library(kernels_cuda SOURCES cuda/launch.cu)
  target_sources(hindsight_kernels PRIVATE cuda/gpu.cpp)
  set_source_files_properties(cuda/gpu.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(hindsight_kernels PRIVATE hindsight_kernels_cuda Hindsight::cuda)
else()
  target_sources(hindsight_kernels PRIVATE device/no_gpu.cpp)
endif()
