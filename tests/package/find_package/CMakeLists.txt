cmake_minimum_required(VERSION 3.25)
project(Mine LANGUAGES CXX)

find_package(Hindsight 0.1 REQUIRED)

add_executable(subclass 01_subclass.cpp)
target_link_libraries(subclass PRIVATE Hindsight::hindsight)

# With every installed header, so that none can need one that was left out.
file(GLOB_RECURSE headers RELATIVE "${Hindsight_INCLUDE_DIR}" "${Hindsight_INCLUDE_DIR}/*.h")
list(TRANSFORM headers REPLACE ".+" "#include <\\0>\n")
file(WRITE "${PROJECT_BINARY_DIR}/headers.h" ${headers})
add_executable(command_line 03_command_line.cpp)
target_compile_options(command_line PRIVATE -include "${PROJECT_BINARY_DIR}/headers.h")
target_link_libraries(command_line PRIVATE Hindsight::cli)
