hindsight_public_headers(batching.h error.h graph.h ids.h profile.h random.h reporter.h)

hindsight_library(core
  SOURCES adjacency.cpp attribute_rows.cpp budget.cpp cluster_batches.cpp csr.cpp degrees.cpp
          graph.cpp graph_builder.cpp grouping.cpp halo_sampling.cpp memory.cpp parallel.cpp
          plain_text.cpp process_limits.cpp sampler.cpp timers.cpp
  PUBLIC fmt::fmt-header-only Threads::Threads)

# ThreadSanitizer cannot see OpenMP's barriers, so its build runs parallel loops serially.
if(NOT HINDSIGHT_SANITIZE STREQUAL "thread")
  target_link_libraries(hindsight_core PRIVATE OpenMP::OpenMP_CXX)
endif()
