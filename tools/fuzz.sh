# shellcheck shell=bash
# Runs the libFuzzer targets of tests/fuzz. Source it after build.sh.

: "${root:?}" "${cache:?}"

# fuzz_target PROGRAM NAME SECONDS
fuzz_target() (
  local folder=$cache/fuzz/$2 status=0
  mkdir -p "$folder/findings"
  # Each input becomes files, which are quickest to write in RAM.
  TMPDIR=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
  trap 'rm -rf "$TMPDIR"' EXIT
  export TMPDIR HINDSIGHT_CACHE=$TMPDIR OMP_NUM_THREADS=1 UBSAN_OPTIONS=print_stacktrace=1
  export ASAN_SYMBOLIZER_PATH=${clang:?}/bin/llvm-symbolizer-22
  export ASAN_OPTIONS=quarantine_size_mb=32:malloc_context_size=8 # Both save time.
  "$1" --target="$2" --seconds="$3" --seed="$folder" -dict="$folder/dictionary" -max_len=16384 \
    -malloc_limit_mb=128 -print_final_stats=1 -print_funcs=0 -entropic_scale_per_exec_time=1 \
    -artifact_prefix="$folder/findings/" "$folder/corpus" >"$folder/log" 2>&1 || status=$?
  if ((status != 0)); then
    grep -v '^#[0-9]' "$folder/log" >&2
    say "$2 has a finding; to see it again: $1 --target=$2 FILE"
    return 1
  fi
  awk -v name="$2" -v seconds="$3" '
    $3 == "cov:" { edges = $4 }
    /^stat::number_of_executed_units/ { inputs = $2 }
    END { print name ": no finding in " seconds " s, " inputs " inputs, " edges " edges covered" }
  ' "$folder/log"
)

# run_fuzzers [TARGET...] [--seconds N]
run_fuzzers() {
  local program=$root/build/fuzz/bin/fuzz_parsers seconds=300 names=() failed=() name known
  while (($# > 0)); do
    case $1 in
      --seconds)
        [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || fail "--seconds takes a whole number from 1"
        seconds=$2 && shift
        ;;
      *) names+=("$1") ;;
    esac
    shift
  done
  build fuzz fuzz_parsers
  mapfile -t known < <("$program" --list)
  ((${#known[@]} > 0)) || fail "$program does not start"
  ((${#names[@]} > 0)) || names=("${known[@]}")
  for name in "${names[@]}"; do
    [[ " ${known[*]} " == *" $name "* ]] || fail "there is no target '$name', only: ${known[*]}"
  done
  for name in "${names[@]}"; do
    fuzz_target "$program" "$name" "$seconds" || failed+=("$name")
  done
  ((${#failed[@]} == 0)) || fail "findings in ${failed[*]}; see $cache/fuzz"
}
