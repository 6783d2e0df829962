hindsight_module(mpi SOURCES world.cpp LIBRARIES hindsight_core MPI::MPI_CXX)
hindsight_library(mpi SOURCES load.cpp PRIVATE hindsight_modules)
add_dependencies(hindsight_mpi hindsight_mpi_module)
