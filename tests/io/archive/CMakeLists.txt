hindsight_tests(archive
  SOURCES archive_test.cpp
  LIBRARIES hindsight_archive Libzip::Libzip ZLIB::ZLIB)
