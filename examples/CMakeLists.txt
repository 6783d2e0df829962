# Each of these exits with a failure if its model does not learn.
foreach(example IN ITEMS 01_subclass 02_own_loop 04_edge_attributes)
  hindsight_program(${example} SOURCES ${example}.cpp LIBRARIES Hindsight::hindsight)
endforeach()

hindsight_program(03_command_line SOURCES 03_command_line.cpp LIBRARIES Hindsight::cli)
