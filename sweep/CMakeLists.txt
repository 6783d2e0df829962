hindsight_library(sweeps
  SOURCES changed_data.cpp child_process.cpp results.cpp run_record.cpp run_trials.cpp search_space.cpp
          sweep_file.cpp
  PUBLIC hindsight_recipes
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
