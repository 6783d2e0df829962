hindsight_tests(partition
  SOURCES many_edges_test.cpp metis_test.cpp partition_test.cpp partitioner_test.cpp
          permute_test.cpp propagation_test.cpp rank_division_test.cpp stats_test.cpp
          streaming_test.cpp topology_test.cpp
  LIBRARIES hindsight_partition METIS::METIS)
