if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_tests(engine
  SOURCES accelerator_test.cpp edge_attributes_test.cpp trainer_test.cpp
          recipe/recipe_test.cpp recipe/registry_test.cpp
          embeddings/embedding_runs_test.cpp embeddings/embedding_table_test.cpp
          tasks/class_metric_test.cpp tasks/class_tally_test.cpp
          loading/device_batches_test.cpp loading/kept_sums_test.cpp loading/step_counts_test.cpp
          model/scalable_gnn_test.cpp
          probes/staleness_test.cpp probes/step_probe_test.cpp
          plan/defaults_test.cpp plan/footprint_test.cpp plan/placement_search_test.cpp
          prepare/fetched_features_test.cpp prepare/ordered_dataset_test.cpp
          learn/fused_adam_test.cpp learn/optimization_test.cpp learn/recorded_steps_test.cpp
          learn/weight_layout_test.cpp
          methods/evaluation_reach_test.cpp methods/training_method_test.cpp
          train/checkpoint_test.cpp
  LIBRARIES hindsight_models hindsight_test_devices)
