hindsight_tests(disk
  SOURCES block_file_test.cpp disk_test.cpp faults_test.cpp file_lock_test.cpp seal_test.cpp
  LIBRARIES hindsight_disk)
