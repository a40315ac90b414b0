#!/bin/sh
# Installs the tools that the end-to-end tests need and Debian lacks, or has in another version,
# into build-tools/, or into the directory that BELLJAR_TOOLS names. What is there already is kept.
set -eu

tools=${BELLJAR_TOOLS:-$(cd "$(dirname "$0")/.." && pwd)/build-tools}

# install_once FOLDER INSTALLER PACKAGE...
install_once() {
    folder=$tools/$1 installer=$2
    shift 2
    if [ "$(cat "$folder/.installed" 2>/dev/null)" != "$*" ]; then
        rm -rf "$folder"
        mkdir -p "$tools"
        "$installer" "$folder" "$@"
        echo "$*" >"$folder/.installed"
    fi
}

from_npm() {
    prefix=$1
    shift
    npm install --prefix "$prefix" --save-exact --ignore-scripts --no-audit --no-fund \
        --loglevel=error "$@"
}

from_conda() {
    prefix=$1
    shift
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

install_once js from_npm jest@30.5.2 mocha@11.7.5 vitest@3.2.4 vite@6.4.1

if command -v micromamba >/dev/null; then
    install_once actionlint from_conda actionlint=1.7.12
    install_once catch2 from_conda catch2=3.8.1
    install_once cmake from_conda cmake=4.4.4
    install_once gtest-1.10 from_conda gtest=1.10.0
else
    echo "$0: micromamba is not installed, so the tests that need conda-forge will skip" >&2
fi
