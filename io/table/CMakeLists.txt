add_library(hindsight_table OBJECT
  columns.cpp edge_columns.cpp edge_list.cpp feature_triples.cpp folder_files.cpp id_checks.cpp
  id_dictionary.cpp id_list.cpp json_features.cpp label_reader.cpp matrix_market.cpp
  node_columns.cpp node_table.cpp node_types.cpp numbering.cpp parts.cpp row_reader.cpp
  sparse_features.cpp split_columns.cpp table_graph.cpp table_path.cpp table_source.cpp)
hindsight_configure(hindsight_table)
target_link_libraries(hindsight_table PRIVATE hindsight_core)
target_sources(hindsight_io PRIVATE $<TARGET_OBJECTS:hindsight_table>)
