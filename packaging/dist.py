"""Makes belljar's packages from one build. It is also the build backend that pip calls.

dist.py packages BUILD OUTPUT   the tarball, wheel, npm and Debian packages, and SHA256SUMS
dist.py stage PREFIX            compiles and installs into PREFIX, for npm's install from git

To install from git without compiling, set BELLJAR_BUILD to a finished build of the same commit.
"""

from __future__ import annotations

import base64
import email.utils
import gzip
import hashlib
import io
import json
import os
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Dict, NamedTuple

SOURCE = Path(__file__).resolve().parents[1]
DEBIAN = SOURCE / "packaging" / "debian"
NPM = json.loads((SOURCE / "package.json").read_text())
VERSION = re.findall(r"project\(belljar VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[0]
# Every file in a package has the date of the release, so the same binary gives the same bytes.
RELEASED = int(email.utils.parsedate_to_datetime(
    re.findall(r"^ -- .*>  (.*)", (DEBIAN / "changelog").read_text(), re.M)[0]).timestamp())
# The Debian packages whose code is in the static binary.
LINKED_LIBRARIES = ["libc6-dev", "libcli11-dev", "libexpected-dev", "libfmt-dev", "libpugixml-dev",
                    "libtomlplusplus-dev", "libutfcpp-dev", "nlohmann-json3-dev"]

Files = Dict[str, bytes]


class Architecture(NamedTuple):
    linux: str
    debian: str
    npm: str


ELF_MACHINES = {62: Architecture("x86_64", "amd64", "x64"),
                183: Architecture("aarch64", "arm64", "arm64")}


def run(*command: object, cwd: Path | None = None) -> str:
    environment = {**os.environ, "SOURCE_DATE_EPOCH": str(RELEASED), "DESTDIR": ""}
    result = subprocess.run([str(word) for word in command], cwd=cwd, env=environment,
                            stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stdout}dist.py: {command[0]} failed. packaging/packages.txt lists "
                 "what the build needs, under [build].")
    return result.stdout


def architecture_of(files: Files) -> Architecture:
    """Refuses a program that would need the libraries of the machine that built it."""
    elf = files["bin/belljar"]
    machine, table, size, count = struct.unpack_from("<18xH12xQ14xHH", elf)
    interpreter = 3
    segments = [struct.unpack_from("<I", elf, table + i * size)[0] for i in range(count)]
    if machine not in ELF_MACHINES or interpreter in segments:
        sys.exit("dist.py: belljar must be linked statically, for x86-64 or aarch64")
    return ELF_MACHINES[machine]


def installed_files(build: Path) -> Files:
    """What `cmake --install` gives, stripped, with the licences. Names are under the prefix."""
    with tempfile.TemporaryDirectory() as prefix:
        run("cmake", "--install", build, "--prefix", prefix, "--strip")
        files = {str(path.relative_to(prefix)): path.read_bytes()
                 for path in sorted(Path(prefix).rglob("*")) if path.is_file()}
    for name in ("LICENSE", "README.md", "CHANGELOG.md"):
        files[f"share/doc/belljar/{name}"] = (SOURCE / name).read_bytes()
    for library in LINKED_LIBRARIES:
        notice = Path("/usr/share/doc", library, "copyright")
        if notice.exists():
            files[f"share/doc/belljar/third-party/{library}"] = notice.read_bytes()
    return files


def compiled_files() -> Files:
    if "BELLJAR_BUILD" in os.environ:
        return installed_files(Path(os.environ["BELLJAR_BUILD"]))
    with tempfile.TemporaryDirectory() as build:
        run("cmake", "-S", SOURCE, "-B", build, "-DBUILD_TESTING=OFF")
        run("cmake", "--build", build, "--parallel", len(os.sched_getaffinity(0)))
        return installed_files(Path(build))


def mode_of(name: str) -> int:
    return 0o755 if name.endswith(("bin/belljar", "scripts/belljar")) else 0o644


def write_tree(files: Files, top: Path) -> None:
    for name, data in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(data)
        (top / name).chmod(mode_of(name))


def write_tar(files: Files, top: str, path: Path) -> None:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size, entry.mode, entry.mtime = len(data), mode_of(name), RELEASED
            tar.addfile(entry, io.BytesIO(data))
    path.write_bytes(gzip.compress(archive.getvalue(), 6, mtime=0))


def make_tarball(files: Files, output: Path) -> None:
    name = f"belljar-{VERSION}-linux-{architecture_of(files).linux}"
    write_tar(files, name, output / f"{name}.tar.gz")


def make_npm_package(files: Files, output: Path) -> None:
    """Its command is the binary itself, to which npm makes a symlink, and it has no scripts."""
    cpu = architecture_of(files).npm
    manifest = {key: NPM[key] for key in ("name", "description", "license", "os")}
    manifest.update(version=VERSION, cpu=[cpu], bin={"belljar": "bin/belljar"})
    write_tar({"package.json": json.dumps(manifest, indent=2).encode(), **files}, "package",
              output / f"belljar-{VERSION}-npm-{cpu}.tgz")


def make_wheel(files: Files, output: Path) -> str:
    machine = architecture_of(files).linux
    platforms = [f"manylinux_2_17_{machine}", f"musllinux_1_1_{machine}"]
    info, data = f"belljar-{VERSION}.dist-info", f"belljar-{VERSION}.data"
    content = {f"{data}/scripts/belljar" if name == "bin/belljar" else f"{data}/data/{name}": each
               for name, each in files.items()}
    content["belljar_wrap.py"] = (SOURCE / "packaging/python/belljar_wrap.py").read_bytes()
    content[f"{info}/entry_points.txt"] = b"[pytest11]\nbelljar_wrap = belljar_wrap\n"
    content[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: belljar\nVersion: {VERSION}\nSummary: {NPM['description']}\n"
        f"License: {NPM['license']}\nRequires-Python: >=3.8\n").encode()
    content[f"{info}/WHEEL"] = (
        "Wheel-Version: 1.0\nGenerator: belljar\nRoot-Is-Purelib: false\n"
        + "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)).encode()
    record = ""
    for name, each in content.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(each).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(each)}\n"
    content[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel_name = f"belljar-{VERSION}-py3-none-{'.'.join(platforms)}.whl"
    with zipfile.ZipFile(output / wheel_name, "w") as wheel:
        for name, each in content.items():
            entry = zipfile.ZipInfo(name, time.gmtime(RELEASED)[:6])
            entry.external_attr = (0o100000 | mode_of(name)) << 16
            wheel.writestr(entry, each, zipfile.ZIP_DEFLATED)
    return wheel_name


def debian_layout(files: Files) -> Files:
    docs = "usr/share/doc/belljar"
    layout = {f"{docs}/copyright": (DEBIAN / "copyright").read_bytes(),
              f"{docs}/changelog.gz": gzip.compress((DEBIAN / "changelog").read_bytes(), mtime=0),
              "usr/share/lintian/overrides/belljar": b"belljar: statically-linked-binary\n"}
    for name, data in files.items():
        if name.startswith("share/man/"):
            layout[f"usr/{name}.gz"] = gzip.compress(data, mtime=0)
        elif not name.endswith("LICENSE"):
            layout["usr/" + name.replace("zsh/site-functions", "zsh/vendor-completions")] = data
    sums = "".join(f"{hashlib.md5(data).hexdigest()}  {name}\n" for name, data in layout.items())
    return {**layout, "DEBIAN/md5sums": sums.encode()}


def make_deb(files: Files, output: Path) -> None:
    built_using = run("dpkg-query", "-W", "-f", "${source:Package} (= ${source:Version}), ",
                      *LINKED_LIBRARIES)
    with tempfile.TemporaryDirectory() as work:
        root = Path(work, "root")
        write_tree(debian_layout(files), root)
        run("env", f"DEB_HOST_ARCH={architecture_of(files).debian}", "dpkg-gencontrol",
            f"-c{DEBIAN}/control", f"-l{DEBIAN}/changelog", f"-P{root}", f"-f{work}/files",
            f"-Vbelljar:Built-Using={built_using}")
        run("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, output)


def make_packages(build: Path, output: Path) -> None:
    os.umask(0o022)
    output.mkdir(parents=True, exist_ok=True)
    files = installed_files(build)
    for make in (make_tarball, make_wheel, make_npm_package, make_deb):
        make(files, output)
    sums = "".join(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n"
                   for path in sorted(output.glob(f"belljar[-_]{VERSION}[-_]*")))
    (output / "SHA256SUMS").write_text(sums)
    print(sums, end="")


class UnsupportedOperation(Exception):
    """By this name, a build backend tells its caller to go straight to the wheel."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("belljar's source is its git repository")


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    return make_wheel(compiled_files(), Path(wheel_directory))


if __name__ == "__main__":
    if len(sys.argv) == 4 and sys.argv[1] == "packages":
        make_packages(Path(sys.argv[2]), Path(sys.argv[3]))
    elif len(sys.argv) == 3 and sys.argv[1] == "stage":
        write_tree(compiled_files(), Path(sys.argv[2]))
    else:
        sys.exit(__doc__)
