# LibTorch as a folder of libraries, with `include` beside it. The installed package uses this too.

# Sets `result` to its version, or to nothing if it has no headers.
function(hindsight_torch_version libraries result)
  set(header "${libraries}/../include/torch/headeronly/version.h")
  set(version "")
  if(EXISTS "${header}")
    file(STRINGS "${header}" version REGEX "\"[0-9]+\\.[0-9]+\\.[0-9]+")
    string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
  endif()
  set(${result} "${version}" PARENT_SCOPE)
endfunction()

# Defines Torch::NAME for each library named.
#
# This passes over LibTorch's own package. In a CUDA build of it, that replaces
# CMAKE_CUDA_ARCHITECTURES and needs the headers of every CUDA library that it was built with.
function(hindsight_import_torch libraries)
  cmake_path(GET libraries PARENT_PATH prefix)
  # A wheel's include folder also holds its own fmt and more, so only LibTorch's folders are exposed.
  set(headers "${PROJECT_BINARY_DIR}/torch-include")
  file(MAKE_DIRECTORY "${headers}")
  foreach(folder IN ITEMS ATen c10 caffe2 torch)
    file(CREATE_LINK "${prefix}/include/${folder}" "${headers}/${folder}" SYMBOLIC)
  endforeach()

  foreach(library IN LISTS ARGN)
    add_library(Torch::${library} SHARED IMPORTED)
    set_target_properties(Torch::${library} PROPERTIES
      IMPORTED_LOCATION "${libraries}/lib${library}.so"
      INTERFACE_INCLUDE_DIRECTORIES "${headers};${headers}/torch/csrc/api/include"
      # The loader finds what LibTorch itself needs; the linker does not have to.
      INTERFACE_LINK_OPTIONS "LINKER:--allow-shlib-undefined")
  endforeach()
endfunction()
