hindsight_library(rows
  SOURCES read_schedule.cpp row_cache.cpp row_codec.cpp
  PUBLIC_HEADERS row_type.h
  PUBLIC hindsight_core
  PRIVATE hwy::hwy)
target_include_directories(hindsight_rows SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
set_source_files_properties(row_codec.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The same SIMD levels as the kernels have.
set(unused_levels HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2 HWY_ALL_SVE
                  HWY_RVV)
list(JOIN unused_levels "|" unused_levels)
target_compile_definitions(hindsight_rows PRIVATE "HWY_DISABLED_TARGETS=(${unused_levels})")
