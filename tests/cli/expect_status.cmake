# Runs PROGRAM in the empty folder SCRATCH.
file(REMOVE_RECURSE "${SCRATCH}")
file(MAKE_DIRECTORY "${SCRATCH}")

# Fails unless `PROGRAM ARGN` exits with `wanted`. Sets `out` and `err`.
function(expect_status wanted)
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env "HINDSIGHT_CACHE=${SCRATCH}/cache"
                          "${PROGRAM}" ${ARGN}
                  WORKING_DIRECTORY "${SCRATCH}"
                  RESULT_VARIABLE status OUTPUT_VARIABLE out ERROR_VARIABLE err)
  if(NOT status STREQUAL wanted)
    message(FATAL_ERROR "`${ARGN}` ended with ${status} instead of ${wanted}: ${err}")
  endif()
  set(out "${out}" PARENT_SCOPE)
  set(err "${err}" PARENT_SCOPE)
endfunction()

function(expect_match text pattern)
  if(NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "Expected ${pattern}, got: ${text}")
  endif()
endfunction()
