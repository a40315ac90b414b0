#!/bin/bash
# Builds the fuzzers with clang in build-fuzz/, and runs each for SECONDS.
# The corpus, and any input that fails, stay in that directory.
set -euo pipefail

if [[ ! ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 SECONDS [policy|patterns]..." >&2
    exit 2
fi
seconds=$1
shift
(($#)) || set -- policy patterns

cd "$(dirname "$0")/../.."
build='build-fuzz'
cmake -S . -B $build -G Ninja -DBELLJAR_FUZZ=ON -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ >/dev/null

for name; do
    cmake --build $build --target "fuzz_$name"
    mkdir -p "$build/corpus/$name"
    "$build/tests/fuzz/fuzz_$name" -max_total_time="$seconds" -max_len=2048 -timeout=25 \
        -dict=tests/fuzz/words.dict -artifact_prefix="$build/" -verbosity=0 -print_funcs=0 \
        -print_final_stats=1 "$build/corpus/$name" policies
done
