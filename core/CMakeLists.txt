hindsight_library(core
  SOURCES adjacency.cpp attribute_rows.cpp available_memory.cpp batch_plan.cpp budget.cpp csr.cpp
          graph.cpp graph_builder.cpp ids.cpp memory.cpp parallel.cpp profile.cpp
  PUBLIC_HEADERS adjacency.h batch_plan.h budget.h clusters.h csr.h edge_attributes.h error.h graph.h
                 graph_builder.h ids.h parallel.h profile.h random.h reporter.h topology.h
  PUBLIC fmt::fmt-header-only Threads::Threads)

# ThreadSanitizer cannot see OpenMP's barriers, so its build runs parallel loops serially.
if(NOT HINDSIGHT_SANITIZE STREQUAL "thread")
  target_link_libraries(hindsight_core PRIVATE OpenMP::OpenMP_CXX)
endif()
