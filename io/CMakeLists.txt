hindsight_public_headers(
  dataset.h generators.h load.h storage.h stored/graph_source.h table_options.h)

add_subdirectory(disk)
add_subdirectory(rows)

hindsight_library(io
  SOURCES
    files/atomic_file.cpp files/file_stamps.cpp files/hash_text.cpp
    source/column_names.cpp source/dataset_checks.cpp source/edge_changes.cpp
    source/feature_bases.cpp source/feature_moments.cpp source/feature_rows.cpp source/pieces.cpp
    source/source.cpp
    labels/classes.cpp labels/label_checks.cpp labels/label_copy.cpp labels/missing_labels.cpp
    labels/splits.cpp
    generators/graph_sets.cpp generators/sbm.cpp
    arrays/array.cpp arrays/array_fields.cpp arrays/array_graph.cpp arrays/array_labels.cpp
    arrays/array_set.cpp arrays/attributes.cpp arrays/npy.cpp
    cache/cache.cpp cache/catalog.cpp cache/prepared_entry.cpp
    loading/formats.cpp loading/load_dataset.cpp loading/open_source.cpp loading/settled_source.cpp
  PUBLIC hindsight_core hindsight_disk)

add_subdirectory(archive)
add_subdirectory(arrow)
add_subdirectory(fetch)
add_subdirectory(layouts)
add_subdirectory(stored)
add_subdirectory(table)
add_subdirectory(text)
