"""Every runner, with its real tool, on the suite that runner_suites.py has for it."""

import re
from xml.etree import ElementTree

import pytest

from runner_suites import SUITES

pytestmark = pytest.mark.users("user")

POLICY = '[paths]\nprotect = ["ledger.txt"]\n'


def take_ran(world):
    path = world.project / "ran.txt"
    numbers = sorted(map(int, path.read_text().split()))
    path.unlink()
    return numbers


def named(report):
    return {entry["test"] for entry in report["blocked"] if entry["ledger"]}


def outcomes(report):
    return sorted((test["name"], test["outcome"]) for test in report["tests"])


def fails_bare(world, suite):
    assert world.bare(*suite.command, env={"TMPDIR": str(world.outside)}).returncode != 0
    assert take_ran(world)


def each_parts_the_tests_and_names_the_writer(world, suite):
    result, report = world.report("each", "--junit", "r.xml", "--", *suite.command)
    assert outcomes(report) == sorted([
        *((name, "passed") for name in suite.claimers + suite.awkward),
        (suite.writer, "ledger-write"), (suite.skipper, "skipped")]), result
    assert (result.returncode, named(report)) == (1, {suite.writer})
    assert take_ran(world) == list(range(len(suite.awkward)))
    totals = ElementTree.parse(world.project / "r.xml").getroot()
    assert (totals.get("failures"), totals.get("skipped")) == ("1", "1")

    [rerun] = re.findall("^rerun: (.*)", result.stdout, re.MULTILINE)
    again = world.bare(*world.launcher()[:-1], "sh", "-c", rerun)
    assert again.returncode == 123 and not (world.project / "ran.txt").exists(), again


def a_plain_run_parts_the_tests_and_names_the_writer(world, suite):
    world.policy(POLICY + "[run]\nper_test = true")
    result, report = world.report("run", "--", *suite.command)
    assert (result.returncode, named(report)) == (123, {suite.writer}), result
    assert report["command_status"] == 1
    assert "belljar blocked a write" in result.stdout + result.stderr
    assert take_ran(world) == list(range(len(suite.awkward)))
    # Now nothing else fails.
    world.policy("[run]\nper_test = true")
    result = world.run("--", *suite.command)
    assert result.returncode == 0, result


def each_by_file_runs_every_test_once(world, suite):
    _, report = world.report("each", "--by", "file", "--", *suite.command)
    assert len(report["tests"]) == suite.groups
    assert take_ran(world) == list(range(len(suite.awkward)))


@pytest.mark.hosts("docker")
@pytest.mark.parametrize("runner", SUITES)
def test_the_runner(world, runner):
    suite = SUITES[runner]
    suite.install(world)
    fails_bare(world, suite)
    ledger = world.write("ledger.txt", "real")
    world.policy(POLICY)
    each_parts_the_tests_and_names_the_writer(world, suite)
    # The rest runs on the other backend.
    world.host = world.backend = "namespaces"
    each_by_file_runs_every_test_once(world, suite)
    assert ledger.read_text() == "real"
    if suite.hooked:
        a_plain_run_parts_the_tests_and_names_the_writer(world, suite)
    elif runner == "gtest":
        assert named(world.report("run", "--", *suite.command)[1]) == {suite.writer}
