hindsight_tests(transfers
  SOURCES history_layout_test.cpp row_store_test.cpp stores_test.cpp transfer_queue_test.cpp
  LIBRARIES hindsight_transfers)

if(HINDSIGHT_WITH_TORCH)
  hindsight_tests(history SOURCES history_test.cpp LIBRARIES hindsight_history hindsight_test_devices)
endif()
