# These are formats that io reads, so their objects are part of its library.
add_library(hindsight_layouts OBJECT
  csv_array.cpp file_tree.cpp graphsaint.cpp npy_folder.cpp npz.cpp ogb.cpp pickle.cpp
  pickled_data.cpp planetoid.cpp ppi.cpp reddit.cpp sparse_arrays.cpp torch_file.cpp
  torch_graphs.cpp)
hindsight_configure(hindsight_layouts)
target_link_libraries(hindsight_layouts PRIVATE hindsight_core)
target_sources(hindsight_io PRIVATE $<TARGET_OBJECTS:hindsight_layouts>)
