hindsight_library(core
  SOURCES adjacency.cpp attribute_rows.cpp available_memory.cpp batch_plan.cpp budget.cpp csr.cpp
          degrees.cpp graph.cpp graph_builder.cpp grouping.cpp halo_sampling.cpp ids.cpp memory.cpp
          parallel.cpp profile.cpp sampler.cpp topology.cpp
  PUBLIC_HEADERS adjacency.h batch_plan.h budget.h clusters.h csr.h degrees.h edge_attributes.h
                 error.h graph.h graph_builder.h grouping.h ids.h parallel.h profile.h random.h
                 reporter.h sampler.h topology.h
  PUBLIC fmt::fmt-header-only Threads::Threads)

# ThreadSanitizer cannot see OpenMP's barriers, so its build runs parallel loops serially.
if(NOT HINDSIGHT_SANITIZE STREQUAL "thread")
  target_link_libraries(hindsight_core PRIVATE OpenMP::OpenMP_CXX)
endif()
