hindsight_tests(archive
  SOURCES archive_test.cpp fuzz_targets.cpp
  LIBRARIES hindsight_archive Libzip::Libzip ZLIB::ZLIB)
