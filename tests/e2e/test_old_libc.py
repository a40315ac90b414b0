"""The libraries that belljar preloads work beside a C library far older than the build's."""

import platform
import shutil
import subprocess
import time

import pytest

from auditing import audit, build, canaries, names
from judge import assert_passed, make_ledger
from tools import tool
from world import BUILD

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user"),
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the old glibc is x86-64")]
SYSROOT = "glibc-2.17/x86_64-conda-linux-gnu/sysroot"
DAY = 86400


@pytest.fixture
def program(world):
    """Reads a variable, writes a file, starts a shell and prints the time, all with glibc 2.17."""
    sysroot, libraries = tool(SYSROOT), world.mkdir("lib")
    loader = shutil.copy(sysroot / "lib64/ld-linux-x86-64.so.2", libraries)
    shutil.copy(sysroot / "lib64/libc.so.6", libraries)
    source = world.write("old.c", """
        #include <gnu/libc-version.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <time.h>
        int main(void) {
            FILE* file = fopen("out", "w");
            if (!file || fputs(getenv("M_A") ? "set" : "unset", file) < 0 || fclose(file)) return 1;
            printf("%s %ld", gnu_get_libc_version(), (long)time(0));
            return system("exit 0");
        }
        """)
    build("cc", f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", f"-L{sysroot}/usr/lib64", source,
          f"-Wl,--dynamic-linker={loader},-rpath={libraries}", "-o", world.project / "old")
    world.loosen()
    assert assert_passed(world.bare("./old")).startswith("2.17 ")
    return "./old"


def test_a_watched_run(world, program):
    make_ledger(world)
    result = world.run("--", program)
    assert (assert_passed(result).split()[0], result.stderr) == ("2.17", "")


def test_an_audit(world, program):
    result, report = audit(world, "--", program, env=canaries("A"))
    assert (result.stdout.split()[0], names(report), report["unobserved"]) == ("2.17", {"A"}, [])


def test_conditions(world, program):
    flags = ["--condition", "date=+10d", "--condition", "disk", "--condition", "listing"]
    shown = int(assert_passed(world.run(*flags, "--", program)).split()[1])
    assert round((shown - time.time()) / DAY) == 10


def symbols(library, option):
    """The kind of each dynamic symbol, by its name with any version."""
    listing = subprocess.check_output(["nm", "--dynamic", option, library], text=True)
    return {name: kind for *_, kind, name in map(str.split, listing.splitlines())}


@pytest.mark.parametrize("library", ["audit/libaudit", "conditions/libconditions",
                                     "retry/libretry", "runners/libgtest"])
def test_no_library_needs_a_symbol_or_a_version_that_it_lacks(library):
    given = {name.partition("@")[0]
             for name in symbols(tool(SYSROOT) / "lib64/libc.so.6", "--defined-only")}
    wanted = symbols(BUILD / f"src/{library}_library.so", "--undefined-only")
    assert "__errno_location" in wanted
    assert {name for name, kind in wanted.items()
            if "@" in name or (kind == "U" and name not in given)} == set()
