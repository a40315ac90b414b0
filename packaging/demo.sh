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
        RUN_EFFORT=high AGENT_SESSION_ID=demo python3 webhook.py "$@" 2>&1 || status=$?
    added=$(($(wc -l <state/alerts.jsonl) - $(wc -l <"$example/state/alerts.jsonl")))
    left=$(find "$place/home" -type f | wc -l)
    echo "-- exit status $status; false alerts in state/alerts.jsonl: $added; files left in HOME: $left"
}

echo 'Each run starts from a shell that exports RUN_EFFORT and AGENT_SESSION_ID, beside a mock pager.'

start 'Without belljar: one test fails on a leaked variable, and three that pass do damage'
show python3 -m pytest -q --tb=no

start 'With belljar and no policy: all four are stopped'
show belljar -- python3 -m pytest -q --tb=no

start 'With the old write in belljar.known and .env hidden: green, and still no damage'
echo 'paths.hide = [".env"]' >belljar.toml
printf 'tests/test_monitor.py::test_alert\tstate/alerts.jsonl\n' >belljar.known
show belljar -- python3 -m pytest -q --tb=no
