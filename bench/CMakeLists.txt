find_package(benchmark 1.8 REQUIRED CONFIG)
hindsight_expose(bench)

hindsight_library(bench_program
  SOURCES program.cpp
  PUBLIC hindsight_cli CLI11::CLI11 nlohmann_json::nlohmann_json)

hindsight_library(bench_training
  SOURCES graph_set.cpp scaling.cpp training.cpp
  PUBLIC hindsight_bench_program)
target_compile_definitions(hindsight_bench_training PRIVATE
  HINDSIGHT_RECIPE_DIR="${HINDSIGHT_FILES_DIR}/recipes")

hindsight_program(bench_cluster SOURCES bench_cluster.cpp LIBRARIES hindsight_bench_training)
hindsight_program(bench_sbm SOURCES bench_sbm.cpp LIBRARIES hindsight_bench_training)

hindsight_program(bench_kernels
  SOURCES kernels/aggregation.cpp kernels/assembly.cpp kernels/ceilings.cpp
          kernels/gpu_aggregation.cpp kernels/histories.cpp kernels/main.cpp
          kernels/row_operations.cpp kernels/suite.cpp kernels/workloads.cpp
  LIBRARIES hindsight_bench_program benchmark::benchmark)
