hindsight_public_headers(row_store.h)

# Everything that worker threads run is free of LibTorch, so ThreadSanitizer can check it.
hindsight_library(transfers
  SOURCES cached_store.cpp history_layout.cpp outbox_layout.cpp outbox_store.cpp
          row_requests.cpp row_store.cpp transfer_queue.cpp
  PUBLIC hindsight_disk hindsight_rows hindsight_runtime)

if(HINDSIGHT_WITH_TORCH)
  hindsight_library(history
    SOURCES device_ids.cpp history.cpp
      PUBLIC hindsight_kernels hindsight_transfers)
endif()
