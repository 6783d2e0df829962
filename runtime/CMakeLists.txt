hindsight_public_headers(collectives.h devices.h ranks.h)

hindsight_library(runtime
  SOURCES accelerator.cpp arena.cpp buffer_pool.cpp cpu_device.cpp device_profile.cpp
          rank_group.cpp ranks.cpp uploader.cpp worker.cpp worker_stream.cpp
  PUBLIC hindsight_core)

# Where modules are sought, from the folder of the program, library or Python extension.
set(folders "\".\",\"${HINDSIGHT_BIN_TO_LIB}\",\"bin\"")
if(NOT PROJECT_IS_TOP_LEVEL)
  string(APPEND folders ",\"${PROJECT_BINARY_DIR}/bin\"")
endif()
hindsight_library(modules SOURCES modules.cpp PUBLIC hindsight_core PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(hindsight_modules PRIVATE
  HINDSIGHT_VERSION="${PROJECT_VERSION}" "HINDSIGHT_MODULE_FOLDERS=${folders}")

if(HINDSIGHT_WITH_MPI AND MPI_FOUND)
  add_subdirectory(mpi)
else()
  hindsight_library(mpi SOURCES no_mpi.cpp)
endif()
target_link_libraries(hindsight_runtime PRIVATE hindsight_mpi)

if(HINDSIGHT_WITH_CUDA)
  hindsight_cuda_library(runtime_cuda SOURCES cuda/gather.cu)
  target_sources(hindsight_runtime PRIVATE cuda/gpu.cpp cuda/recorder.cpp)
  set_source_files_properties(cuda/gpu.cpp cuda/recorder.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(hindsight_runtime PRIVATE hindsight_runtime_cuda Hindsight::cuda torch)
else()
  target_sources(hindsight_runtime PRIVATE no_gpu.cpp)
endif()
