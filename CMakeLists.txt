cmake_minimum_required(VERSION 3.25)
project(Hindsight VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Trains graph neural networks on large graphs without dropping an edge")

option(HINDSIGHT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HINDSIGHT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(HINDSIGHT_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(HINDSIGHT_BUILD_PYTHON "Build the Python module, against the PyTorch that is installed" OFF)
option(HINDSIGHT_INSTALL "Build the shared library, and install and pack it" ${PROJECT_IS_TOP_LEVEL})
option(HINDSIGHT_WITH_TORCH "Build the parts that need LibTorch (off for ThreadSanitizer)" ON)
option(HINDSIGHT_WITH_CUDA "Build the GPU path; needs CUDA 13 and a CUDA build of LibTorch" OFF)
option(HINDSIGHT_WITH_MPI "Train on several ranks, if MPI is found" ON)
option(HINDSIGHT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(HINDSIGHT_SANITIZE "" CACHE STRING "Sanitizers: 'thread' or 'address,undefined'")
set(HINDSIGHT_FILES_DIR "${PROJECT_SOURCE_DIR}" CACHE STRING
    "Where tests and benchmarks find the checkout's files when they run")

if((HINDSIGHT_WITH_CUDA OR HINDSIGHT_BUILD_PYTHON) AND NOT HINDSIGHT_WITH_TORCH)
  message(FATAL_ERROR "HINDSIGHT_WITH_CUDA and HINDSIGHT_BUILD_PYTHON need HINDSIGHT_WITH_TORCH")
endif()

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  message(WARNING "No build type is set, so Hindsight's kernels will not be optimised, and training "
                  "will be very slow. Configure with -DCMAKE_BUILD_TYPE=Release.")
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# First, since a parent project may have modules of the same names.
list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Dependencies)
include(Rooms)

include(GNUInstallDirs)
file(RELATIVE_PATH HINDSIGHT_BIN_TO_LIB
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")

# A room includes only from the rooms before it.
foreach(room IN ITEMS core runtime kernels io partition history engine models sweep report cli)
  hindsight_add_room(${room})
endforeach()

if(HINDSIGHT_WITH_TORCH AND HINDSIGHT_INSTALL)
  include(Install)
endif()
if(HINDSIGHT_BUILD_PYTHON)
  hindsight_add_room(python)
endif()
if(HINDSIGHT_WITH_TORCH AND HINDSIGHT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(HINDSIGHT_WITH_TORCH AND HINDSIGHT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(HINDSIGHT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
