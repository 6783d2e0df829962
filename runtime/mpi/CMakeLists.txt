add_library(hindsight_mpi_module MODULE world.cpp)
hindsight_configure(hindsight_mpi_module)
target_link_libraries(hindsight_mpi_module PRIVATE hindsight_core MPI::MPI_CXX)
target_link_options(hindsight_mpi_module PRIVATE "LINKER:--exclude-libs,ALL")
set_target_properties(hindsight_mpi_module PROPERTIES
  OUTPUT_NAME hindsight_mpi.${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  CXX_VISIBILITY_PRESET hidden
  INSTALL_RPATH "$ORIGIN;${CMAKE_INSTALL_RPATH}"
  INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON)

# Where the module is sought, from the folder of the program or library that loads it.
set(folders "\".\",\"${HINDSIGHT_BIN_TO_LIB}\"")
if(NOT PROJECT_IS_TOP_LEVEL)
  string(APPEND folders ",\"$<TARGET_FILE_DIR:hindsight_mpi_module>\"")
endif()

hindsight_library(mpi SOURCES load.cpp PRIVATE hindsight_core ${CMAKE_DL_LIBS})
target_compile_definitions(hindsight_mpi PRIVATE
  HINDSIGHT_MPI_MODULE="$<TARGET_FILE_NAME:hindsight_mpi_module>" "HINDSIGHT_MPI_FOLDERS=${folders}")
add_dependencies(hindsight_mpi hindsight_mpi_module)
