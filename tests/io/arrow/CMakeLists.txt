hindsight_tests(arrow SOURCES parquet_test.cpp LIBRARIES hindsight_io)
target_compile_definitions(arrow_tests PRIVATE
  HINDSIGHT_READS_PARQUET=$<BOOL:${HINDSIGHT_READS_PARQUET}>)
