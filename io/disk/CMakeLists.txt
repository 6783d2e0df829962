hindsight_library(disk
  SOURCES block_checksum.cpp block_file.cpp checked_blocks.cpp disk.cpp disk_context.cpp
          file_lock.cpp opened_files.cpp pread_pool.cpp private_folder.cpp raw_file.cpp seal.cpp
          transfers.cpp uring_queue.cpp
  PUBLIC hindsight_core
  PRIVATE Uring::Uring)
target_include_directories(hindsight_disk SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")

# xxHash picks its instructions when it is compiled, so a second copy is chosen at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(hindsight_disk PRIVATE hash_avx2.cpp)
  set_source_files_properties(hash_avx2.cpp PROPERTIES
    COMPILE_OPTIONS -mavx2 SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(hindsight_disk PRIVATE HINDSIGHT_HASH_AVX2)
endif()
