hindsight_tests(layouts
  SOURCES attributes_test.cpp benchmarks_test.cpp npz_test.cpp real_npz_test.cpp truncation_test.cpp
  LIBRARIES hindsight_io Libzip::Libzip ZLIB::ZLIB)
