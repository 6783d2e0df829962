cmake_minimum_required(VERSION 3.25)
project(Mine LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(Hindsight GIT_REPOSITORY "${URL}" GIT_TAG "${COMMIT}")
FetchContent_MakeAvailable(Hindsight)

add_executable(subclass 01_subclass.cpp)
target_link_libraries(subclass PRIVATE Hindsight::hindsight)
add_executable(command_line 03_command_line.cpp)
target_link_libraries(command_line PRIVATE Hindsight::cli)
