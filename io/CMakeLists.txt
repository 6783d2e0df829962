hindsight_public_headers(
  column_names.h dataset.h disk/disk_options.h generators.h load.h npy_folder.h rows/row_type.h
  stored/graph_source.h text/node_names.h text/table_options.h)

add_subdirectory(disk)
add_subdirectory(rows)

hindsight_library(io
  SOURCES array.cpp array_fields.cpp array_graph.cpp array_labels.cpp array_set.cpp atomic_file.cpp
          attributes.cpp cache.cpp classes.cpp column_names.cpp dataset.cpp feature_bases.cpp
          feature_moments.cpp feature_rows.cpp file_stamps.cpp formats.cpp graph_sets.cpp
          id_list.cpp label_checks.cpp label_copy.cpp load.cpp missing_labels.cpp npy.cpp
          npy_folder.cpp npy_folder_reader.cpp npy_strings.cpp pickle.cpp pickle_names.cpp
          pickled_data.cpp planetoid.cpp sbm.cpp settled_source.cpp splits.cpp value_checks.cpp
  PUBLIC hindsight_core hindsight_disk)

add_subdirectory(archive)
add_subdirectory(arrow)
add_subdirectory(fetch)
add_subdirectory(layouts)
add_subdirectory(stored)
add_subdirectory(table)
add_subdirectory(text)
