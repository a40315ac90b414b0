"""Auditing changes no result, and its memory is bounded."""

import json
import re
from pathlib import Path

import pytest

from auditing import audit, build, canaries, names, unobserved
from world import SOURCE, need, wait_for

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]


def without_run_ids(text):
    return re.sub(r"/(tmp|dev/shm|t)/belljar-(\d+/)?[^/]+", "PRIVATE", text)


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.parametrize("flags", [
    [], ["--set", "LD_PRELOAD=libm.so.6", "--set", "ASAN_OPTIONS=detect_leaks=0"]],
    ids=["plain", "own preload"])
@pytest.mark.parametrize("command", [
    "read_env --list", "bash -c 'export -p; compgen -v'", "sh -c 'sh -c env'", "env -i env",
    "python3 -c 'import os; print(dict(os.environ)); os.system(\"echo $0; env\")'"])
def test_programs_see_the_same_environment(world, flags, command):
    plain = world.sh(command, *flags)
    result, _ = audit(world, *flags, "--", "sh", "-c", command)
    assert plain.returncode == 0
    assert without_run_ids(result.stdout) == without_run_ids(plain.stdout)


def test_ldd_does_not_list_the_library(world):
    result, _ = audit(world, "--", "ldd", "/bin/sh")
    assert "libc.so" in result.stdout and "belljar" not in result.stdout


@pytest.mark.parametrize("compiler, sanitizer", [
    ("gcc", "address,undefined"), ("clang", "address")])
def test_sanitized_programs_run_and_are_observed(world, compiler, sanitizer):
    build(compiler, f"-fsanitize={sanitizer}", SOURCE / "tests/programs/read_env.c",
          "-o", world.project / "program")
    command = ["./program", "M_A", "--empty", "--by", "posix_spawn", "M_B"]
    # These runtimes cannot always place their shadow memory among randomised addresses.
    result, report = audit(world, "--", "setarch", "-R", *command, env=canaries("A", "B"))
    assert (result.stdout, names(report)) == ("-\n-\n", {"A", "B"})


@pytest.mark.hosts("namespaces", "docker")
def test_a_nested_belljar_runs_as_ever(world):
    inner = "belljar --no-policy -- sh -c 'read_env --list; touch blocked'; true"
    result, report = audit(world, "--", "sh", "-c", inner)
    plain = world.sh(inner)
    assert without_run_ids(result.stdout) == without_run_ids(plain.stdout) != ""
    [told] = [line for line in plain.stderr.splitlines() if "create blocked" in line]
    assert told in result.stderr
    assert "belljar" in unobserved(report)


@pytest.mark.users("root")
def test_a_child_of_another_user_runs_quietly_and_is_declared(world):
    result, report = audit(world, "--", "python3", "-c", "import subprocess;"
                           "subprocess.run(['read_env', 'M_A'], user=65534, check=True)")
    assert result.stdout == "-\n" and "ld.so" not in result.stderr
    assert "cannot reach" in unobserved(report)["read_env"]


def test_a_child_in_another_ipc_namespace_is_observed(world):
    result, report = audit(world, "--", "unshare", "--user", "--ipc", "read_env", "M_A",
                           env=canaries("A"))
    assert result.stdout == "-\n" and names(report) == {"A"}


@pytest.mark.loose
def test_cpythons_own_tests_give_the_same_results(world):
    need(world.bare("python3", "-c", "import test.test_popen").returncode == 0, "CPython's tests")
    command = ["python3", "-m", "unittest", "-v", "test.test_os.EnvironTests",
               "test.test_os.ExecTests", "test.test_os.SpawnTests", "test.test_popen",
               "test.test_posix.TestPosixSpawn", "test.test_audit", "test.test_sys_setprofile"]

    def verdicts(result):
        return re.findall(r"^(?:test\w+ \(.*|Ran \d+ tests|OK.*|FAILED.*)", result.stderr, re.M)

    plain = world.run("--", *command)
    assert len(verdicts(plain)) > 100
    assert verdicts(audit(world, "--", *command, status=plain.returncode)[0]) == verdicts(plain)


MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_ten_million_reads_take_bounded_memory(world):
    result = world.bare("python3", "-c", MEASURE, *world.launcher(), "audit", "--pass", "M_A",
                        "--report", world.root / "report.json", "--",
                        "read_env", "--repeat", "10000000", "M_A", env=canaries("A"))
    found, kilobytes = map(int, result.stdout.split())
    assert found == 10_000_000 and kilobytes < 48 * 1024
    report = json.loads((world.root / "report.json").read_text())
    assert len(report["reads"]) == 1 and report["gaps"] == []


def test_a_full_log_is_a_stated_gap(world):
    world.write("flood.py", """\
        import os, sys
        os.getenv("M_A")
        for number in range(int(sys.argv[1])):
            os.environ["PYTEST_CURRENT_TEST"] = f"{number:060000} (call)"
        print(os.getenv("M_B"))
        """)
    result, report = audit(world, "--", "python3", "flood.py", 600, env=canaries("A", "B"))
    assert result.stdout == "None\n" and "A" in names(report)
    assert any("overflowed" in gap for gap in report["gaps"])
    assert "overflowed" in result.stderr and "audit fewer tests" in result.stderr
    result, report = audit(world, "--", "python3", "flood.py", 6, env=canaries("A", "B"))
    assert "overflowed" not in result.stderr and names(report) == {"A", "B"}


@pytest.mark.hosts("namespaces")
@pytest.mark.users("user")
def test_past_the_limit_on_reads_every_place_is_still_listed(world):
    world.write("many.py", """\
        import os
        for test in range(600):
            os.environ["PYTEST_CURRENT_TEST"] = f"test_{test} (call)"
            [os.getenv(f"M_{name}") for name in range(100)]
            os.getenv(f"M_ONCE_{test}")
        """)
    caller = canaries(*map(str, range(100)), *(f"ONCE_{test}" for test in range(600)))
    _, report = audit(world, "--check", "--", "python3", "many.py", env=caller, status=123)
    assert len(names(report)) == 700 and len(report["reads"]) < 51_000
    [gap] = report["gaps"]
    assert "not with all its tests" in gap


def test_the_log_of_a_killed_audit_goes_with_the_next_run(world):
    process = world.start("audit", "--", "sh", "-c",
                          "grep -m 1 -o '/.*/log$' /proc/self/maps; exec sleep 600")
    log = Path(process.stdout.readline().strip())
    assert log.is_file()
    process.kill()
    process.wait()
    wait_for(lambda: world.sh("true").returncode == 0 and not log.exists(), "the log to go")
