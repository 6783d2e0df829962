find_package(GTest REQUIRED CONFIG)
include(GoogleTest)
hindsight_expose(tests)
hindsight_expose(examples)

add_library(hindsight_test_support INTERFACE)
target_link_libraries(hindsight_test_support INTERFACE hindsight_core GTest::gmock_main)
target_compile_definitions(hindsight_test_support INTERFACE
  HINDSIGHT_SOURCE_DIR="${HINDSIGHT_FILES_DIR}")

# Tests spend their time in the library, and take far longer to optimise than to run.
add_compile_options(-O0)

if(HINDSIGHT_WITH_TORCH)
  hindsight_library(test_devices
    SOURCES support/devices.cpp support/stand_in_tensors.cpp
    PUBLIC hindsight_test_support hindsight_kernels)
endif()

# Defines the program NAME_tests, and a CTest test for each test in it.
function(hindsight_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  hindsight_program(${name}_tests
    SOURCES ${arg_SOURCES} LIBRARIES hindsight_test_support ${arg_LIBRARIES})
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS ${name} TIMEOUT 600
               ENVIRONMENT "HINDSIGHT_CACHE=${PROJECT_BINARY_DIR}/test-cache")
endfunction()

foreach(room IN ITEMS core runtime kernels io partition history engine models sweep report cli
                      ranks bench docs fuzz)
  add_subdirectory(${room})
endforeach()

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME IncludeCheck
    COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/ci/includes_test.py")
  set_tests_properties(IncludeCheck PROPERTIES
    LABELS ci ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/.ci")
endif()

if(HINDSIGHT_WITH_TORCH AND HINDSIGHT_BUILD_EXAMPLES)
  get_directory_property(examples DIRECTORY "${PROJECT_SOURCE_DIR}/examples" BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM examples 03_command_line) # It needs arguments; see cli/.
  foreach(example IN LISTS examples)
    add_test(NAME Examples.${example} COMMAND ${example})
    set_tests_properties(Examples.${example} PROPERTIES LABELS examples TIMEOUT 600
      ENVIRONMENT "HINDSIGHT_CACHE=${PROJECT_BINARY_DIR}/test-cache")
  endforeach()
endif()
