# Lines and numbers, which the readers of other formats use too.
hindsight_library(lines SOURCES encoding.cpp lines.cpp numbers.cpp PUBLIC hindsight_archive)
if(ICONV_LIBRARY)
  target_link_libraries(hindsight_lines PRIVATE "${ICONV_LIBRARY}")
endif()
if(ICU_FOUND)
  target_link_libraries(hindsight_lines PRIVATE ICU::uc)
  target_compile_definitions(hindsight_lines PRIVATE HINDSIGHT_HAS_ICU)
endif()
target_link_libraries(hindsight_io PUBLIC hindsight_lines)

# The readers and the rest of io call each other, so they make one library, but compile apart.
add_library(hindsight_text OBJECT
  cells.cpp csv_names.cpp header.cpp json_scalars.cpp node_names.cpp sample.cpp text_file.cpp
  text_table.cpp words.cpp)
hindsight_configure(hindsight_text)
target_link_libraries(hindsight_text PRIVATE hindsight_core nlohmann_json::nlohmann_json)
set_source_files_properties(json_scalars.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(hindsight_io PRIVATE $<TARGET_OBJECTS:hindsight_text>)
