hindsight_tests(stored
  SOURCES attributes_test.cpp damage_test.cpp far_rows_test.cpp import_test.cpp
          prepared_entry_test.cpp record_json_test.cpp sorter_test.cpp source_test.cpp
  LIBRARIES hindsight_io nlohmann_json::nlohmann_json)
