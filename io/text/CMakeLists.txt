# Lines and numbers, which the readers of other formats use too.
hindsight_library(lines SOURCES encoding.cpp lines.cpp numbers.cpp PUBLIC hindsight_archive)
if(ICONV_LIBRARY)
  target_link_libraries(hindsight_lines PRIVATE "${ICONV_LIBRARY}")
endif()
target_link_libraries(hindsight_io PUBLIC hindsight_lines)
