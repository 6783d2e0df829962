if(NOT TARGET bench_cluster)
  return()
endif()

hindsight_tests(bench SOURCES programs_test.cpp LIBRARIES nlohmann_json::nlohmann_json)
add_dependencies(bench_tests bench_cluster bench_sbm bench_kernels)
target_compile_definitions(bench_tests PRIVATE
  HINDSIGHT_BENCH_DIR="$<TARGET_FILE_DIR:bench_cluster>")

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME BenchReport COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/report_test.py")
  add_test(NAME GpuCheck COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/gpu_check_test.py")
  set_tests_properties(BenchReport GpuCheck PROPERTIES
    LABELS bench ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench")
endif()
