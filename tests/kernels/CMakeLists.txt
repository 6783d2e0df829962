if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_tests(kernels
  SOURCES aggregate_test.cpp attention_test.cpp batch_norm_test.cpp distance_test.cpp
          edge_dropout_test.cpp edge_softmax_test.cpp elements_test.cpp linear_test.cpp
          messages_test.cpp noise_test.cpp process_state_test.cpp refusals_test.cpp rows_test.cpp
          subgraph_test.cpp
  LIBRARIES hindsight_kernels hindsight_test_devices Eigen3::Eigen)
# Unoptimised, Eigen makes the references slow.
target_compile_options(kernels_tests PRIVATE -Og)
