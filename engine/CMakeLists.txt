hindsight_public_headers(
  embeddings/embedding_table.h graph/batch.h graph/clustered_graph.h graph/feature_source.h
  graph/layer_state.h loading/loader.h model/scalable_gnn.h predictor.h recipe/model_registry.h
  recipe/option_list.h run_plan.h train_options.h train_result.h trainer.h)

# The libraries cut across the rooms: one for each would parse LibTorch's headers a dozen times.

# Options and recipes are plain data, and compile without those headers.
hindsight_library(recipes
  SOURCES train_options.cpp
          recipe/model_registry.cpp recipe/option_list.cpp recipe/recipe_file.cpp
          recipe/recipe_keys.cpp recipe/toml_keys.cpp
  PUBLIC hindsight_partition hindsight_io hindsight_transfers
  PRIVATE tomlplusplus::tomlplusplus)

# So do budgets, the import of datasets and checkpoint files.
hindsight_library(planning
  SOURCES schema.cpp
          checkpoint/checkpoint_file.cpp
          storage/disk_stores.cpp storage/placement.cpp
          storage/resources.cpp storage/workload.cpp
          ranks/agreement.cpp ranks/exchange_needs.cpp ranks/graph_division.cpp
          ranks/shard.cpp ranks/shard_sampler.cpp
          embeddings/embedding_needs.cpp embeddings/vocabulary.cpp
          tasks/class_scores.cpp
          loading/sample_file.cpp
          model/history_needs.cpp
          probes/spectral_norm.cpp
          plan/batch_needs.cpp plan/cuts.cpp plan/defaults.cpp
          plan/footprint.cpp plan/method_needs.cpp plan/placement_search.cpp
          prepare/dataset_import.cpp prepare/large_features.cpp prepare/ordered_dataset.cpp
          prepare/placed_graph.cpp prepare/planner.cpp prepare/preparation.cpp
          methods/sample_sizes.cpp
  PUBLIC hindsight_recipes
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)

if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_library(engine
  SOURCES ranks/replicas.cpp ranks/row_exchange.cpp ranks/saved_rows.cpp
          graph/batch.cpp graph/feature_scale.cpp graph/feature_source.cpp graph/graph_wiring.cpp
          graph/remote_features.cpp
          embeddings/embedding_rows.cpp embeddings/embedding_state.cpp
          embeddings/embedding_table.cpp embeddings/learned_vectors.cpp
          embeddings/vector_optimizer.cpp
          tasks/classification.cpp tasks/task.cpp
          loading/batch_assembler.cpp loading/batch_source.cpp loading/batch_upload.cpp
          loading/clustered.cpp loading/device_features.cpp loading/device_graph.cpp
          loading/device_sampler.cpp
          loading/loader.cpp loading/neighbor_loader.cpp loading/resident_batches.cpp
          loading/routed_batches.cpp
          model/gradient_histories.cpp model/gradient_layout.cpp model/gradient_rows.cpp
          model/history_set.cpp model/history_snapshot.cpp
          model/layer_runner.cpp model/layerwise_pass.cpp model/neighborhood_pass.cpp
          model/scalable_gnn.cpp
          probes/absent_weights.cpp probes/lipschitz_probe.cpp
          probes/staleness.cpp probes/step_probe.cpp probes/tensor_meter.cpp
          prepare/open_loader.cpp prepare/prepared_run.cpp
          learn/learner.cpp learn/optimizer.cpp learn/recorded_steps.cpp
          learn/training_state.cpp learn/weight_average.cpp learn/weight_layout.cpp
          methods/gas.cpp methods/neighbor.cpp methods/training_method.cpp
          train/run_checkpoint.cpp train/run_request.cpp
          predict/prediction_output.cpp
          predictor.cpp trainer.cpp
  PUBLIC hindsight_history hindsight_planning)
target_include_directories(hindsight_engine SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
