# A stored dataset is one of the formats that io reads, so the two make one library.
target_sources(hindsight_io PRIVATE
  edge_sorter.cpp edge_spool.cpp import_edges.cpp import_features.cpp import_needs.cpp importer.cpp
  in_ram.cpp manifest.cpp row_sorter.cpp stored_array.cpp stored_dataset.cpp
  stored_matrix.cpp stored_parts.cpp stored_reader.cpp)
target_link_libraries(hindsight_io PUBLIC hindsight_rows PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(hindsight_io SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
# The one file that needs the JSON library's headers compiles beside the rest.
set_source_files_properties(manifest.cpp TARGET_DIRECTORY hindsight_io
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
