if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_tests(engine
  SOURCES accelerator_test.cpp checkpoint_test.cpp defaults_test.cpp edge_attributes_test.cpp
          embedding_table_test.cpp fetched_features_test.cpp fused_adam_test.cpp
          metrics_test.cpp optimization_test.cpp
          planner_test.cpp recipe_test.cpp registry_test.cpp scalable_gnn_test.cpp
          staleness_test.cpp table_runs_test.cpp trainer_test.cpp
  LIBRARIES hindsight_models hindsight_test_devices)

add_subdirectory(sweep)
