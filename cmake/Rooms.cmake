# How the project's folders ("rooms") become targets.

# Several times quicker, also for a parent project that has not thought of it.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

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

# Only these are installed, and they stay compatible. .ci/includes.py reads the calls too.
function(hindsight_public_headers)
  file(RELATIVE_PATH room "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  list(TRANSFORM ARGV PREPEND "${room}/")
  set_property(GLOBAL APPEND PROPERTY HINDSIGHT_PUBLIC_HEADERS ${ARGV})
endfunction()

# Defines the static library hindsight_NAME.
function(hindsight_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(hindsight_${name} STATIC ${arg_SOURCES})
  hindsight_configure(hindsight_${name})
  target_link_libraries(hindsight_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  set_property(GLOBAL APPEND PROPERTY HINDSIGHT_LIBRARIES hindsight_${name})
endfunction()

function(hindsight_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  hindsight_configure(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
endfunction()

# Defines hindsight_NAME_module, which runtime/modules.h loads on demand.
function(hindsight_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(target hindsight_${name}_module)
  add_library(${target} MODULE ${arg_SOURCES})
  hindsight_configure(${target})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  target_link_options(${target} PRIVATE "LINKER:--exclude-libs,ALL")
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME hindsight_${name}.${PROJECT_VERSION}
    LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>"
    CXX_VISIBILITY_PRESET hidden
    INSTALL_RPATH "$ORIGIN;${CMAKE_INSTALL_RPATH}"
    INSTALL_RPATH_USE_LINK_PATH ON
    BUILD_WITH_INSTALL_RPATH ON)
  set_property(GLOBAL APPEND PROPERTY HINDSIGHT_MODULES ${target})
endfunction()
