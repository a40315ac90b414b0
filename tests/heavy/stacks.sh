#!/bin/sh
# Tests the presets with the toolchains and servers that are too heavy for CI.
exec "$(dirname "$0")/run.sh" test_stacks.py "$@"
