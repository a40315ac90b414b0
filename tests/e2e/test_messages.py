"""What `run` says and reports, and what `explain` and `doctor` print."""

import json
import os
import re

import pytest

from judge import assert_passed, assert_refused, environment, make_ledger, snapshot

pytestmark = pytest.mark.users("user")
KEYS = {"version", "backend", "outcome", "exit_code", "command_status", "gaps", "blocked",
        "discarded"}
UNECHOED = ["--set", "--pass", "--protect"]  # Their mistaken values are empty, or may be secrets.


def one_line(result):
    line, = result.stderr.splitlines()
    assert line.startswith("belljar: ")
    return line


def line_with(text, *words):
    return any(all(str(word) in line for word in words) for line in text.splitlines())


def test_with_no_policy_only_a_blocked_write_points_to_init(world):
    assert world.sh("true").stderr == ""
    assert "belljar init" in world.sh("touch x").stderr
    for flag in "--quiet", "--no-policy":
        assert "belljar init" not in world.sh("touch x", flag).stderr


def test_a_process_that_executes_another_program_is_named_anew(world):
    _, report = world.report("run", "--", "sh", "-c", "true > first; exec touch second")
    assert {os.path.basename(each["path"]): each["program"] for each in report["blocked"]} == {
        "first": "sh", "second": "touch"}


def test_an_ordinary_failure_gets_no_hint(world):
    result = world.sh("false", env={"WITHHELD": "x"})
    assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("argument", ["--out=/tmp/r.xml", "{home}/r.xml"])
def test_an_argument_whose_writes_are_lost_gets_the_flag_that_keeps_them(world, argument):
    world.policy("")
    argument = argument.format(home=world.home)
    assert "--write " in one_line(world.run("--", "true", argument))
    assert world.run("--quiet", "--", "true", argument).stderr == ""


def test_the_flag_for_a_lost_output_keeps_it(world):
    world.policy("")
    output = world.home / "r.xml"
    command = "--", "sh", "-c", 'echo kept > "$0"', output
    flag, path = re.search(r"add (--write) (\S+)", world.run(*command).stderr).groups()
    assert not output.exists()
    assert_passed(world.run(flag, path, *command))
    assert output.read_text() == "kept\n"


def test_a_hidden_argument_that_holds_data_is_offered_for_reading_only(world):
    world.policy("")
    costs = world.write(world.home / "costs.jsonl", "row\n")
    flag, path = one_line(world.run("--", "true", costs)).split()[-2:]
    assert flag == "--show"
    result = world.run(flag, path, "--", "sh", "-c", 'cat "$0"; echo more >> "$0"', costs)
    assert result.stdout == costs.read_text() == "row\n"


def test_arguments_that_lose_nothing_get_no_hint(world):
    world.policy("")
    result = world.run("--write", "~/out/", "--", "true", "/etc/passwd", "r.xml", "-k", "a/b",
                       f"--out={world.project}/r.xml", world.home / "out/r.xml")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("arguments, outcome, status, own", [
    (["--", "true"], "passed", 0, 0),
    (["--", "sh", "-c", "exit 123"], "failed", 123, 123),
    (["--protect", "x", "--", "touch", "x"], "ledger-write", 123, 1),
    (["--policy", "absent.toml", "--", "true"], "error", 125, None)])
def test_every_outcome_has_a_report(world, arguments, outcome, status, own):
    result, report = world.report("run", *arguments)
    assert KEYS <= set(report) and report["version"] == 1
    assert (report["outcome"], report["command_status"]) == (outcome, own)
    assert report["exit_code"] == result.returncode == status


def test_a_report_can_go_to_a_pipe(world):
    result = world.bare("sh", "-c", '"$@" | cat', "sh", *world.launcher(),
                        "--report", "/dev/stdout", "--", "true")
    assert json.loads(result.stdout)["outcome"] == "passed"


def test_a_hostile_name_stays_text(world):
    state = world.mkdir("state")
    name = 'a"\\\x1b[2J\nbelljar: é'
    result, report = world.report("run", "--protect", "state/", "--", "touch", state / name,
                                  state / "\udcff")
    said = result.stderr[result.stderr.index("\nbelljar: ") + 1:]
    assert "\x1b" not in said and "\udcff" not in said and "\nbelljar: é" not in said
    assert str(state / name) in [attempt["path"] for attempt in report["blocked"]]
    json.dumps(report, ensure_ascii=False).encode()


def test_a_flood_of_writes_is_counted_and_summarised(world):
    world.mkdir("state")
    result, report = world.report("run", "--protect", "state/", "--", "sh", "-c",
                                  "for n in $(seq 3000); do true > state/$n; done 2> /dev/null")
    assert result.returncode == 123 and len(result.stderr.splitlines()) < 100
    assert sum(attempt["count"] for attempt in report["blocked"]) == 3000


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("flags", [
    ["--timeout", "soon"], ["--network", "none"], ["--backend", "docker"], ["--set", "NOVALUE"],
    ["--pass", "A=1"], ["--preset", "pyton"], ["--profile", "absent"], ["--keep-fd", "many"],
    ["--protect", ""], ["--protcet"]], ids=" ".join)
def test_a_bad_flag_is_named_and_nothing_runs(world, flags):
    named = flags[0] if flags[0] in UNECHOED else flags[-1]
    assert_refused(world.sh("echo started", *flags), named)


@pytest.mark.hosts("namespaces")
def test_no_command_is_a_usage_error(world):
    for arguments in [["run"], ["--"], ["--quiet", "--"]]:
        assert_refused(world.run(*arguments))


def test_explain_gives_each_rules_origin_and_changes_nothing(world):
    world.policy("""\
        [env]
        pass = ["TOKEN"]
        set = { MODE = "test" }
        [paths]
        protect = ["state/"]
        read_only = ["vendor/", "${UNSET_PLACE}"]
        write = ["~/out/"]
    """)
    before = snapshot(world.root)
    caller = {"TOKEN": "canary", "OTHER": "canary"}
    result = world.run("explain", "--protect", "extra.db", env=caller)
    text = assert_passed(result)
    assert snapshot(world.root) == before and "canary" not in text + result.stderr
    assert world.backend in text
    for words in [("TOKEN", "belljar.toml:2"), ("MODE", "test", "belljar.toml:3"),
                  ("state", "belljar.toml:5"), ("vendor", "belljar.toml:6"),
                  ("UNSET_PLACE", "belljar.toml:6"), ("out", "belljar.toml:7"),
                  ("extra.db", "--protect")]:
        assert line_with(text, *words), words
    assert all(name in text for name in environment(world, env=caller))


def test_explain_states_the_gaps_that_a_run_reports(world):
    make_ledger(world)
    text = " ".join(assert_passed(world.run("explain", "--private", "state")).split())
    for gap in world.report("run", "--private", "state", "--", "true")[1]["gaps"]:
        assert gap in text


@pytest.mark.hosts("namespaces", "docker", "ubuntu", "nothing")
@pytest.mark.users("root", "user")
def test_doctor_finds_the_backend_that_a_run_gets(world):
    result, report = world.report("doctor")
    assert report["backend"] == world.backend
    assert (result.returncode == 0) == (world.backend != "none")
    assert "namespaces" in result.stdout and "landlock" in result.stdout.lower()
    assert os.listdir(world.project) == os.listdir(world.home) == []


@pytest.mark.hosts("ubuntu")
def test_doctor_points_to_the_apparmor_profile_when_mounts_are_refused(world):
    assert "AppArmor" in world.run("doctor").stdout


def test_doctor_works_anywhere_whatever_the_policy(world):
    world.policy("not toml")
    for place in world.project, world.home, "/":
        assert_passed(world.run("doctor", cwd=place))
