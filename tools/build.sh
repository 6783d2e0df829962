# shellcheck shell=bash
# Configures and builds CMake presets with our own toolchain. Source it after environment.sh.

: "${root:?}" "${cache:?}"

# Sets `toolchain` to the prefix of the environment that a preset is built with, and for the preset
# `fuzz` also `clang`. The preset `bundle` needs gpu.sh.
find_toolchain() {
  [[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "environment.yml is for Linux on x86-64; here, build with cmake --preset $1"
  case $1 in
    cuda) toolchain=$(environment "$root/environment-cuda.yml") ;;
    bundle) toolchain=$(bundle_environment) ;;
    *) toolchain=$(environment "$root/environment.yml") ;;
  esac
  if [[ $1 == fuzz ]]; then clang=$(environment "$root/tests/fuzz/environment.yml"); fi
}

# Runs a build tool out of reach of the user's CXXFLAGS, CPATH, LD_LIBRARY_PATH and the like.
# Open MPI's wrappers fail without a home. The last two let pip reuse what a preset has compiled.
in_toolchain() {
  env -i -C "$root" PATH="$toolchain/bin:/usr/bin:/bin" TERM="${TERM:-dumb}" HOME="$cache" \
    TMPDIR="${TMPDIR:-/tmp}" CCACHE_DIR="$cache/ccache" CCACHE_BASEDIR="$root" \
    CCACHE_SLOPPINESS=locale "$@"
}

# A file that includes LibTorch takes the compiler up to 2 GiB.
build_jobs() {
  local cores fitting
  cores=$(in_toolchain nproc)
  fitting=$(awk '/^MemAvailable:/ { print int($2 / 2^21) }' /proc/meminfo)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((fitting < 1 ? 1 : fitting < cores ? fitting : cores))}"
}

# The system's C library, not the sysroot's, resolves LibTorch's symbols. Old-style tags make our
# libraries win over LD_LIBRARY_PATH.
toolchain_linker_flags() {
  echo "-L$toolchain/lib -Wl,--allow-shlib-undefined,--disable-new-dtags"
}

# Prints, one to a line, the arguments that make CMake use the toolchain.
toolchain_arguments() {
  local compiler=$toolchain/bin/x86_64-conda-linux-gnu linker_flags
  linker_flags=$(toolchain_linker_flags)
  printf '%s\n' \
    -DCMAKE_PREFIX_PATH="$toolchain" \
    -DCMAKE_BUILD_RPATH="$toolchain/lib" \
    -DCMAKE_INSTALL_RPATH="$toolchain/lib" \
    -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_C_COMPILER="$compiler-gcc" \
    -DCMAKE_CXX_COMPILER="$compiler-g++" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$toolchain/bin/ccache" \
    -DCMAKE_EXE_LINKER_FLAGS="$linker_flags" \
    -DCMAKE_SHARED_LINKER_FLAGS="$linker_flags" \
    -DCMAKE_REQUIRE_FIND_PACKAGE_MPI=ON \
    -DHINDSIGHT_WARNINGS_AS_ERRORS="${HINDSIGHT_WARNINGS_AS_ERRORS:-OFF}"
}

# configure PRESET: Ninja notices edits to CMakeLists.txt itself; this notices everything else.
configure() {
  local folder=$root/build/$1 compiler=$toolchain/bin/x86_64-conda-linux-gnu settings
  local stamp=$folder/CMakeFiles/run-settings log=$folder/configure.log
  local arguments=(--preset "$1" -G Ninja)
  mapfile -t -O "${#arguments[@]}" arguments < <(toolchain_arguments)
  if [[ $1 == release ]]; then
    arguments+=(-DHINDSIGHT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$toolchain/bin/python")
  elif [[ $1 == cuda || $1 == bundle ]]; then
    if [[ $1 == bundle ]]; then arguments+=(-DPython_EXECUTABLE="$(wheel_python)"); fi
    arguments+=(
      -DCMAKE_IGNORE_PREFIX_PATH=/usr/local # Another toolkit may be there.
      -DCMAKE_CUDA_COMPILER="$toolchain/bin/nvcc"
      -DCMAKE_CUDA_HOST_COMPILER="$compiler-g++"
      -DCMAKE_CUDA_COMPILER_LAUNCHER="$toolchain/bin/ccache"
      ${CUDAARCHS:+-DCMAKE_CUDA_ARCHITECTURES="$CUDAARCHS"}
    )
  elif [[ $1 == fuzz ]]; then
    # Clang takes the linker and the C and C++ libraries from GCC's environment.
    local flags="--gcc-toolchain=$toolchain --sysroot=$toolchain/${compiler##*/}/sysroot"
    flags+=" -B$toolchain/bin -isystem $toolchain/include"
    arguments+=(
      -DCMAKE_C_COMPILER="$clang/bin/clang-22" -DCMAKE_C_FLAGS="$flags"
      -DCMAKE_CXX_COMPILER="$clang/bin/clang++-22" -DCMAKE_CXX_FLAGS="$flags"
    )
  fi
  settings="$root ${arguments[*]} $(<"$root/CMakePresets.json")"
  if [[ -e $folder/build.ninja && -e $stamp && $(<"$stamp") == "$settings" ]]; then return; fi

  say "configuring build/$1"
  mkdir -p "$folder"
  rm -f "$stamp"
  in_toolchain cmake --fresh "${arguments[@]}" >"$log" 2>&1 || {
    cat "$log" >&2
    fail "could not configure the preset $1"
  }
  printf '%s' "$settings" >"$stamp"
}

bring_up_to_date() {
  local preset=$1 pending
  shift
  configure "$preset"
  pending=$(in_toolchain ninja -n -C "build/$preset" "$@" 2>&1) || true
  [[ $pending != *"no work to do"* ]] || return 0
  say "building $* in build/$preset"
  in_toolchain ninja -j "$(build_jobs)" -C "build/$preset" "$@" >&2 || fail "the build failed"
}

# build PRESET TARGET...: silent if the targets are up to date.
build() {
  find_toolchain "$1"
  with_lock "$root/build/$1.lock" bring_up_to_date "$@"
}
