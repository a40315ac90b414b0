#!/bin/sh
# demo.sh BELLJAR: runs copies of the example project, in a made-up HOME, without and with belljar.
set -eu

belljar=$(realpath "$(command -v "${1:?usage: demo.sh BELLJAR}")")
example=$(cd "$(dirname "$0")/../tests/example" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

# start TITLE: enters a new copy of the project, with a new HOME.
start() {
    printf '\n== %s\n' "$1"
    place=$(mktemp -d "$scratch/XXXXXX")
    mkdir "$place/home"
    cp -R "$example" "$place/example"
    cd "$place/example"
}

# show COMMAND...: runs it as from a shell that a coding agent left two variables in.
show() {
    echo "\$ $*"
    status=0
    env -i PATH="$(dirname "$belljar"):/usr/bin:/bin" HOME="$place/home" \
        RUN_EFFORT=high AGENT_SESSION_ID=demo "$@" 2>&1 || status=$?
    added=$(($(wc -l <state/alerts.jsonl) - $(wc -l <"$example/state/alerts.jsonl")))
    left=$(find "$place/home" -type f | wc -l)
    echo "-- exit status $status; false alerts in state/alerts.jsonl: $added; files left in HOME: $left"
}

echo 'Each run starts from a shell that exports RUN_EFFORT and AGENT_SESSION_ID.'

start 'Without belljar: one test fails on a leaked variable, and two that pass do damage'
show python3 -m pytest -q --tb=no

start 'With belljar: the variables are withheld, and the write to the ledger is caught'
show belljar -- python3 -m pytest -q --tb=no

start 'With state/ under paths.private: the write is discarded, on a host with namespaces'
sed -i 's/^protect/private/' belljar.toml
show belljar -- python3 -m pytest -q --tb=no
