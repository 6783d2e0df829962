if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_tests(cli
  SOURCES budgets_test.cpp safety_test.cpp
          commands_test.cpp csv_job_test.cpp embeddings_test.cpp formats_test.cpp large_recipes_test.cpp
          ordinary_inputs_test.cpp predict_test.cpp process_test.cpp sampling_test.cpp
          scores_test.cpp storage_test.cpp sweep_test.cpp train_test.cpp
  LIBRARIES hindsight_cli Libzip::Libzip nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_definitions(cli_tests PRIVATE HINDSIGHT_PROGRAM="$<TARGET_FILE:hindsight>")
add_dependencies(cli_tests hindsight)
# The one file that needs LibTorch's headers compiles beside the rest.
set_source_files_properties(formats_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(hindsight_program_test name program script)
  add_test(NAME CommandLine.${name}
    COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:${program}>"
            "-DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch-${program}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  set_tests_properties(CommandLine.${name} PROPERTIES LABELS cli TIMEOUT 600)
endfunction()

hindsight_program_test(TheRealProgram hindsight program_test.cmake)
if(TARGET 03_command_line)
  hindsight_program_test(AUsersProgram 03_command_line own_program_test.cmake)
  add_dependencies(cli_tests 03_command_line)
endif()
