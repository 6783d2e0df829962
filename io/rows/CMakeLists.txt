hindsight_library(rows
  SOURCES read_schedule.cpp row_cache.cpp row_codec.cpp
  PUBLIC hindsight_core
  PRIVATE hwy::hwy)
target_include_directories(hindsight_rows SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
set_source_files_properties(row_codec.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(hindsight_rows PRIVATE "HWY_DISABLED_TARGETS=(${HINDSIGHT_UNUSED_SIMD})")
