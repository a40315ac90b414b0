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
        "$installer" "$folder" "$@" && echo "$*" >"$folder/.installed"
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

# Unpacks packages of another Debian release, from the mirror that apt uses, and installs nothing.
from_debian() {
    prefix=$1 release=$2
    shift 2
    work=$prefix/apt
    mkdir -p "$work/lists/partial" || return
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" \
        >"$work/sources.list"
    cat >"$work/apt.conf" <<END
Dir { Etc::SourceList "$work/sources.list"; Etc::SourceParts "-"; Cache "$work"; };
Dir::State { Lists "$work/lists"; status "/dev/null"; };
Acquire::Languages "none";
APT::Sandbox::User "$(id -un)";
END
    (cd "$work" && apt-get -qq -c apt.conf update && apt-get -qq -c apt.conf download "$@") || return
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$prefix" || return
    done
    rm -rf "$work" "${prefix:?}/usr/share"
}

install_once js from_npm jest@30.5.2 mocha@11.7.5 vitest@3.2.4 vite@6.4.1
install_once bats from_npm bats@1.13.0
install_once vitest-5 from_npm vitest@5.1.2 vite@8.4.6

if [ "$(node -p 'parseInt(process.versions.node)')" -ge 20 ]; then
    install_once playwright from_npm @playwright/test@1.66.1
else
    echo "$0: Playwright needs Node 20, so the tests that need it will skip" >&2
fi

if command -v micromamba >/dev/null; then
    install_once actionlint from_conda actionlint=1.7.12
    install_once catch2 from_conda catch2=3.8.1
    install_once cmake from_conda cmake=4.4.4
    install_once glibc-2.17 from_conda sysroot_linux-64=2.17
    install_once gtest-1.10 from_conda gtest=1.10.0
    install_once nextest from_conda cargo-nextest=0.9.132
    install_once node-24 from_conda nodejs=24
else
    echo "$0: micromamba is not installed, so the tests that need conda-forge will skip" >&2
fi

# shellcheck disable=SC2016 # apt expands it.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | head -n 1)
# Debian's testing release changes too often for CI, so it has to be asked for.
for release in ${BELLJAR_TEST_RELEASES:-trixie}; do
    if [ -z "$mirror" ] || ! install_once "$release" from_debian "$release" \
        bash dash libc6 libtinfo6; then
        echo "$0: cannot get Debian $release's shells, so the tests that need them will skip" >&2
    fi
done
