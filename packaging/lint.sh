#!/bin/bash
# Runs the linters. Each one runs even if an earlier one finds something.
set -euo pipefail

all_linters=(clang-format shellcheck flake8 mypy mandoc clang-tidy)
root=$(cd "$(dirname "$0")/.." && pwd)

usage() {
    echo "usage: packaging/lint.sh [LINTER...] [FILE...]"
    echo "By default, every linter on every file. The linters: ${all_linters[*]}"
}

is_shell_script() {
    [[ $1 == *.sh || $1 == *.bash ]] || head -n 1 "$1" | grep -qaE '^#!.*[/ ](ba)?sh$'
}

# takes LINTER FILE
takes() {
    case $1:$2 in
    clang-format:*.[ch] | clang-format:*.[ch]pp) ;;
    clang-tidy:*.c | clang-tidy:*.cpp) ;;
    shellcheck:*) is_shell_script "$2" ;;
    flake8:*.py) ;;
    mypy:tests/*) false ;;
    mypy:*.py) ;;
    mandoc:man/*.md) ;;
    *) false ;;
    esac
}

# Most of clang-tidy's time goes on the libraries' headers, so it takes each folder as one file, as
# the build does. Nothing is built in build-lint: it only has those files and their options.
run_clang_tidy() {
    local file
    cmake -S . -B build-lint -DBELLJAR_UNITY=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON >/dev/null ||
        return
    # A source that the build would generate is taken to be empty.
    grep -rhoP --include='unity_*.cxx' '(?<=").*/build-lint/.*(?=")' build-lint |
        xargs -r -d '\n' touch
    for file in "$@"; do
        grep -rlF --include='unity_*.cxx' "/$file\"" build-lint || echo "$file"
    done | sort -u |
        xargs -d '\n' -n 1 -P "$(nproc)" \
            clang-tidy --quiet -p build-lint --extra-arg=-fno-caret-diagnostics
}

# It checks the man pages that the sources become. lowdown's spare paragraph breaks do no harm.
run_mandoc() {
    local source found status=0
    for source in "$@"; do
        found=$(packaging/man_page.sh "$source" | mandoc -Tlint -Wwarning 2>&1 |
            grep -v 'skipping paragraph macro')
        if [[ -n $found ]]; then
            echo "${found//<stdin>/$source as roff}"
            status=1
        fi
    done
    return $status
}

# run LINTER FILE...
# The Python linters are the distribution's, whichever Python comes first on PATH.
run() {
    local linter=$1
    shift
    case $linter in
    clang-format) clang-format --dry-run --Werror "$@" ;;
    clang-tidy) run_clang_tidy "$@" ;;
    shellcheck) shellcheck "$@" ;;
    flake8) /usr/bin/python3 -m flake8 "$@" ;;
    mypy) /usr/bin/python3 -m mypy --strict "$@" ;;
    mandoc) run_mandoc "$@" ;;
    esac
}

linters=()
files=()
for word in "$@"; do
    if [[ " ${all_linters[*]} " == *" $word "* ]]; then
        linters+=("$word")
    elif [[ -f $word ]]; then
        files+=("$(realpath --relative-to="$root" -- "$word")")
    else
        echo "lint.sh: $word is neither a linter nor a file" >&2
        usage >&2
        exit 2
    fi
done

cd "$root"
((${#linters[@]})) || linters=("${all_linters[@]}")
if ((${#files[@]} == 0)); then
    listed=$(git ls-files --cached --others --exclude-standard)
    mapfile -t files <<<"$listed"
fi

failed=()
for linter in "${linters[@]}"; do
    chosen=()
    for file in "${files[@]}"; do
        if [[ -f $file ]] && takes "$linter" "$file"; then
            chosen+=("$file")
        fi
    done
    if ((${#chosen[@]})); then
        echo "$linter: ${#chosen[@]} to check"
        run "$linter" "${chosen[@]}" || failed+=("$linter")
    fi
done
if ((${#failed[@]})); then
    echo "lint.sh: failed: ${failed[*]}" >&2
    exit 1
fi
