if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_library(cli
  SOURCES cli.cpp console.cpp generate_command.cpp import_command.cpp info_command.cpp
          plan_report.cpp predict_command.cpp prediction_files.cpp recipe_flags.cpp run_folder.cpp
          stop_signals.cpp train_command.cpp train_report.cpp
  PUBLIC_HEADERS cli.h
  PUBLIC hindsight_models
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(hindsight_cli PRIVATE HINDSIGHT_VERSION="${PROJECT_VERSION}")
# The one file that needs LibTorch's headers compiles beside the rest.
set_source_files_properties(train_command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(Hindsight::cli ALIAS hindsight_cli)

hindsight_program(hindsight SOURCES main.cpp LIBRARIES hindsight_cli)
