# How the project's folders ("rooms") become targets.

set(HINDSIGHT_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${HINDSIGHT_INCLUDE_DIR}/hindsight")

# Makes a folder's headers reachable as <hindsight/FOLDER/...>, as they are once installed.
function(hindsight_expose folder)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${HINDSIGHT_INCLUDE_DIR}/hindsight/${folder}"
       SYMBOLIC)
endfunction()

function(hindsight_add_room room)
  hindsight_expose(${room})
  add_subdirectory(${room})
endfunction()

# The language level, warnings and sanitizers of every target of ours.
function(hindsight_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${HINDSIGHT_INCLUDE_DIR}>")
  # Options are structs with defaults, and callers name only the fields that they change.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    VISIBILITY_INLINES_HIDDEN ON
    COMPILE_WARNING_AS_ERROR ${HINDSIGHT_WARNINGS_AS_ERRORS}
    # A unity build pays for LibTorch's headers once per target.
    UNITY_BUILD_BATCH_SIZE 0)
  if(HINDSIGHT_SANITIZE)
    target_compile_options(${target} PUBLIC
      -fsanitize=${HINDSIGHT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=${HINDSIGHT_SANITIZE})
  endif()
endfunction()

# Defines the static library hindsight_NAME. Headers that PUBLIC_HEADERS omits are private.
function(hindsight_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC_HEADERS;PUBLIC;PRIVATE")
  add_library(hindsight_${name} STATIC ${arg_SOURCES})
  hindsight_configure(hindsight_${name})
  target_link_libraries(hindsight_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  set_target_properties(hindsight_${name} PROPERTIES PUBLIC_HEADER "${arg_PUBLIC_HEADERS}")
  set_property(GLOBAL APPEND PROPERTY HINDSIGHT_LIBRARIES hindsight_${name})
endfunction()

function(hindsight_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  hindsight_configure(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
endfunction()
