hindsight_public_headers(
  batch.h batch_range.h clustered_graph.h embedding_table.h feature_source.h history_options.h
  layer_state.h loader.h metrics.h model_registry.h neighbor_loader.h option_list.h predictor.h
  run_plan.h running_statistics.h scalable_gnn.h storage_options.h train_options.h train_result.h
  trained_graph.h trainer.h)

# Options, recipes and metrics: plain data, compiled without LibTorch's headers.
hindsight_library(recipes
  SOURCES model_keys.cpp model_registry.cpp option_checks.cpp option_list.cpp
          recipe_file.cpp recipe_keys.cpp recipe_paths.cpp scorer.cpp toml_keys.cpp
          train_options.cpp
  PUBLIC hindsight_partition hindsight_io hindsight_transfers
  PRIVATE tomlplusplus::tomlplusplus)

add_subdirectory(sweep)
add_subdirectory(report)

# Budgets, preparing datasets and checkpoint files, which need none of them either.
hindsight_library(planning
  SOURCES checkpoint_file.cpp cuts.cpp dataset_import.cpp defaults.cpp disk_row_needs.cpp
          degree_bound.cpp disk_stores.cpp footprint.cpp kept_cut.cpp
          input_widths.cpp large_features.cpp placement.cpp
          planner.cpp preparation.cpp resources.cpp sample_file.cpp sample_sizes.cpp source_plan.cpp
          spectral_norm.cpp table_needs.cpp vocabulary.cpp workload.cpp
          ranks/agreement.cpp ranks/exchange_needs.cpp ranks/graph_division.cpp
          ranks/list_exchange.cpp ranks/rank_sizes.cpp ranks/shard.cpp ranks/shard_sampler.cpp
  PUBLIC hindsight_recipes
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)

if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_library(engine
  SOURCES absent_weights.cpp batch_assembler.cpp batch_stream.cpp batch_upload.cpp
          clustered_graph.cpp embedding_table.cpp evaluation.cpp feature_scale.cpp
          feature_source.cpp fused_adam.cpp gradient_histories.cpp graph_description.cpp
          history_choices.cpp history_set.cpp history_snapshot.cpp kept_batches.cpp layer_state.cpp
          layerwise_pass.cpp lipschitz_probe.cpp loader.cpp loss.cpp model_workload.cpp
          neighbor_loader.cpp neighborhood_pass.cpp optimizer.cpp out_of_memory.cpp
          placed_loader.cpp prediction_output.cpp predictor.cpp run_counters.cpp
          running_statistics.cpp saved_rows.cpp scalable_gnn.cpp staleness.cpp step_probe.cpp
          stored_graph.cpp table_optimizer.cpp table_rows.cpp table_state.cpp tensor_meter.cpp
          trainer.cpp training_data.cpp training_state.cpp training_steps.cpp weight_average.cpp
          ranks/remote_features.cpp ranks/replicas.cpp ranks/routed_batches.cpp
          ranks/row_exchange.cpp
  PUBLIC hindsight_history hindsight_planning)
target_include_directories(hindsight_engine SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
