hindsight_tests(text
  SOURCES csv_names_test.cpp dialects_test.cpp lines_test.cpp LIBRARIES hindsight_io)
