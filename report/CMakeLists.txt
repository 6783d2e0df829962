hindsight_library(reports
  SOURCES chart.cpp html.cpp report.cpp result_charts.cpp result_files.cpp result_table.cpp
  PUBLIC hindsight_sweeps
  PRIVATE nlohmann_json::nlohmann_json)
