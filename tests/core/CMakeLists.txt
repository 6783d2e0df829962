hindsight_tests(core
  SOURCES adjacency_test.cpp attribute_rows_test.cpp budget_test.cpp cluster_batches_test.cpp
          cluster_share_test.cpp csr_test.cpp graph_test.cpp graph_builder_test.cpp
          grouping_test.cpp memory_test.cpp parallel_test.cpp parallel_uneven_test.cpp
          plain_text_test.cpp timers_test.cpp random_test.cpp reorder_test.cpp reporter_test.cpp
          sampler_test.cpp)
