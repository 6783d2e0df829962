# Defines Torch::NAME for each library named, from the folder `libraries` and the `include` beside it.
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
