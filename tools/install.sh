# shellcheck shell=bash
# Installs and packs a build, and lends its toolchain to other projects. Source it after build.sh.

: "${root:?}"

install_into() {
  [[ $# == 1 && -n $1 && $1 != -* ]] || { say "usage: ./run install PREFIX" && exit 2; }
  local prefix
  prefix=$(realpath -m "$1")
  build "${preset:?}" hindsight hindsight_shared
  in_toolchain cmake --install "build/$preset" --prefix "$prefix" >/dev/null ||
    fail "could not install into $prefix"
  say "installed into $prefix; it uses the libraries in ${toolchain:?}"
}

# Prints the archive's path.
make_package() {
  local folder=$root/build/$preset/archive
  build "$preset" hindsight hindsight_shared
  rm -rf "$folder"
  in_toolchain cpack --config "build/$preset/CPackConfig.cmake" -B "$folder" >&2 ||
    fail "could not make the package"
  printf '%s\n' "$folder"/*.tar.gz
}

# CMake and pip read these variables, so a project needs no flags to find our libraries.
exec_with_toolchain() {
  (($# > 0)) || { say "usage: ./run exec COMMAND [ARGS]" && exit 2; }
  find_toolchain "$preset"
  local compiler=$toolchain/bin/x86_64-conda-linux-gnu
  exec env PATH="$toolchain/bin:$PATH" CC="$compiler-gcc" CXX="$compiler-g++" \
    LDFLAGS="$(toolchain_linker_flags) -Wl,-rpath,$toolchain/lib ${LDFLAGS:-}" \
    CMAKE_PREFIX_PATH="${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$toolchain" \
    CMAKE_GENERATOR="${CMAKE_GENERATOR:-Ninja}" \
    CMAKE_BUILD_PARALLEL_LEVEL="$(build_jobs)" "$@"
}
