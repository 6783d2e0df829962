find_package(pybind11 3.0 CONFIG REQUIRED)

# pip asks for it by name, so that a build for the C++ tests can leave it out.
Python_add_library(hindsight_python MODULE WITH_SOABI EXCLUDE_FROM_ALL
  binding/given_graph.cpp binding/given_table.cpp binding/module.cpp binding/process_group.cpp)
hindsight_configure(hindsight_python)
target_link_libraries(hindsight_python PRIVATE
  hindsight_cli nlohmann_json::nlohmann_json pybind11::headers)
target_compile_definitions(hindsight_python PRIVATE HINDSIGHT_VERSION="${PROJECT_VERSION}")
target_link_options(hindsight_python PRIVATE "LINKER:--exclude-libs,ALL")
set_target_properties(hindsight_python PROPERTIES OUTPUT_NAME _core CXX_VISIBILITY_PRESET hidden)
# The one file that needs LibTorch's headers compiles beside the rest.
set_source_files_properties(binding/process_group.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(NOT SKBUILD)
  return()
endif()
# Other libraries are found where they were linked from. PyTorch's are loaded before the module, and
# named to the program by its launcher.
set_target_properties(hindsight hindsight_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS hindsight_python DESTINATION hindsight COMPONENT python)
install(TARGETS hindsight DESTINATION hindsight/bin COMPONENT python)
get_property(modules GLOBAL PROPERTY HINDSIGHT_MODULES)
if(modules)
  install(TARGETS ${modules} DESTINATION hindsight/bin COMPONENT python)
endif()
install(DIRECTORY "${PROJECT_SOURCE_DIR}/recipes" DESTINATION hindsight COMPONENT python)
file(CONFIGURE OUTPUT torch-version.txt CONTENT "${HINDSIGHT_TORCH_VERSION}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/torch-version.txt" DESTINATION hindsight COMPONENT python)
