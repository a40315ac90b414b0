#!/bin/bash
# Prints the command line that a job would be started with.
set -eu
effort=${RUN_EFFORT:-medium}
echo "worker --job $1 --effort $effort"
