if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_tests(cli
  SOURCES commands_test.cpp ordinary_inputs_test.cpp predict_test.cpp process_test.cpp
          storage_test.cpp train_test.cpp
  LIBRARIES hindsight_cli nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE HINDSIGHT_PROGRAM="$<TARGET_FILE:hindsight>")
add_dependencies(cli_tests hindsight)

add_test(NAME CommandLine.TheRealProgram
  COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:hindsight>"
          "-DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/program_test.cmake")
set_tests_properties(CommandLine.TheRealProgram PROPERTIES LABELS cli TIMEOUT 600)
