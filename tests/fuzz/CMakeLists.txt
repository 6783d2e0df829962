hindsight_library(fuzz_targets
  SOURCES byte_targets.cpp files.cpp layout_targets.cpp read_dataset.cpp recipe_target.cpp
          records_target.cpp sealed.cpp stored_target.cpp targets.cpp text_targets.cpp
  PUBLIC hindsight_planning hindsight_test_support Libzip::Libzip ZLIB::ZLIB)

hindsight_tests(mutation SOURCES mutation_test.cpp LIBRARIES hindsight_fuzz_targets)

if(HINDSIGHT_SANITIZE MATCHES "fuzzer")
  hindsight_program(fuzz_parsers SOURCES fuzzer.cpp LIBRARIES hindsight_fuzz_targets)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
else()
  # Only so that every build checks it.
  hindsight_library(fuzzer SOURCES fuzzer.cpp PUBLIC hindsight_fuzz_targets)
endif()
