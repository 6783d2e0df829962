# Finds Python and its PyTorch, whose libraries the module must share. Sets HINDSIGHT_TORCH_FOLDER,
# HINDSIGHT_TORCH_VERSION and HINDSIGHT_TORCH_IS_WHEEL.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

set(question "from importlib import metadata, util
print(util.find_spec('torch').submodule_search_locations[0], metadata.version('torch'), sep=';')")
# pip hides the installed packages from a build through variables, which -E ignores.
foreach(flag IN ITEMS -B -E)
  execute_process(COMMAND "${Python_EXECUTABLE}" ${flag} -c "${question}" OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(answer)
    break()
  endif()
endforeach()
if(NOT answer)
  message(FATAL_ERROR "Hindsight is built against the PyTorch that it will run with, but "
    "${Python_EXECUTABLE} has none. Install torch first; if it is there, turn off build isolation.")
endif()
list(GET answer 0 HINDSIGHT_TORCH_FOLDER)
list(GET answer 1 HINDSIGHT_TORCH_VERSION)
if(HINDSIGHT_TORCH_VERSION VERSION_LESS 2.10)
  message(FATAL_ERROR "Hindsight needs PyTorch 2.10 or later, but found ${HINDSIGHT_TORCH_VERSION}")
endif()

# conda's package links to a LibTorch in its environment, while a wheel brings its own.
file(REAL_PATH "${HINDSIGHT_TORCH_FOLDER}/lib/libtorch_cpu.so" torch_library)
cmake_path(SET torch_prefix NORMALIZE "${torch_library}/../..")
list(PREPEND CMAKE_PREFIX_PATH "${torch_prefix}")
if(EXISTS "${torch_prefix}/__init__.py")
  set(HINDSIGHT_TORCH_IS_WHEEL ON)
endif()
