"""Every runner, with its real tool, on the suite that runner_suites.py has for it."""

import json
import re
from xml.etree import ElementTree

import pytest

from runner_suites import CATCH2_NAMES, SUITES
from tools import staged_tool

pytestmark = [pytest.mark.users("user"), pytest.mark.loose]

POLICY = '[paths]\nprotect = ["ledger.txt"]\n'


def take_ran(world):
    path = world.project / "ran.txt"
    numbers = sorted(map(int, path.read_text().split()))
    path.unlink()
    return numbers


def named(report):
    return {entry["test"] for entry in report["blocked"] if entry["ledger"]}


def outcomes(report):
    """Catch2 2 cannot part "a b" from "A B", so those two share a result."""
    return sorted((name, test["outcome"]) for test in report["tests"] for name in
                  (["a b", "A B"] if test["name"] == "a b and A B" else [test["name"]]))


def fails_bare(world, suite):
    assert world.bare(*suite.command, env={"TMPDIR": str(world.outside)}).returncode != 0
    assert take_ran(world)


def each_parts_the_tests_and_names_the_writer(world, suite):
    result, report = world.report("each", "--junit", "r.xml", "--", *suite.command)
    assert outcomes(report) == sorted([
        *((name, "passed") for name in suite.claimers + suite.awkward),
        (suite.writer, "ledger-write"), (suite.skipper, "skipped")]), result
    assert (result.returncode, named(report)) == (1, {suite.place + suite.writer})
    assert take_ran(world) == list(range(len(suite.awkward)))
    totals = ElementTree.parse(world.project / "r.xml").getroot()
    assert (totals.get("failures"), totals.get("skipped")) == ("1", "1")

    [rerun] = re.findall("^rerun: (.*)", result.stdout, re.MULTILINE)
    again = world.bare(*world.launcher()[:-1], "sh", "-c", rerun)
    assert again.returncode == 123 and not (world.project / "ran.txt").exists(), again


def a_plain_run_parts_the_tests_and_names_the_writer(world, suite):
    world.policy(POLICY + "[run]\nper_test = true")
    result, report = world.report("run", "--", *suite.launched or suite.command)
    assert (result.returncode, named(report)) == (123, {suite.place + suite.writer}), result
    assert report["command_status"] == 1
    assert "belljar blocked a write" in result.stdout + result.stderr
    assert take_ran(world) == list(range(len(suite.awkward)))
    # Now nothing else fails.
    world.policy("[run]\nper_test = true")
    result = world.run("--", *suite.command)
    assert result.returncode == 0, result


def each_by_file_runs_every_test_once(world, suite):
    _, report = world.report("each", "--by", "file", "--", *suite.launched or suite.command)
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


@pytest.mark.hosts("namespaces")
def test_catch2_3_parts_tests_of_one_name(world):
    names = [*CATCH2_NAMES, "a b", "two\nlines"]
    world.write("it.cpp", """
        #include <catch2/catch_test_macros.hpp>
        #include <stdio.h>
        #define IT(name, number) TEST_CASE(name, "[t" #number "]") { \\
            fputs(#number " ", fopen("ran.txt", "a")); CHECK(number != 0); }
        TEST_CASE("a b", "[.]") { FAIL(); }
    """ + "\n".join(f"IT({json.dumps(name)}, {number})" for number, name in enumerate(names)))
    catch2 = staged_tool(world, "catch2")
    built = world.bare("g++", "it.cpp", "-o", "it", f"-I{catch2}/include", f"-L{catch2}/lib",
                       f"-Wl,-rpath,{catch2}/lib", "-lCatch2Main", "-lCatch2")
    assert built.returncode == 0, built
    result, report = world.report("each", "--", "./it")
    assert outcomes(report) == sorted(
        [(names[0], "failed"), *((name, "passed") for name in names[1:])]), result
    assert take_ran(world) == list(range(len(names)))
    # A test that the command leaves out stays out.
    _, report = world.report("each", "--", "./it", "[t1]")
    assert (outcomes(report), take_ran(world)) == ([("A B", "passed")], [1])
