# Lines and numbers, which the readers of other formats use too.
hindsight_library(lines SOURCES encoding.cpp lines.cpp numbers.cpp PUBLIC hindsight_archive)
if(ICONV_LIBRARY)
  target_link_libraries(hindsight_lines PRIVATE "${ICONV_LIBRARY}")
endif()
target_link_libraries(hindsight_io PUBLIC hindsight_lines)

# The readers and the rest of io call each other, so they make one library, but compile apart.
add_library(hindsight_text OBJECT
  cells.cpp csv_names.cpp header.cpp node_names.cpp sample.cpp text_file.cpp text_table.cpp
  words.cpp)
hindsight_configure(hindsight_text)
target_link_libraries(hindsight_text PRIVATE hindsight_core)
target_sources(hindsight_io PRIVATE $<TARGET_OBJECTS:hindsight_text>)
