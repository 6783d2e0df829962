if(CURL_FOUND)
  hindsight_library(http SOURCES http_curl.cpp PUBLIC hindsight_core PRIVATE CURL::libcurl)
else()
  hindsight_library(http SOURCES http_absent.cpp)
endif()

# Reading a name fetches it, and fetching checks files with the readers, so both make one library.
add_library(hindsight_fetch OBJECT download.cpp fetch.cpp partial_file.cpp unpack.cpp)
hindsight_configure(hindsight_fetch)
target_link_libraries(hindsight_fetch PRIVATE hindsight_core)
target_sources(hindsight_io PRIVATE $<TARGET_OBJECTS:hindsight_fetch>)
target_link_libraries(hindsight_io PRIVATE hindsight_http)
