hindsight_tests(text SOURCES lines_test.cpp LIBRARIES hindsight_lines)
