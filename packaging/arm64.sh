#!/bin/sh
# Cross-compiles for aarch64 on Debian. The arm64 packages are unpacked into a directory, with
# package lists of their own, so this machine's apt and dpkg stay as they are.
#
#   arm64.sh configure BUILD [CMAKE_OPTION...]   needs the [aarch64] packages of packages.txt
#   arm64.sh unpack ROOT PACKAGE...              those packages and all that they depend on
#   arm64.sh apt ROOT PROGRAM ARGUMENT...        apt-get or apt-cache, with that root's lists
set -eu

source=$(cd "$(dirname "$0")/.." && pwd)

# verb_apt ROOT PROGRAM ARGUMENT...
verb_apt() {
    state=$1/apt program=$2
    shift 2
    "$program" -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root \
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" "$@"
}

verb_unpack() {
    root=$1
    shift
    mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
    touch "$root/apt/status"
    for directory in bin lib sbin; do
        mkdir -p "$root/usr/$directory"
        ln -sfn "usr/$directory" "$root/$directory"
    done
    verb_apt "$root" apt-get -qq update
    verb_apt "$root" apt-get -qq install --download-only --no-install-recommends "$@"
    for package in "$root"/apt/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -C "$root" -x --keep-directory-symlink
    done
}

# The build runs one program of its own, which writes the seccomp filter; qemu-user runs that.
verb_configure() {
    build=$1
    shift
    # shellcheck disable=SC2046 # One word for each package.
    verb_unpack "$build/sysroot" libc6-dev libstdc++6 libgmock-dev librapidcheck-dev catch2 \
        $(sed -n '/^\[build]/,/^$/{/-dev$/p}' "$source/packaging/packages.txt")
    CMAKE_GENERATOR=Ninja cmake -S "$source" -B "$build" \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$build/sysroot" \
        -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
        -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
        "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;$build/sysroot" "$@"
}

case ${1-}:${2:+given} in
apt:given | configure:given | unpack:given)
    verb=$1 directory=$(realpath -m -- "$2")
    shift 2
    "verb_$verb" "$directory" "$@"
    ;;
*)
    sed -n 's/^#   /usage: /p' "$0" >&2
    exit 2
    ;;
esac
