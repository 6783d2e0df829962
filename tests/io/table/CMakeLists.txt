hindsight_tests(table
  SOURCES edge_list_test.cpp extra_columns_test.cpp id_list_test.cpp node_columns_test.cpp
          node_table_test.cpp part_folder_test.cpp published_test.cpp refusals_test.cpp
          roles_test.cpp sparse_features_test.cpp spellings_test.cpp writers_test.cpp
  LIBRARIES hindsight_io Libzip::Libzip ZLIB::ZLIB)
