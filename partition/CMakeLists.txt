hindsight_public_headers(partition.h)

hindsight_library(partition
  SOURCES blocks.cpp cache_entry.cpp coarse_graph.cpp footprint.cpp label_propagation.cpp
          metis_parts.cpp own_signals.cpp partition.cpp partitioner.cpp permute.cpp
          rank_division.cpp stats.cpp streaming.cpp
  PUBLIC hindsight_io
  PRIVATE hindsight_disk METIS::METIS)
target_include_directories(hindsight_partition SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
