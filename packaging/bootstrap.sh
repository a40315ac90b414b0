#!/bin/sh
# Takes a fresh Debian or Ubuntu machine to a built, tested or installed belljar.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)

usage() {
    cat <<'END'
usage: packaging/bootstrap.sh VERB

  demo              run the example project without belljar, then with it
  test              build, with warnings as errors, and run every test
  sanitize          run the unit tests and some end-to-end tests under ASan and UBSan
  lint [ARG...]     run packaging/lint.sh
  install [PREFIX]  build and install; PREFIX is /usr/local by default
  dist [aarch64]    make a tarball, a wheel, an npm and a Debian package in build-dist/
  packages VERB     only install what that verb needs

Each verb first installs the packages that it lacks, as root or through sudo.
END
}

die() {
    printf 'bootstrap.sh: %s\n' "$*" >&2
    exit 2
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "there is no sudo here; run this as root: $*"
    fi
}

# The distribution's Python, such as python3.11, whether or not it is installed.
system_python() {
    apt-cache depends python3 2>/dev/null | sed -n 's/^ *Depends: \(python3\.[0-9]*\)$/\1/p' | head -n 1
}

# The lines of packages.txt under [build] and under each heading that names the group $1.
wanted_packages() {
    awk -v group="$1" '
        /^\[/ { wanted = $0 ~ "[[ ](build|" group ")[] ]"; next }
        wanted && NF && !/^#/' "$root/packaging/packages.txt" |
        sed "s/@PYTHON@/$(system_python)/"
}

missing_packages() {
    wanted_packages "$1" | while read -r package program; do
        if [ -n "$program" ] && command -v "$program" >/dev/null; then
            continue
        fi
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            echo "$package"
    done
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -q -y -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300 "$@"
}

install_packages() {
    command -v apt-get >/dev/null ||
        die "this needs Debian or Ubuntu; elsewhere, see packaging/packages.txt and use cmake"
    [ -n "$(missing_packages "$1")" ] || return 0
    # One broken source of someone else's fails the update, though the rest may well be enough.
    apt_get update || echo 'bootstrap.sh: going on with the package lists that there are' >&2
    # shellcheck disable=SC2046 # One word for each package.
    apt_get install --no-install-recommends $(missing_packages "$1")
}

verb_packages() {
    install_packages "$1"
    [ "$1" != test ] || "$root/tests/install_tools.sh"
}

# configure DIRECTORY CMAKE_OPTION...
configure() {
    directory=$1
    shift
    # Unlike -G, the variable gives way to the generator of a directory that exists.
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$root/$directory" "$@"
}

# build DIRECTORY [TARGET]
build() {
    cmake --build "$root/$1" --parallel "$(nproc)" --target "${2:-all}"
}

# run_tests DIRECTORY CTEST_OPTION...
run_tests() {
    directory=$1
    shift
    ctest --test-dir "$root/$directory" -j2 --output-on-failure --no-tests=error "$@"
}

# build_release CMAKE_OPTION...
build_release() {
    configure build-release -DBUILD_TESTING=OFF "$@"
    build build-release
}

verb_demo() {
    install_packages demo
    build_release
    "$root/packaging/demo.sh" "$root/build-release/belljar"
}

verb_test() {
    verb_packages test
    configure build -DBUILD_TESTING=ON -DBELLJAR_WERROR=ON
    build build
    run_tests build
}

# GCC's instrumented belljar has 90 MB of data and relocations to set up at every start; clang's is
# quicker to build and to start. Before LLVM 18, a process forked beside other threads can hang on
# one of ASan's own locks. ASan's memory spoils the two tests that cap or measure it.
verb_sanitize() {
    install_packages test
    install_packages sanitize
    modules='agent_hook|each|files|hide|ledger|nesting|policy'
    # This clang warns about a deprecated function that libstdc++ 12 calls within itself.
    configure build-sanitize -DCMAKE_BUILD_TYPE=None -DBELLJAR_SANITIZE=address,undefined \
        -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS=-Wno-deprecated-declarations \
        -DCMAKE_EXE_LINKER_FLAGS='-no-pie -fuse-ld=lld'
    build build-sanitize
    export PYTEST_ADDOPTS='-k "not out_of_memory and not little_memory"'
    run_tests build-sanitize -R "^unit\.|^e2e\.($modules)\$"
}

verb_lint() {
    install_packages lint
    "$root/packaging/lint.sh" "$@"
}

verb_install() {
    prefix=$(realpath -ms -- "${1:-/usr/local}")
    install_packages install
    # The prefix is known to the build, because `doctor` names a file under it.
    build_release -DCMAKE_INSTALL_PREFIX="$prefix"
    if mkdir -p -- "$prefix" 2>/dev/null && [ -w "$prefix" ]; then
        cmake --install "$root/build-release"
    else
        as_root cmake --install "$root/build-release"
    fi
}

verb_dist() {
    install_packages dist
    directory=build-release
    if [ "${1:-$(uname -m)}" = "$(uname -m)" ]; then
        build_release
    else
        install_packages aarch64
        directory=build-aarch64
        "$root/packaging/arm64.sh" configure "$root/$directory" -DBUILD_TESTING=OFF
        build "$directory"
    fi
    /usr/bin/python3 -B "$root/packaging/dist.py" packages "$root/$directory" "$root/build-dist"
}

case $#:${1-}:${2-} in
1:demo: | 1:test: | 1:sanitize: | 1:dist: | 2:dist:aarch64 | [12]:install:* | *:lint:* | \
    2:packages:demo | 2:packages:test | 2:packages:lint | 2:packages:dist)
    verb=$1
    shift
    "verb_$verb" "$@"
    ;;
1:-h: | 1:--help:) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
