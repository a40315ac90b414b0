#!/bin/sh
# What `go test` and `go run` start programs with during an audit. A test binary is asked for the
# log from which the go command would otherwise learn what its cached result depends on.
# The logs go beside this script.
program=$1
shift
case $program in
*.test)
    log=${0%/*}/${program##*/}.$$
    pwd -P >"$log.directory"
    exec "$program" "-test.testlogfile=$log" "$@"
    ;;
esac
exec "$program" "$@"
