# A library of its own, with InputFile, so that whatever only unpacks files needs nothing else.
hindsight_library(archive
  SOURCES ../files/input_file.cpp byte_stream.cpp seekable.cpp zip_archive.cpp
  PUBLIC hindsight_core
  PRIVATE hindsight_disk Libzip::Libzip ZLIB::ZLIB)
target_link_libraries(hindsight_io PUBLIC hindsight_archive)
