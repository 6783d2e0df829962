if(NOT TARGET MPI::MPI_CXX)
  return()
endif()

# Open MPI's launcher, for more ranks than there may be cores.
set(launcher "${PROJECT_SOURCE_DIR}/tools/loopback_only.sh" "${MPIEXEC_EXECUTABLE}"
    --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl_tcp_if_include lo)

# Every rank runs all of these together.
hindsight_program(world_tests
  SOURCES checkpoint_test.cpp collectives_test.cpp footprint_test.cpp inference_test.cpp
          training_test.cpp world_main.cpp
  LIBRARIES hindsight_models hindsight_test_devices)
foreach(ranks IN ITEMS 2 3)
  foreach(transport IN ITEMS sm tcp)
    set(name Ranks.${ranks}.${transport})
    add_test(NAME ${name}
      COMMAND ${launcher} --mca btl self,${transport} -n ${ranks} $<TARGET_FILE:world_tests>)
    set_tests_properties(${name} PROPERTIES LABELS ranks PROCESSORS 2 TIMEOUT 600
      ENVIRONMENT "HINDSIGHT_CACHE=${PROJECT_BINARY_DIR}/test-cache")
  endforeach()
endforeach()

add_test(NAME Ranks.OnlyTheModuleLinksMpi COMMAND "${CMAKE_READELF}" --dynamic $<TARGET_FILE:hindsight>)
set_tests_properties(Ranks.OnlyTheModuleLinksMpi PROPERTIES LABELS ranks
  PASS_REGULAR_EXPRESSION libtorch FAIL_REGULAR_EXPRESSION libmpi)

# These start jobs of the real program.
hindsight_tests(ranks SOURCES job_test.cpp LIBRARIES hindsight_cli nlohmann_json::nlohmann_json)
list(JOIN launcher "\",\"" launcher_words)
target_compile_definitions(ranks_tests PRIVATE
  HINDSIGHT_PROGRAM="$<TARGET_FILE:hindsight>" HINDSIGHT_LAUNCHER="${launcher_words}")
add_dependencies(ranks_tests hindsight world_tests)
