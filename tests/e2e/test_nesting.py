"""belljar inside belljar: both runs' ledgers are protected, and each reports its own."""

import json

import pytest

from judge import ROW, assert_caught, assert_passed, make_ledger, processes

pytestmark = pytest.mark.loose
INNER = "belljar --no-policy --write . --protect inner.jsonl --report inner.json"
outer_watches_or_not = pytest.mark.parametrize(
    "flags", [["--no-watch"], ["--protect", "outer.jsonl"]], ids=["unwatched", "watched"])


def run(world, script, *flags):
    return world.report("run", *flags, "--", "sh", "-c", script)


def blocked(world, report="inner.json"):
    attempts = json.loads((world.project / report).read_text())["blocked"]
    return [(attempt["path"].rpartition("/")[2], attempt["count"]) for attempt in attempts]


@outer_watches_or_not
def test_the_inner_run_has_its_own_environment_and_status(world, flags):
    result = world.sh("""export LEAK=1 OUTER=$TMPDIR; belljar --pass OUTER -- sh -c '
        echo ${LEAK-none}; test $TMPDIR != $OUTER && touch $TMPDIR/x made && exit 7'""", *flags)
    assert (result.returncode, result.stdout) == (7, "none\n"), result
    assert (world.project / "made").exists()


@outer_watches_or_not
@pytest.mark.parametrize("backend", ["auto", "landlock"])
def test_the_inner_ledger_is_protected_and_reported_by_the_inner_run(world, flags, backend):
    ledger = world.write("inner.jsonl", ROW)
    result, report = run(world, f"""{INNER} --backend {backend} -- sh -c '
        echo x >> inner.jsonl; echo x >> inner.jsonl; true'; echo $?""", *flags)
    assert (assert_passed(result), report["blocked"]) == ("123\n", [])
    assert (ledger.read_text(), blocked(world)) == (ROW, [("inner.jsonl", 2)])


def test_the_outer_ledger_is_protected_from_the_inner_command(world):
    ledger = make_ledger(world)
    assert_caught(*run(world, f"{INNER} --write state -- touch {ledger}; true"), ledger)


def test_a_ledger_of_both_fails_both(world):
    ledger = make_ledger(world)
    result, report = run(world, f"belljar -- sh -c 'echo x >> {ledger}; true'; echo $?")
    assert_caught(result, report, ledger)
    assert (result.stdout, ledger.read_text()) == ("123\n", ROW)


def test_the_inner_rules_bind_only_the_inner_run_and_only_while_it_lives(world):
    result, _ = run(world, f"""set -e; mkfifo up down
        {INNER} -- sh -c 'echo > up; cat down' &
        cat up; echo during >> inner.jsonl; echo > down; wait $!
        echo after >> inner.jsonl""", "--watch")
    assert_passed(result)
    assert (world.project / "inner.jsonl").read_text() == "during\nafter\n"
    assert blocked(world) == []


def test_inner_runs_side_by_side_keep_their_rules_apart(world):
    result, _ = run(world, """mkfifo meet
        belljar --protect a --report a.json -- sh -c 'echo > meet; echo a >> a; echo a >> b' &
        belljar --protect b --report b.json -- sh -c 'cat meet; echo b >> a; echo b >> b'
        wait; cat a b""", "--watch")
    assert assert_passed(result).split() == ["b", "a"]
    assert (blocked(world, "a.json"), blocked(world, "b.json")) == ([("a", 1)], [("b", 1)])


def test_an_orphan_of_the_inner_command_is_still_bound(world):
    run(world, f"""{INNER} -- sh -c '(setsid sh -c "sleep 0.05; touch inner.jsonl" &) | cat'""",
        "--watch")
    assert blocked(world) == [("inner.jsonl", 1)] and not (world.project / "inner.jsonl").exists()


def test_three_deep(world):
    result, report = run(world, """belljar --protect b --report b.json -- \
        belljar --protect c --report c.json -- sh -c 'true > a'\\;' true > b'\\;' true > c'""",
                         "--protect", "a")
    assert_caught(result, report, world.project / "a")
    assert ("b", 1) in blocked(world, "b.json") and ("c", 1) in blocked(world, "c.json")
    assert not any((world.project / name).exists() for name in "abc")


@outer_watches_or_not
def test_the_inner_run_cannot_widen_the_outer(world, flags):
    world.sh(f"belljar --write {world.outside} --write ~ -- touch {world.outside}/x ~/x", *flags)
    assert list(world.outside.iterdir()) == list(world.home.iterdir()) == []


def test_a_killed_inner_run_takes_its_command_and_its_rules_along(world):
    result, _ = run(world, f"""mkfifo up
        {INNER} -- sh -c 'exec > up; echo; while :; do echo x >> inner.jsonl; done' 2> /dev/null &
        {{ read line; kill -9 $!; cat; }} < up; echo after >> inner.jsonl""", "--watch")
    assert_passed(result)
    assert (world.project / "inner.jsonl").read_text() == "after\n"
    assert processes(world) == {}
