hindsight_tests(sweep
  SOURCES results_test.cpp sweep_file_test.cpp
  LIBRARIES hindsight_models hindsight_reports nlohmann_json::nlohmann_json)
