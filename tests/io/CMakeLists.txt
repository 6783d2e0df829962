hindsight_tests(io
  SOURCES atomic_file_test.cpp dataset_test.cpp feature_values_test.cpp generators_test.cpp
          labels_test.cpp load_test.cpp splits_test.cpp
          npy_attributes_test.cpp npy_folder_test.cpp npy_test.cpp planetoid_test.cpp
  LIBRARIES hindsight_io)

add_subdirectory(archive)
add_subdirectory(arrow)
add_subdirectory(disk)
add_subdirectory(fetch)
add_subdirectory(layouts)
add_subdirectory(rows)
add_subdirectory(stored)
add_subdirectory(text)
