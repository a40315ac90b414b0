"""belljar.known: old offences are still blocked, and fail nothing."""

import subprocess

import pytest

from judge import ROW, assert_caught, assert_passed, assert_refused

pytestmark = pytest.mark.users("user")
PYTEST = ["--", "python3", "-m", "pytest", "-q"]
SUITE = """
    import pytest
    @pytest.mark.parametrize("number", range({}))
    def test_append(number):
        with open("state/rows", "a") as ledger:
            ledger.write("fake")
"""


@pytest.fixture
def ledger(world):
    world.policy("strict = true\n")
    return world.write("state/rows", ROW)


def known(world):
    return (world.project / "belljar.known").read_text().splitlines()


@pytest.mark.users("root", "user")
def test_two_hundred_known_tests_pass_and_one_more_fails(world, ledger):
    world.write("test_old.py", SUITE.format(200))
    assert "200 passed" in assert_passed(world.run("run", "--update-known", *PYTEST))
    assert known(world) == sorted(f"test_old.py::test_append[{n}]\tstate/rows" for n in range(200))
    world.write("test_old.py", SUITE.format(201))
    result, report = world.report("run", *PYTEST, "--deselect", "test_old.py::test_append[200]")
    assert "200 passed" in assert_passed(result)
    assert result.stderr == "belljar: 200 known writes blocked (belljar.known)\n"
    assert [attempt["known"] for attempt in report["blocked"]] == [True] * 200
    result = world.run(*PYTEST, "-k", "200 or 199")
    assert result.returncode == 123 and "1 failed, 1 passed" in result.stdout
    assert ledger.read_text() == ROW


def test_an_update_keeps_globs_and_other_tests_and_drops_what_is_gone(world, ledger):
    world.write("test_old.py", SUITE.format(2))
    lines = ["test_old.py::test_append[0]\tstate/*", "test_old.py::test_append[0]\tgone",
             "test_old.py::test_append[1]\tnot/run"]
    world.write("belljar.known", ("\ufeff" + "\r\n\r\n".join(lines)).encode())
    assert "gone" in world.run(*PYTEST, "-k", "0").stderr
    assert_passed(world.run("run", "--update-known", *PYTEST, "-k", "0"))
    assert known(world) == [lines[0], lines[2]]


def test_an_entry_excuses_the_directories_on_its_way_and_no_others(world):
    world.write("belljar.known", b"\tmade/deep/rows\n")
    result = world.sh("mkdir -p made/deep && echo x > made/deep/rows && cat made/deep/rows")
    assert assert_passed(result) == "x\n" and not (world.project / "made").exists()
    assert world.sh("mkdir other").returncode == 123


def test_other_known_operations_succeed_too(world, ledger):
    world.write("belljar.known", b"\tstate/rows\n")
    result = world.sh("cat <> state/rows; rm state/rows; echo $?; ls state")
    assert assert_passed(result) == f"{ROW}0\n"
    assert ledger.read_text() == ROW


def test_it_works_for_declared_ledgers_but_excuses_none_of_the_users_own(world):
    declared, own = world.write("rows", ROW), world.write(world.outside / "rows", ROW)
    world.policy('paths.protect = ["rows"]\nrun.on_ledger_write = "warn"\n')
    world.write(world.home / ".config/belljar/policy.toml", f'paths.protect = ["{own}"]\n')
    world.write("belljar.known", f"\trows\n\t{own}\n".encode())
    assert_passed(world.sh("echo x >> rows"))
    assert_caught(*world.report("run", "--update-known", "--", "touch", own), own)
    assert declared.read_text() == own.read_text() == ROW


def test_there_is_nothing_to_update_without_a_policy(world):
    assert_refused(world.run("run", "--no-policy", "--update-known", "--", "true"), "--no-policy")


def test_dates_and_random_parts_become_globs(world, ledger):
    script = ("cd state; touch day-$(date +%F).log $$.pid job-$(cat /proc/sys/kernel/random/uuid);"
              "mktemp -d -p . tmpXXXXXX; echo >> rows")
    assert_passed(world.run("run", "--update-known", "--", "sh", "-c", script))
    assert known(world) == [f"\tstate/{name}" for name in
                            ["[0-9]*.pid", "day-[0-9]*.log", "job-*", "rows", "tmp*"]]
    assert_passed(world.sh(script.replace("%F", "%F --date tomorrow")))
    assert world.sh("touch state/other").returncode == 123


def start_update(world, script):
    """Starts an update, and waits until it has read the list. communicate() lets it go on."""
    process = world.start("run", "--update-known", "--", "sh", "-c", f"echo; read go; {script}",
                          stdin=subprocess.PIPE)
    process.stdout.readline()
    return process


def test_updates_at_once_keep_each_others_entries(world, ledger):
    names = "abcdef"
    updates = [start_update(world, f"touch {name}") for name in names]
    for update in updates:
        update.stdin.close()
    assert [update.wait() for update in updates] == [0] * len(names)
    assert known(world) == [f"\t{name}" for name in names]


def test_a_list_that_is_damaged_meanwhile_is_not_rewritten(world, ledger):
    update = start_update(world, "touch a")
    world.write("belljar.known", b"\tb\n<<<<<<< HEAD\n")
    assert "belljar.known:2" in update.communicate()[1] and update.returncode == 125
    assert_refused(world.run("run", "--update-known", "--", "touch", "a"), "belljar.known:2")
    assert known(world) == ["\tb", "<<<<<<< HEAD"]


@pytest.mark.parametrize("verb, first_step", [
    ("run", "raise KeyboardInterrupt"), ("run", "assert False"), ("each", "pytest.skip()")])
def test_an_update_keeps_what_it_did_not_see(world, ledger, verb, first_step):
    world.write("test_old.py", f"import pytest\ndef test_old():\n    {first_step}\n")
    lines = ["\tstate/unnamed", "test_old.py::test_old\tstate/rows"]
    world.write("belljar.known", "\n".join(lines).encode())
    assert "0 added, 0 removed" in world.run(verb, "--update-known", *PYTEST).stderr
    assert known(world) == lines


@pytest.mark.parametrize("runner, name", [("pytest", "test_old.py::Old::test_old"),
                                          ("unittest", "test_old.Old.test_old")])
@pytest.mark.parametrize("step, kept", [("self.skipTest('elsewhere')", True), ("pass", False)])
def test_an_update_keeps_the_entries_of_a_skipped_test(world, ledger, runner, name, step, kept):
    world.write("test_old.py", f"""
        import unittest
        class Old(unittest.TestCase):
            def test_old(self): {step}
    """)
    world.write("belljar.known", f"{name}\tstate/rows\n".encode())
    assert_passed(world.run("run", "--update-known", "--", "python3", "-m", runner))
    assert known(world) == [f"{name}\tstate/rows"] * kept


def test_an_unnamed_entry_goes_once_a_test_takes_it_over(world, ledger):
    world.write("test_old.py", SUITE.format(1))
    world.write("belljar.known", b"\tstate/rows\n")
    assert_passed(world.run("run", "--update-known", *PYTEST))
    assert known(world) == ["test_old.py::test_append[0]\tstate/rows"]
