if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_public_headers(cli.h)

# Made anew whenever a library is, so that it tells what the program was built from.
get_property(libraries GLOBAL PROPERTY HINDSIGHT_LIBRARIES)
file(GLOB command_sources *.cpp *.h)
file(GLOB git_log "${PROJECT_SOURCE_DIR}/.git/logs/HEAD")
add_custom_command(OUTPUT revision.cpp
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" -DOUT=revision.cpp
          -P "${PROJECT_SOURCE_DIR}/cmake/Revision.cmake"
  DEPENDS ${git_log} ${command_sources} ${libraries}
  VERBATIM)
hindsight_library(revision SOURCES revision.cpp)
# clang-tidy may run before that file is made.
set_target_properties(hindsight_revision PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

hindsight_library(cli
  SOURCES cache_command.cpp cli.cpp console.cpp generate_command.cpp import_command.cpp
          info_command.cpp predict_command.cpp prediction_files.cpp protected_files.cpp
          provenance.cpp recipe_flags.cpp recipe_run.cpp run_folder.cpp sweep_command.cpp
          train_command.cpp train_report.cpp
  PUBLIC hindsight_models
  PRIVATE CLI11::CLI11 METIS::METIS hindsight_reports hindsight_revision hwy::hwy
          nlohmann_json::nlohmann_json)
target_compile_definitions(hindsight_cli PRIVATE HINDSIGHT_VERSION="${PROJECT_VERSION}"
  HINDSIGHT_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
# The files that need LibTorch's headers compile beside the rest.
get_target_property(sources hindsight_cli SOURCES)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP plain)
set_source_files_properties(recipe_run.cpp train_command.cpp PROPERTIES UNITY_GROUP torch)
set_target_properties(hindsight_cli PROPERTIES UNITY_BUILD_MODE GROUP)

add_library(Hindsight::cli ALIAS hindsight_cli)

hindsight_program(hindsight SOURCES main.cpp LIBRARIES hindsight_cli)
