# shellcheck shell=bash
# Installs the Python package, and what it is tested with. Source it after build.sh.

: "${root:?}" "${cache:?}"

# A venv on top of the toolchain's environment, whose PyTorch it uses.
create_venv() {
  [[ ! -e $venv/.complete ]] || return 0
  say "installing tests/python/requirements.txt into $venv; this happens once"
  "${toolchain:?}/bin/python" -m venv --clear --system-site-packages "$venv"
  PIP_USER=no "$venv/bin/python" -m pip install --quiet \
    --requirement "$root/tests/python/requirements.txt" || fail "could not install them"
  touch "$venv/.complete"
}

has_changed_since() {
  [[ ! -e $1 ]] || [[ -n $(find "$root" -type d \( -name '.*' -o -name build -o -name tests \
    -o -name my \) ! -samefile "$root" -prune -o -type f -newer "$1" -print -quit) ]]
}

install_package() {
  local stamp=$venv/.installed settings
  has_changed_since "$stamp" || return 0
  say "building the Python package in build/python"
  touch "$stamp.next"
  mapfile -t settings < <(toolchain_arguments)
  in_toolchain env CMAKE_BUILD_PARALLEL_LEVEL="$(build_jobs)" "$venv/bin/python" -m pip install \
    --quiet --no-index --no-deps --no-build-isolation --force-reinstall --root-user-action ignore \
    -Cbuild-dir=build/python "${settings[@]/#-D/-Ccmake.define.}" . || fail "the build failed"
  mv "$stamp.next" "$stamp"
}

# Sets `venv`, which is this checkout's own.
set_up_python() {
  local hash
  find_toolchain release
  isolate_python
  hash=$(cat - "$root/tests/python/requirements.txt" <<<"$root $toolchain" | sha256sum)
  venv=$cache/environments/python-${hash:0:12}
  with_lock "$venv.lock" create_venv >&2
  with_lock "$venv.lock" install_package >&2
  export PATH=$venv/bin:$PATH
}

run_python() {
  set_up_python
  exec "$venv/bin/python" "$@"
}

run_python_tests() {
  set_up_python
  cd "$root" || exit
  exec tools/loopback_only.sh "$venv/bin/python" -m pytest tests/python "$@"
}
