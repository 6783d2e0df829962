if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_tests(models
  SOURCES convolutions_test.cpp gradient_histories_test.cpp invariants_test.cpp lipschitz_test.cpp
          precision_test.cpp predictor_test.cpp pyg_values_test.cpp sampling_test.cpp
          storage_test.cpp wiring_test.cpp
  LIBRARIES hindsight_models hindsight_test_devices nlohmann_json::nlohmann_json)
