"""belljar.known: old offences are still blocked, and fail nothing."""

import shutil
import subprocess

import pytest

from judge import ROW, assert_caught, assert_passed, assert_refused
from naming import KNOWN_MARK as MARK, NAMINGS
from world import need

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
    """The entries, which are all beneath the format mark."""
    mark, *entries = (world.project / "belljar.known").read_text().splitlines()
    assert mark == MARK, [mark, *entries]
    return entries


def write_known(world, *entries):
    world.write("belljar.known", "".join(f"{line}\n" for line in (MARK, *entries)).encode())


@pytest.mark.users("root", "user")
def test_two_hundred_known_tests_pass_and_one_more_fails(world, ledger):
    world.write("test_old.py", SUITE.format(200))
    assert "200 passed" in assert_passed(world.run("run", "--update-known", *PYTEST))
    assert known(world) == sorted(f"test_old.py::test_append[{n}]\tstate/rows" for n in range(200))
    world.write("test_old.py", SUITE.format(201))
    result, report = world.report("run", *PYTEST, "--deselect", "test_old.py::test_append[200]")
    assert "200 passed" in assert_passed(result)
    assert result.stderr == (
        "belljar: 200 known writes blocked from the real files (belljar.known)\n")
    assert [attempt["known"] for attempt in report["blocked"]] == [True] * 200
    result = world.run(*PYTEST, "-k", "200 or 199")
    assert result.returncode == 123 and "1 failed, 1 passed" in result.stdout
    assert ledger.read_text() == ROW


def test_an_update_keeps_globs_and_other_tests_and_drops_what_is_gone(world, ledger):
    world.write("test_old.py", SUITE.format(2))
    lines = ["test_old.py::test_append[0]\tstate/*", "test_old.py::test_append[0]\tgone",
             "test_old.py::test_append[1]\tnot/run"]
    world.write("belljar.known", ("\ufeff" + "\r\n\r\n".join([MARK, *lines])).encode())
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


def test_a_list_that_is_made_with_no_umask_loads(world):
    assert_passed(world.bare("sh", "-c", 'umask 0; "$@"', "sh", *world.launcher(),
                             "--update-known", "--", "touch", "a"))
    assert_passed(world.sh("touch a"))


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


def test_a_name_that_reads_as_a_word_becomes_a_glob_only_if_it_was_made_as_by_mkdtemp(world):
    script = "import os; os.mkdir('work_{}', 0o700); os.mkdir('logs_abidance')"
    assert_passed(world.run("--update-known", "--", "python3", "-c", script.format("abidance")))
    assert known(world) == ["\tlogs_abidance", "\twork_*"]
    assert_passed(world.run("--", "python3", "-c", script.format("k3j2h1g0")))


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
    world.write("belljar.known", f"{MARK}\n<<<<<<< HEAD\n".encode())
    assert "belljar.known:2" in update.communicate()[1] and update.returncode == 125
    assert_refused(world.run("run", "--update-known", "--", "touch", "a"), "belljar.known:2")
    assert known(world) == ["<<<<<<< HEAD"]


@pytest.mark.parametrize("verb, first_step", [
    ("run", "raise KeyboardInterrupt"), ("run", "assert False"), ("each", "pytest.skip()")])
def test_an_update_keeps_what_it_did_not_see(world, ledger, verb, first_step):
    world.write("test_old.py", f"import pytest\ndef test_old():\n    {first_step}\n")
    lines = ["\tstate/unnamed", "test_old.py::test_old\tstate/rows"]
    write_known(world, *lines)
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
    write_known(world, f"{name}\tstate/rows")
    assert_passed(world.run("run", "--update-known", "--", "python3", "-m", runner))
    assert known(world) == [f"{name}\tstate/rows"] * kept


def test_an_update_keeps_an_unnamed_entry_whose_path_a_test_writes_too(world, ledger):
    world.write("test_old.py", SUITE.format(1))
    write_known(world, "\tstate/rows")
    assert world.run(*PYTEST).returncode == 123
    assert_passed(world.run("run", "--update-known", *PYTEST))
    assert known(world) == ["\tstate/rows", "test_old.py::test_append[0]\tstate/rows"]


def test_an_update_keeps_the_globs_of_a_list_without_the_mark(world, ledger):
    world.write("test_old.py", SUITE.format(1))
    world.write("belljar.known", b"test_old.py::test_append[0]\tstate/*\n")
    result = world.run("run", "--update-known", *PYTEST, "test_old.py")
    assert result.stderr == "belljar: updated belljar.known: 0 added, 0 removed\n"
    assert known(world) == ["test_old.py::test_append[0]\tstate/*"]


# What version 0.2 wrote for two files whose tests had one title, or none.
@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("old_list, file, text, whole, part", [
    ("saves\tstate/rows\n", "test/{}.test.js",
     'require("node:test")("saves", () => require("fs").appendFileSync("state/rows", "x"));',
     ["node", "--test"], ["node", "--test", "test/a.test.js"]),
    ("\tstate/rows\n", "{}/it_test.go",
     'package it; import ("os"; "testing")\n'
     'func TestIt(t *testing.T) { os.WriteFile("../state/rows", nil, 0600) }',
     ["go", "test", "./..."], ["go", "test", "./a"])], ids=["bare title", "no name"])
def test_a_list_from_version_0_2_loses_no_test_and_then_excuses_no_new_one(
        world, ledger, old_list, file, text, whole, part):
    need(shutil.which(whole[0], path=world.env["PATH"]), whole[0])
    world.write("go.mod", "module it\n")
    for name in "ab":
        world.write(file.format(name), text)
    world.write("belljar.known", old_list.encode())
    assert_passed(world.run("--", *whole))
    assert "delete them once" in world.run("--update-known", "--", *part).stderr
    assert_passed(world.run("--", *whole))
    assert_passed(world.run("--update-known", "--", *whole))
    assert len(known(world)) == 2
    world.write(file.format("c"), text)
    result, report = world.report("run", "--", *whole)
    assert result.returncode == 123 and ledger.read_text() == ROW
    assert sorted(each["known"] for each in report["blocked"]) == [False, True, True]


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("runner, names", [
    ("pytest", {"itself": "tests/test_it.py::test_itself",
                "teardown": "tests/test_it.py::test_itself",
                "set-up": "tests/test_it.py::test_innocent"}),
    ("jest", {"itself": "suite › itself", "set-up": "(test/it.test.cjs, outside any test)"}),
    ("go", {"itself": "", "child": ""})])
def test_the_old_lines_that_an_update_keeps_can_be_deleted_as_it_says(world, runner, names):
    suite, where = NAMINGS[runner], {"cwd": world.project / "svc"}
    suite.install(world)
    file = world.write("belljar.known", "".join(f"{test}\tstate/{path}\n"
                                                for path, test in names.items()).encode())
    assert_passed(world.run("--", *suite.command, **where))
    assert "delete them once" in world.run("--update-known", "--", *suite.command, **where).stderr
    file.write_text(MARK + file.read_text().partition(MARK)[2])
    assert known(world) == sorted(f"{test}\tstate/{path}" for path, test in suite.blamed.items())
    assert_passed(world.run("--", *suite.from_top))
    assert_passed(world.run("each", "--", *suite.command, **where))


MAKES_IF_MISSING = """
    import os, time
    def test_it():
        for directory in "var/db", time.strftime("var/db/%Y-%m"):
            if not os.path.isdir(directory):
                os.makedirs(directory)
            if "{0}" == "c":
                return
            open(directory + "/{0}.rows", "w").close()
"""


@pytest.mark.parametrize("adopted_in", ["clean", "used"])
def test_one_file_runs_alone_though_another_made_its_directory(world, adopted_in):
    def make_checkout(state):
        shutil.rmtree(world.project / "var", ignore_errors=True)
        if state == "used":
            assert_passed(world.bare(*PYTEST[1:]))

    for name in "abc":
        world.write(f"test_{name}.py", MAKES_IF_MISSING.format(name))
    make_checkout(adopted_in)
    assert_passed(world.run("run", "--update-known", *PYTEST))
    for state in "used", "clean":
        make_checkout(state)
        for name in "bc":
            assert_passed(world.run(*PYTEST, f"test_{name}.py"))
    world.write("test_new.py", MAKES_IF_MISSING.format("new"))
    assert world.run(*PYTEST, "test_new.py").returncode == 123


def test_an_update_in_a_used_checkout_keeps_the_directory_that_a_clean_one_needs(world):
    world.write("test_it.py", MAKES_IF_MISSING.format("c"))
    assert_passed(world.run("run", "--update-known", *PYTEST))
    world.mkdir("var/db")
    assert "0 added, 0 removed" in world.run("run", "--update-known", *PYTEST).stderr
