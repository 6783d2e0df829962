if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_tests(kernels
  SOURCES aggregate_test.cpp attention_test.cpp batch_norm_test.cpp classes_test.cpp
          distance_test.cpp edge_dropout_test.cpp edge_softmax_test.cpp elements_test.cpp
          linear_test.cpp messages_test.cpp narrow_product_test.cpp noise_test.cpp
          process_state_test.cpp refusals_test.cpp rows_test.cpp
          stored_rows_test.cpp subgraph_test.cpp
  LIBRARIES hindsight_kernels hindsight_test_devices Eigen3::Eigen)
# Unoptimised, Eigen makes the references slow.
target_compile_options(kernels_tests PRIVATE -Og)

# Whatever this processor has, oneDNN is told that it lacks bfloat16.
add_test(NAME NarrowProducts.StayFloat32OnOtherProcessors
         COMMAND kernels_tests --gtest_filter=NarrowProducts.*)
set_tests_properties(NarrowProducts.StayFloat32OnOtherProcessors PROPERTIES LABELS kernels
  ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)

# A helper that the compiler leaves as a call, and so as a weak symbol, can triple a kernel's time.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME Simd.KernelsInlineTheirHelpers COMMAND_EXPAND_LISTS
    COMMAND "${CMAKE_NM}" --demangle
            "$<FILTER:$<TARGET_OBJECTS:hindsight_kernels_cpu>,INCLUDE,/simd_[a-z_]+.cpp.o$>")
  set_tests_properties(Simd.KernelsInlineTheirHelpers PROPERTIES LABELS kernels
    PASS_REGULAR_EXPRESSION aggregate_rows FAIL_REGULAR_EXPRESSION " W hindsight::[^~(]*[(]")
endif()
