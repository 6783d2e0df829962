hindsight_tests(arrow
  SOURCES parquet_test.cpp part_folder_test.cpp LIBRARIES hindsight_io Libzip::Libzip ZLIB::ZLIB)
target_compile_definitions(arrow_tests PRIVATE
  HINDSIGHT_READS_PARQUET=$<BOOL:${HINDSIGHT_READS_PARQUET}>)
