# What `cmake --install` and CPack give: one shared library, the public headers, the command line,
# the recipes and the manual. A user of that library needs only LibTorch's headers and fmt's.

include(CMakePackageConfigHelpers)

get_property(libraries GLOBAL PROPERTY HINDSIGHT_LIBRARIES)
set(exports "${PROJECT_BINARY_DIR}/exports.map")
# Our copies of header-only libraries must not meet a user's other versions of them.
file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: *9hindsight*; local: *; };\n")
file(CONFIGURE OUTPUT shared.cpp CONTENT "// The library's code comes from the static ones.\n")

list(JOIN libraries "," libraries)
add_library(hindsight_shared SHARED "${PROJECT_BINARY_DIR}/shared.cpp")
target_link_libraries(hindsight_shared PRIVATE hindsight_cli)
target_link_options(hindsight_shared PRIVATE "LINKER:--version-script=${exports}")
set_target_properties(hindsight_shared PROPERTIES
  OUTPUT_NAME hindsight
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,${libraries}"
  # Source stays compatible between releases, but binaries do not.
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Libraries are also sought beside ours, so that a package can be unpacked into a conda environment.
set_target_properties(hindsight PROPERTIES
  INSTALL_RPATH "$ORIGIN/${HINDSIGHT_BIN_TO_LIB};${CMAKE_INSTALL_RPATH}" INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(hindsight_shared PROPERTIES
  INSTALL_RPATH "$ORIGIN;${CMAKE_INSTALL_RPATH}" INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads their paths with empty entries, which the loader takes for the current folder.
set_target_properties(hindsight hindsight_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS hindsight hindsight_shared)
get_property(modules GLOBAL PROPERTY HINDSIGHT_MODULES)
if(modules)
  install(TARGETS ${modules} DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()

get_property(headers GLOBAL PROPERTY HINDSIGHT_PUBLIC_HEADERS)
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES "${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/hindsight/${folder}")
endforeach()
install(DIRECTORY recipes DESTINATION "${CMAKE_INSTALL_DATADIR}/hindsight")
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/hindsight")
install(FILES CHANGELOG.md LICENSE README.md DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/hindsight")

# The package finds LibTorch in the way that this build did, and by default in the same place.
if(TARGET Torch::torch_cpu)
  get_target_property(torch_library Torch::torch_cpu IMPORTED_LOCATION)
  set(HINDSIGHT_USES_TORCH_PACKAGE OFF)
else()
  get_target_property(torch_library torch_cpu LOCATION)
  set(HINDSIGHT_USES_TORCH_PACKAGE ON)
endif()
cmake_path(GET torch_library PARENT_PATH HINDSIGHT_TORCH_LIBRARIES)
include(TorchFolder)
hindsight_torch_version("${HINDSIGHT_TORCH_LIBRARIES}" HINDSIGHT_BUILT_FOR_TORCH)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Hindsight")
configure_package_config_file(cmake/HindsightConfig.cmake.in package/HindsightConfig.cmake
  INSTALL_DESTINATION "${package_folder}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_DATADIR
  NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/HindsightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/HindsightConfig.cmake"
              "${PROJECT_BINARY_DIR}/package/HindsightConfigVersion.cmake" cmake/TorchFolder.cmake
        DESTINATION "${package_folder}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_NAME hindsight)
  set(CPACK_SYSTEM_NAME "linux-${CMAKE_SYSTEM_PROCESSOR}-torch${HINDSIGHT_BUILT_FOR_TORCH}")
  if(HINDSIGHT_WITH_CUDA)
    string(APPEND CPACK_SYSTEM_NAME -cuda)
  endif()
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "^${PROJECT_SOURCE_DIR}/(build|my)/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
