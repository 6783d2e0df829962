# Finds what the library needs. Nothing is downloaded; environment.yml lists tried versions.

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt 9 REQUIRED)
find_package(METIS REQUIRED)
find_package(Uring REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Libzip REQUIRED)
find_package(CURL 7.85)  # Without it, datasets are not downloaded.
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy 1.2 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
# The C library has iconv, but where GNU libiconv is installed, its header is the one found.
find_library(ICONV_LIBRARY iconv)

if(HINDSIGHT_WITH_TORCH AND HINDSIGHT_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 COMPONENTS CXX)
endif()

if(HINDSIGHT_WITH_TORCH)
  find_package(CLI11 2.3 REQUIRED)
  if(HINDSIGHT_WITH_CUDA)
    include(Cuda)
  else()
    find_package(Torch 2.10 REQUIRED)
  endif()
endif()
