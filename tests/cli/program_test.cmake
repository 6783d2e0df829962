include("${CMAKE_CURRENT_LIST_DIR}/expect_status.cmake")

expect_status(0 generate sbm --nodes 600 --out graph)
expect_status(0 train graph --epochs 1 --no-cache-partition --json)
expect_match("${out}" "^{\"epoch\":1,[^\n]*}\n{\"epoch_seconds\":[^\n]*}\n$")
expect_status(2 train absent)
file(REMOVE_RECURSE "${SCRATCH}")
