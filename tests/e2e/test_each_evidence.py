"""`belljar each` passes a test only if its runner shows that it, and no other, ran to its end."""

import resource

import pytest

from runner_suites import link_node_modules
from tools import staged_tool

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user"), pytest.mark.loose]


def each(world, *arguments):
    result, report = world.report("each", *arguments)
    return result, {test["name"]: test["outcome"] for test in report["tests"]}


def test_googletest_1_10_which_answers_an_unknown_flag_with_its_help(world):
    old = staged_tool(world, "gtest-1.10")
    world.write("it.cpp", """
        #include <gtest/gtest.h>
        TEST(It, Fails) { FAIL(); }
        TEST(It, Passes) { puts(std::string(3'000'000, 'x').c_str()); }
        TEST(It, Leaves) { puts(std::string(3'000'000, 'x').c_str()); exit(0); }
    """)
    built = world.bare("g++", "it.cpp", "-o", "it", f"-I{old}/include", f"-L{old}/lib",
                       f"-Wl,-rpath,{old}/lib", "-lgtest_main", "-lgtest")
    assert built.returncode == 0 and world.bare("./it", "--gtest_brief=0").returncode == 0
    assert each(world, "--", "./it")[1] == {
        "It.Fails": "failed", "It.Passes": "passed", "It.Leaves": "failed"}


def test_a_wrapper_that_lists_tests_and_runs_none_or_all(world):
    world.write("none.sh", 'case "$*" in *list*) exec kinds_gtest --gtest_list_tests '
                           '--gtest_filter=Typed* ;; esac')
    world.write("all.sh", 'exec kinds_gtest "$@" --gtest_filter=Typed*')
    for script, reason in ("none.sh", "did not show that it ran"), ("all.sh", "other tests too"):
        result, outcomes = each(world, "--runner", "gtest", "--", "sh", script)
        assert list(outcomes.values()) == ["failed"] * 2 and result.stdout.count(reason) == 2


def test_only_the_program_is_inspected(world):
    world.write("smoke.sh", '#!/bin/sh\necho "$@" > got', 0o755)
    for flags in [], ["--runner", "none"]:
        result = world.run("each", *flags, "--", "./smoke.sh", world.bin / "kinds_gtest")
        assert result.returncode == 125 and "--runner" in result.stderr
    assert not (world.project / "got").exists()


@pytest.mark.parametrize("command, path, text", [
    ("pytest -s", "test_it.py", "import os\ndef test_it(): print('x' * 3_000_000); os._exit(0)"),
    ("node --test", "it.test.js", "require('node:test')('it', () => process.exit(0));"),
    ("node_modules/.bin/mocha it.js", "it.js", "it('it', () => process.exit(0));"),
    ("rspec it.rb", "it.rb", "RSpec.describe('it') { it('is') { exit!(0) } }")])
def test_a_test_that_exits_with_0_halfway_fails(world, command, path, text):
    link_node_modules(world)
    world.write(path, text)
    result, outcomes = each(world, "--", *command.split())
    assert (result.returncode, list(outcomes.values())) == (1, ["failed"]), result.stderr


@pytest.mark.parametrize("command, path, text, shown", [
    ("node_modules/.bin/mocha it.js", "it.js", "noSuchName();", "noSuchName"),
    ("node_modules/.bin/mocha it.js", "it.js", "", "0 passing"),
    ("node --test", "it.test.js", "noSuchName();", "noSuchName"),
    ("rspec it.rb", "it.rb", "no_such_name", "no_such_name"),
    ("bats it.bats", "it.bats", '@test "a" { :; }\n@test "a" { :; }\n', "Duplicate"),
    ("go test", "go.mod", "module it\n", "no Go files"),
    ("cargo test", "Cargo.toml", "no such", "Cargo.toml"),
    ("ctest", "CTestTestfile.cmake", "", "Total Tests: 0")])
def test_a_listing_that_fails_or_is_empty_shows_the_runners_output(
        world, command, path, text, shown):
    link_node_modules(world)
    world.write(path, text)
    result, outcomes = each(world, "--", *command.split())
    assert (result.returncode, outcomes) == (125, {}) and shown in result.stderr, result


def test_dash_runs_the_list_whatever_a_name_holds(world):
    world.write("it.test.js", r"""
        for (const name of ["a\tb", "it's 100%\n"]) {
          require("node:test")(name, () => require("fs").appendFileSync("ran.txt", name));
        }
    """)
    listed = world.run("each", "--list", "--", "node", "--test").stdout
    assert listed.count("\n") == 2 and world.bare("dash", "-ec", listed).returncode == 0
    assert (world.project / "ran.txt").read_text() == "a\tbit's 100%\n"


def test_a_list_that_memory_cannot_hold_is_refused(world):
    world.write("list", b":\n" * (31 << 20))
    result = world.run("each", "--from", "list", preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_AS, (400 << 20, 400 << 20)))
    assert result.returncode == 125 and "memory" in result.stderr
