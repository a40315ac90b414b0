"""`why` and `shake` on commands that are red or flaky, and the causes that only they can have."""

import json
import os
import pty
import re
import shutil

import pytest

from auditing import audit
from diagnosis import PYTEST, diagnose, find, is_cured, replay, sh, shake
from world import need, wait_for

pytestmark = [pytest.mark.hosts("namespaces", "docker"), pytest.mark.users("user")]


def unittests(world, **bodies):
    """unittest starts sooner than pytest, and runs its tests by the alphabet."""
    world.write("test_it.py", "import unittest\nSEEN = set()\nclass It(unittest.TestCase):\n" +
                "".join(f"    def test_{name}(self): {body}\n" for name, body in bodies.items()))
    return ["--", "python3", "-m", "unittest", "test_it"]


def pairs(report):
    def short(tests):
        return "+".join(test.rpartition("test_")[2] for test in tests)

    return sorted(f"{short(one['polluters'])}>{short(one['victims'])}"
                  for one in report["culprits"])


@pytest.mark.hosts("namespaces")
def test_why_names_the_polluter_of_a_red_suite(world):
    suite = world.write("test_cache.py", """
        import pytest
        CACHE = {}
        @pytest.mark.parametrize("n", range(32))
        def test_fills(n):
            if n == 21: CACHE[n] = 1
        def test_starts_empty(): assert not CACHE
        """)
    result, report = diagnose(world, "why", *PYTEST, expect="found")
    [culprit] = report["culprits"]
    assert (culprit["kind"], culprit["name"]) == ("test", "test_cache.py::test_fills[21]")
    assert culprit["victims"] == ["test_cache.py::test_starts_empty"]
    # As it stands, alone, five to bisect and the pair; then the confirmation.
    assert report["runs"] == 8 + 18
    assert replay(world, result, culprit).returncode == 1
    suite.write_text(suite.read_text().replace("= 1", "= 1; CACHE.clear()"))
    assert is_cured(world, culprit)


@pytest.mark.hosts("docker")
def test_the_first_trial_has_the_workers_that_the_command_asks_for(world):
    need(world.bare("python3", "-c", "import xdist").returncode == 0, "pytest-xdist")
    world.write("test_it.py", """
        import os, signal
        def test_worker():
            print(os.environ.get("PYTEST_XDIST_WORKER"), file=open("seen", "a"), flush=True)
            signal.pause()
        """)
    seen = world.write("seen", "")
    world.start("why", "--in-place", "--write", "seen", *PYTEST, "-pxdist.plugin", "-n1")
    wait_for(seen.read_text, "the first trial")
    assert seen.read_text() == "gw0\n"


@pytest.mark.hosts("docker")
def test_why_names_a_polluter_and_the_failure_that_it_does_not_explain(world):
    command = unittests(world, a="assert False", b="SEEN.add(1)", c="assert not SEEN")
    result, report = diagnose(world, "why", *command, expect="found")
    assert pairs(report) == ["b>c"]
    assert re.search("no cause was found for 1 failing test.*test_a", result.stdout)


@pytest.mark.hosts("namespaces")
def test_shake_from_red_starts_as_why_does_and_lists_only_what_it_tried(world):
    command = unittests(world, a="SEEN.add(1)", b="pass", c="assert not SEEN")
    result, report = diagnose(world, "shake", "--runs", "2", *command, expect="found")
    assert pairs(report) == ["a>c"]
    assert result.stderr.count("as it stands") == 1 and "not tried" not in result.stdout
    assert "timezone: not tried" in report["gaps"]


def test_shake_finds_every_pair_of_a_red_suite(world):
    command = unittests(world, a="SEEN.add(1)", b="assert 1 not in SEEN", c="assert not SEEN",
                        d="SEEN.add(2)", e="assert False")
    result, report = shake(world, "order,parallel", "--runs", "2", *command, expect="found")
    assert pairs(report) == ["a>b", "a>c", "d>c"]
    assert all(replay(world, result, one).returncode == 1 for one in report["culprits"])


def test_a_polluter_in_memory_is_one_finding_with_its_own_cure(world):
    # Of nine tests in eight processes, two share one.
    command = unittests(world, **{name: "assert not SEEN" for name in "abcdefgh"}, i="SEEN.add(1)")
    result, report = shake(world, "parallel", "--runs", "3", *command, expect="found")
    assert {one["name"] for one in report["culprits"]} == {"order"}
    assert len(set(pairs(report))) == len(report["culprits"])
    assert "test_i undo what it changes" in result.stdout and "ports" not in result.stdout


@pytest.mark.parametrize("verb", [["why"], ["shake", "--only", "hash"]], ids=lambda verb: verb[0])
def test_a_flake_of_hash_order_gets_the_seed_that_replays_it(world, verb):
    # Unseeded runs take turns, so that the test does not hang on luck.
    world.write("check.py", """
        import os, sys
        turn = os.path.getsize("turns")
        print(file=open("turns", "a"))
        sys.exit(list({"a", "b"}) != ["a", "b"] if "PYTHONHASHSEED" in os.environ else turn % 2)
        """)
    world.write("turns", "")
    result, report = diagnose(world, *verb, "--in-place", "--write", "turns", "--", "python3", "-S",
                              "check.py", expect="found")
    [culprit] = report["culprits"]
    assert (culprit["kind"], culprit["name"]) == ("condition", "hash")
    assert re.search(r"--condition hash --seed \d+ ", culprit["replay"])
    assert [replay(world, result, culprit).returncode for _ in range(4)] == [1] * 4


def test_rust_tests_that_race_are_named_and_pass_apart(world):
    cargo = shutil.which("cargo", path="/usr/bin")
    need(cargo, "cargo")
    world.write("Cargo.toml", '[package]\nname = "it"\nversion = "0.1.0"\n[lib]\ndoctest = false\n')
    world.write("src/lib.rs", """
        #[cfg(test)]
        fn linger() { std::thread::sleep(std::time::Duration::from_millis(40)) }
        #[test] fn bystander() {}
        #[test] fn reads() { linger(); assert!(std::env::var("MODE").is_err()) }
        #[test] fn sets() {
            std::env::set_var("MODE", "live");
            linger(); linger();
            std::env::remove_var("MODE")
        }
        """)
    assert world.bare(cargo, "test", "--offline", "--no-run").returncode == 0
    result, report = diagnose(world, "why", "--", cargo, "test", "--offline", "--",
                              "--test-threads=3", expect="found")
    [culprit] = report["culprits"]
    assert (culprit["name"], culprit["victims"]) == ("parallel", ["reads", "sets"])
    assert "pass apart" in result.stdout and "threads of one process" in result.stdout


@pytest.fixture
def terminal():
    master, slave = pty.openpty()
    yield master, slave
    os.close(master), os.close(slave)


def test_a_test_that_passes_only_on_the_callers_terminal(world, terminal):
    master, slave = terminal
    os.write(master, b"typed ahead\n")
    script = "test -t 0 && ! read line"
    result, report = diagnose(world, "why", *sh(script), stdin=slave, expect="found")
    [culprit] = report["culprits"]
    assert (culprit["kind"], culprit["name"]) == ("stream", "stdin")
    assert replay(world, result, culprit).returncode == 0
    failing = {"replay": re.search("which fails: (.*)", result.stdout)[1]}
    assert replay(world, result, failing, stdin=slave).returncode == 1
    assert os.read(slave, 100) == b"typed ahead\n"


def test_at_a_terminal_shake_offers_a_command_that_fails_as_its_trials_did(world, terminal):
    result = world.run("shake", "--only", "terminal", "--", "test", "-t", "0", stdin=terminal[1])
    shown = {"replay": re.search("See its output: (.*)", result.stdout + result.stderr)[1]}
    assert replay(world, result, shown, stdin=terminal[1]).returncode == 1


def test_a_test_that_an_inherited_pipe_breaks(world):
    _, report = diagnose(world, "why", *sh("! test -p /dev/stdin"), input="mine", expect="found")
    [culprit] = report["culprits"]
    assert (culprit["kind"], culprit["name"]) == ("stream", "stdin") and "pipe" in culprit["detail"]


def test_the_terminal_is_found_where_the_caller_has_none(world):
    result, report = diagnose(world, "why", *sh("test -t 1"), expect="found")
    [culprit] = report["culprits"]
    assert culprit["name"] == "terminal" and "only with a terminal as stdout" in culprit["detail"]
    assert find(world, "terminal", *sh("! test -t 2"))["detail"].startswith("a terminal as stderr")
    shown = world.sh("test -t 1 && seq 20000", "--condition", "terminal")
    assert shown.stdout.split() == [str(number + 1) for number in range(20000)]


def test_the_stand_in_terminal_is_the_commands_own(world):
    result, report = diagnose(world, "why", *sh("! read answer < /dev/tty && : > /dev/tty"),
                              expect="found")
    [culprit] = report["culprits"]
    assert "only with a terminal as stdin" in culprit["detail"]
    assert replay(world, result, culprit).returncode == 0


def test_why_finds_the_condition_under_which_a_red_command_passes(world):
    result, report = diagnose(world, "why", *sh('test "$(date +%z)" != +0000'), expect="found")
    [culprit] = report["culprits"]
    assert (culprit["kind"], culprit["name"]) == ("condition", "timezone")
    assert replay(world, result, culprit).returncode == 0


def own_tools(world):
    for name in "lint", "other", "runner":
        world.write(world.home / ".local/bin" / name, '#!/bin/sh\n"$@"\n', 0o755)
    world.env["PATH"] = f"{world.home}/.local/bin:{world.env['PATH']}"


def test_path_names_the_tool_that_ci_lacks(world):
    own_tools(world)
    culprit = find(world, "path", "--", "runner", "sh", "-c", "lint || exit 1")
    assert culprit["detail"].startswith(f"needs lint from {world.home}/.local/bin, which CI")
    shake(world, "path", "--", "runner", "true", expect="none")


def test_audit_lists_the_programs_from_outside_the_system_and_the_project(world):
    own_tools(world)
    world.write("own.sh", "#!/bin/sh\nlint /bin/true\n", 0o755)
    result, report = audit(world, "--", "runner", "env", "./own.sh")
    assert [run["path"] for run in report["programs"]] == [
        f"{world.home}/.local/bin/{name}" for name in ("lint", "runner")]
    assert "~/.local/bin/lint" in result.stderr


def test_one_fault_is_not_found_again_under_another_name(world):
    result, report = shake(world, "locale,defaults", *sh('test "$(printf é | wc -m)" = 1'),
                           expect="found")
    assert [culprit["name"] for culprit in report["culprits"]] == ["locale"]
    assert "the same fault as locale" in result.stdout


@pytest.mark.parametrize("script, needed", [
    ("cat ~/.cache/model/weights", ".cache/model/weights"), ("test -e ~/.cache/model", ".cache"),
    ("cat ~/linked/settings", "linked")])
def test_a_needed_file_is_found_wherever_it_is_in_home(world, script, needed):
    for path in ".cache/model/weights", ".profile", "../outside/settings":
        world.write(world.home / path, "")
    (world.home / "linked").symlink_to(world.outside)
    result, report = diagnose(world, "why", *sh(script), expect="found")
    [culprit] = report["culprits"]
    assert (culprit["kind"], culprit["name"]) == ("file", str(world.home / needed))
    assert replay(world, result, culprit).returncode == 0


@pytest.mark.parametrize("source", [".gitconfig", ".config/git/config", "variables"])
def test_a_test_that_commits_is_told_to_set_its_own_identity(world, source):
    if source == "variables":
        world.env.update({f"GIT_{role}_{part}": "made@up.test" for role in ("AUTHOR", "COMMITTER")
                          for part in ("NAME", "EMAIL")})
    else:
        world.write(world.home / source, "[user]\nname = Made Up\nemail = made@up.test\n")
    script = 'cd "$(mktemp -d)"; git init -q; git -c user.useConfigOnly commit --allow-empty -m x'
    result, _ = diagnose(world, "why", *sh(script), expect="found")
    cure = re.search("Cure: .*(git -c .*) commit", result.stdout)
    assert "show" not in cure[0] and "env.pass" not in result.stdout
    assert world.sh(script.replace("git -c", f"{cure[1]} -c")).returncode == 0


@pytest.mark.hosts("namespaces")
def test_no_value_reaches_the_report_or_a_replay(world):
    env = {"TOKEN": "exported-canary", "LEAK": "1"}
    result, report = diagnose(
        world, "why", "--set", "SET=local-canary", "--", "env", "KEY=exported-canary", "sh", "-c",
        'test -z "$LEAK" || exit ${#KEY}', "--password=exported-canary", env=env, expect="found")
    assert "canary" not in result.stdout + result.stderr + json.dumps(report)
    again = replay(world, result, report["culprits"][0], env={**env, "SET": "local-canary"})
    assert again.returncode == len(env["TOKEN"])


@pytest.mark.parametrize("name", ["log", "$(date +%N)"])
def test_an_offence_that_every_trial_makes_decides_nothing(world, name):
    ledger = world.write("state/log", "real\n")
    script = f'echo fake >> state/{name}; test -z "$LEAK"'
    result, report = diagnose(world, "why", *sh(script), env={"LEAK": "1"}, expect="found")
    assert [culprit["name"] for culprit in report["culprits"]] == ["LEAK"]
    assert len(report["blocked"]) == 1
    assert list(ledger.parent.iterdir()) == [ledger] and ledger.read_text() == "real\n"
