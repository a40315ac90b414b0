#!/bin/sh
# Tests belljar's hooks with the runners that are too heavy for CI.
exec "$(dirname "$0")/run.sh" test_runners.py "$@"
