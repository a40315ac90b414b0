#!/bin/sh
# Runs the enforcement tests on Debian 12's Linux 6.1, under qemu with no hardware help.
#
#   tests/vm.sh [PYTEST-ARGUMENT...]
#
# Needs Debian 12 on x86-64, a build in ./build or $BELLJAR_BUILD, and the packages qemu-system-x86,
# busybox-static, cpio and e2fsprogs. The kernel's package is downloaded into the build directory
# and never installed. The guest has no network, and sees this machine's programs read-only.
#
# A build for aarch64 needs qemu-system-arm instead, and gets Debian's arm64 kernel and programs:
#
#   packaging/arm64.sh configure build-arm64 && cmake --build build-arm64
#   BELLJAR_BUILD=build-arm64 tests/vm.sh
set -eu

source=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${BELLJAR_BUILD:-$source/build}" && pwd)
kernel=$build/vm-kernel
modules="virtio_pci virtio_blk 9pnet_virtio 9p crc32c_generic ext4 overlay veth"
[ $# -gt 0 ] || set -- test_environment.py test_files.py test_ways.py test_ledger.py \
    test_entries.py test_strict.py test_network.py test_process.py test_terminal.py test_hosts.py \
    test_nesting.py test_faults.py
PATH=$PATH:/usr/sbin

if readelf -h "$build/belljar" | grep -q AArch64; then
    architecture=arm64 guest=$build/vm-root console=ttyAMA0
    qemu="qemu-system-aarch64 -machine virt -cpu cortex-a57"
    busybox=$guest/bin/busybox
else
    architecture=amd64 guest='' console=ttyS0 qemu=qemu-system-x86_64
    busybox=$(command -v busybox || true)
fi

fail() {
    echo "vm.sh: $*" >&2
    exit 1
}

# Packages are only unpacked, so this does the little of their set-up that the tests need.
fetch_guest() {
    "$source/packaging/arm64.sh" unpack "$guest" '?essential' busybox-static g++ gdb git \
        iproute2 libexpected-dev libfmt-dev make mawk mount procps python3-pytest sqlite3 strace
    cp "$guest/usr/share/base-passwd/passwd.master" "$guest/etc/passwd"
    cp "$guest/usr/share/base-passwd/group.master" "$guest/etc/group"
    ln -sf mawk "$guest/usr/bin/awk"
    ln -sf gcc "$guest/usr/bin/cc"
    printf '%s localhost\n' 127.0.0.1 ::1 > "$guest/etc/hosts"
    touch "$guest/etc/resolv.conf"
    for stack in account auth password session; do
        echo "$stack required pam_permit.so" > "$guest/etc/pam.d/common-$stack"
    done
    /usr/bin/python3 -m compileall -qq "$guest"/usr/lib/python3*
}

# guest_apt PROGRAM ARGUMENT...
guest_apt() {
    if [ "$guest" ]; then
        "$source/packaging/arm64.sh" apt "$guest" "$@"
    else
        "$@"
    fi
}

fetch_kernel() {
    package=$(guest_apt apt-cache depends "linux-image-$architecture" |
        grep -o 'linux-image-6\.1\..*') ||
        fail "apt knows no Linux 6.1; this needs Debian 12's package lists"
    (cd "$work" && guest_apt apt-get download -qq "$package")
    dpkg-deb -x "$work/$package"_*.deb "$work/kernel"
    busybox depmod -b "$work/kernel" "$(ls "$work/kernel/lib/modules")"
    mv "$work/kernel" "$kernel"
}

copy_modules() {
    release=lib/modules/$(ls "$kernel/lib/modules")
    for module in $modules; do
        grep "/$module\.ko:" "$kernel/$release/modules.dep"
    done | tr -s ': ' '\n' | sort -u | sed "s|^|$release/|" > "$work/files"
    echo "$release/modules.dep" >> "$work/files"
    (cd "$kernel" && cpio -pd --quiet "$work/initrd" < "$work/files")
}

# The root is a real disk, as tmpfs has no extended attributes for users on 6.1.
make_initrd() {
    mkdir -p "$work/initrd/bin"
    cp "$busybox" "$work/initrd/bin/"
    copy_modules
    cat > "$work/initrd/init" <<EOF
#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /proc /root
mount -t proc proc /proc
mount -t devtmpfs dev /dev
modprobe -a $modules
mount -t ext4 /dev/vda /root
cd /root
for share in usr etc source build work; do
    mkdir \$share
    mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 \$share \$share
done
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
mkdir -p dev proc sys run var/cache
mkdir -m 1777 tmp var/tmp /dev/shm /dev/pts
mount -t devpts devpts /dev/pts
mount -t sysfs sys sys
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin && ln -s fd/1 /dev/stdout && ln -s fd/2 /dev/stderr
ip link set lo up
mount --move /dev dev
mount --move /proc proc
exec switch_root . /bin/sh /work/tests
EOF
    chmod +x "$work/initrd/init"
    (cd "$work/initrd" && find . | cpio -o -H newc --quiet) > "$work/initrd.cpio"
}

make_tests() {
    printf '%s\0' "$@" > "$work/arguments"
    cat > "$work/tests" <<'EOF'
export PATH=/usr/sbin:/usr/bin CI=true BELLJAR_BUILD=/build BELLJAR_TEST_KILLS=10
cd /source/tests/e2e
uname -srm
xargs -0 -a /work/arguments python3 -B -m pytest -q --color=no --tb=short && echo "vm.sh: passed"
echo o > /proc/sysrq-trigger
read -r _
EOF
}

# Without norandmaps, qemu would translate each program anew at every exec.
boot() {
    mkfs.ext4 -q "$work/disk" 2G > /dev/null
    set --
    for share in "usr=$guest/usr" "etc=$guest/etc" "source=$source" "build=$build" "work=$work"; do
        set -- "$@" -virtfs \
            "local,mount_tag=${share%%=*},path=${share#*=},security_model=none,readonly=on"
    done
    $qemu -accel tcg -m 2G -nodefaults -display none -serial stdio -no-reboot \
        -kernel "$kernel"/boot/vmlinuz-* -initrd "$work/initrd.cpio" \
        -append "console=$console loglevel=1 panic=-1 mitigations=off norandmaps" \
        -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" "$@" < /dev/null
}

for tool in "${qemu%% *}" busybox cpio mkfs.ext4 "$build/belljar"; do
    command -v "$tool" > /dev/null || fail "$tool is missing"
done
work=$(mktemp -d "$build/vm.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
[ ! "$guest" ] || [ -e "$guest/etc/passwd" ] || fetch_guest
[ -d "$kernel" ] || fetch_kernel
make_initrd
make_tests "$@"
boot | tee "$work/log"
grep -q '^vm.sh: passed' "$work/log"
