hindsight_tests(io
  SOURCES arrays/npy_attributes_test.cpp arrays/npy_test.cpp files/atomic_file_test.cpp
          generators/generators_test.cpp labels/labels_test.cpp labels/splits_test.cpp
          layouts/npy_folder_test.cpp layouts/planetoid_test.cpp loading/load_test.cpp
          source/dataset_test.cpp source/feature_values_test.cpp
  LIBRARIES hindsight_io)

add_subdirectory(archive)
add_subdirectory(arrow)
add_subdirectory(disk)
add_subdirectory(fetch)
add_subdirectory(layouts)
add_subdirectory(rows)
add_subdirectory(stored)
add_subdirectory(table)
add_subdirectory(text)
