hindsight_tests(report
  SOURCES report_test.cpp
  LIBRARIES hindsight_reports nlohmann_json::nlohmann_json)
