hindsight_tests(stored
  SOURCES attributes_test.cpp damage_test.cpp far_rows_test.cpp import_test.cpp sorter_test.cpp
          ../cache/prepared_entry_test.cpp ../files/record_json_test.cpp ../loading/source_test.cpp
  LIBRARIES hindsight_io nlohmann_json::nlohmann_json)
