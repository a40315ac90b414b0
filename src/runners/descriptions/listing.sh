#!/bin/sh
# What every description's script starts with. README.md says what the script has to do.
# shellcheck disable=SC2034
set -eu
exchange=${0%/*}
tests=$exchange/tests
S=$(printf '\037')
W=$(printf '\036')
N=$(printf '\035')

# remember PROGRAM ARGUMENT...: keeps how the build tool starts a test program, in $program.
remember() {
    printf '%s\0' "$PWD" "$@" >"$program/command"
    env -0 >"$program/environment"
}

# A build tool that is told to start its test programs through this script passes --program first.
program=
if [ "$1" = --program ]; then
    shift
    program=$(mktemp -d "$exchange/program.XXXXXX")
fi

# Adds the tests that each program listed in $program/tests, by the name of their group.
gather() {
    find "$exchange" -path '*/program.*/tests' -exec cat {} + | sort -s -t "$S" -k 2,2 >>"$tests"
}
