hindsight_tests(disk
  SOURCES block_file_test.cpp
  LIBRARIES hindsight_disk)
