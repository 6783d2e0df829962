#!/usr/bin/env bash
# usage: ./run install-test [find_package] [fetch_content] [wheel] [pip_git]
#
# Installs Hindsight in each of these ways, by default all, outside the checkout, and trains with
# it. The first takes the working tree; the others take the last commit, and compile all of it.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=$(realpath "$here/../..")
source "$root/tools/environment.sh"
isolate_python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export HINDSIGHT_CACHE=$work/cache
url=file://$root

run() { "$root/run" --cpu "$@"; }

# A graph on which guessing scores a quarter.
generate() {
  [[ -d graph ]] || "$1" generate sbm --nodes 2000 --blocks 8 --classes 4 --label-noise 0 --out graph
}

# learns PROGRAM FLAGS...
learns() {
  generate "$1"
  "$1" train graph --epochs 5 --json "${@:2}" | tail -n 1 |
    run exec python -c 'import json, sys; assert json.load(sys.stdin)["test"] > 0.9'
}

# PROGRAM must find the module that links MPI.
runs_on_two_ranks() {
  generate "$1"
  "$root/tools/loopback_only.sh" "$root/run" --cpu exec mpirun --allow-run-as-root --oversubscribe \
    --mca pml ob1 --mca btl self,sm -n 2 "$1" train graph --epochs 1 --json | grep '"ranks":2' >/dev/null
}

# PROGRAM must find the module that links Arrow, to get as far as the names of the columns.
reads_parquet() {
  { "$1" info "$root/tests/io/arrow/fixtures/typed.parquet" 2>&1 || true; } | grep "'price'" >/dev/null
}

# build_project NAME CMAKE-ARGS...: each example exits with a failure unless its model learns.
build_project() {
  cp -r "$here/$1" .
  cp "$root"/examples/0[13]_*.cpp "$1"
  run exec cmake -S "$1" -B "$1/build" "${@:2}"
  run exec cmake --build "$1/build"
  "$1/build/subclass"
}

# The package is unpacked elsewhere than it was made, and must hold what an installation does.
find_package() {
  local archive
  archive=$(run package)
  mkdir unpacked
  tar -xzf "$archive" -C unpacked --strip-components 1
  run install installed
  diff -r installed unpacked
  rm -r installed
  learns unpacked/bin/hindsight --recipe reddit-sage
  build_project find_package -DCMAKE_PREFIX_PATH="$work/unpacked"
  learns find_package/build/command_line --gates 3
  runs_on_two_ranks unpacked/bin/hindsight
  runs_on_two_ranks find_package/build/command_line
  reads_parquet unpacked/bin/hindsight
  reads_parquet find_package/build/command_line
}

fetch_content() {
  build_project fetch_content -DCMAKE_BUILD_TYPE=Release -DURL="$url" \
    -DCOMMIT="$(git -C "$root" rev-parse HEAD)"
  runs_on_two_ranks fetch_content/build/command_line
}

# A new environment, which sees the toolchain's PyTorch.
make_venv() { run exec python -m venv --system-site-packages "$1"; }

trains_in() {
  learns "$1/bin/hindsight"
  runs_on_two_ranks "$1/bin/hindsight"
  reads_parquet "$1/bin/hindsight"
  "$1/bin/python" -B "$here/train.py" graph
}

# Both builds compile the same files, so they share a compiler cache.
pip_building() {
  mkdir -p tmp
  TMPDIR=$work/tmp CCACHE_BASEDIR=$work CCACHE_DIR=$cache/ccache CCACHE_SLOPPINESS=locale \
    CMAKE_CXX_COMPILER_LAUNCHER=ccache run exec "$1/bin/python" -m pip "${@:2}" \
    -Cbuild-dir=build/python
}

wheel() {
  git clone --quiet "$url" source
  make_venv builder
  pip_building builder wheel --no-deps --wheel-dir wheels ./source
  rm -rf source builder
  make_venv from-wheel
  from-wheel/bin/python -m pip install wheels/*.whl
  trains_in from-wheel
}

pip_git() {
  make_venv from-git
  pip_building from-git install "git+$url"
  trains_in from-git
}

ways=(find_package fetch_content wheel pip_git)
for way in "$@"; do
  [[ " ${ways[*]} " == *" $way "* ]] || { say "'$way' is not one of ${ways[*]}" && exit 2; }
done
(($# > 0)) || set -- "${ways[@]}"
for way; do
  "$way"
  say "$way: installed and trained"
done
