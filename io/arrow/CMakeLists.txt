# Arrow's data as tables. Only the module needs Arrow's library.
add_library(hindsight_arrow OBJECT arrow_table.cpp column_cells.cpp parquet.cpp)
hindsight_configure(hindsight_arrow)
target_link_libraries(hindsight_arrow PRIVATE hindsight_core nlohmann_json::nlohmann_json)
target_compile_definitions(hindsight_arrow PRIVATE
  HINDSIGHT_READS_PARQUET=$<BOOL:${HINDSIGHT_READS_PARQUET}>)
target_sources(hindsight_io PRIVATE $<TARGET_OBJECTS:hindsight_arrow>)
target_link_libraries(hindsight_io PRIVATE hindsight_modules)

if(HINDSIGHT_READS_PARQUET)
  hindsight_module(parquet SOURCES parquet_module.cpp LIBRARIES Parquet::parquet_shared)
  add_dependencies(hindsight_io hindsight_parquet_module)
endif()
