hindsight_library(test_loopback SOURCES loopback_server.cpp PUBLIC hindsight_core)

hindsight_tests(fetch
  SOURCES parsers_test.cpp unpack_test.cpp
  LIBRARIES hindsight_io hindsight_test_loopback Libzip::Libzip ZLIB::ZLIB)
if(CURL_FOUND)
  target_sources(fetch_tests PRIVATE download_test.cpp named_test.cpp)
endif()

# With the stub among its objects, the linker leaves out the one that calls libcurl.
hindsight_tests(without_curl
  SOURCES without_curl_test.cpp "${PROJECT_SOURCE_DIR}/io/fetch/http_absent.cpp"
  LIBRARIES hindsight_io hindsight_test_loopback)
