#!/usr/bin/env bash
# usage: tools/loopback_only.sh COMMAND...
#
# Runs a test's servers in a network namespace that has only loopback, since some, such as Open
# MPI's, listen on every address whatever they are told. Where the system allows no namespace, the
# command runs as it is. It keeps this process's id either way.
set -euo pipefail

# shellcheck disable=SC2016 # The inner shell expands it.
isolated=(unshare --map-root-user --net sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' -)
if "${isolated[@]}" true 2>/dev/null; then exec "${isolated[@]}" "$@"; fi
exec "$@"
