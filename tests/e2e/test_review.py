"""What a reviewer gets to see: JUnit XML, GitHub's annotations, and the runner's own reports."""

import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from world import need

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]
everywhere = pytest.mark.hosts("namespaces", "docker")

ODD = "a\n::error::b,c%0A <d>&`|*e*\x1b"
SPELLED = ODD.replace("\n", "\\x0a").replace("\x1b", "\\x1b")
# Names two tests as a runner's hook does, and swallows their writes.
OFFENDS = f"""
import contextlib, os
for test, paths in ({ODD!r}, [{ODD!r}]), ("plain", ["one", "two"]):
    with contextlib.suppress(OSError):
        os.setxattr("/dev/null/belljar", "test", test.encode())
    for path in paths:
        with contextlib.suppress(OSError):
            open(path, "w")
print("no end of line", end="")
"""


def cases(path):
    """Each case's name and result, from a file that fits GitLab's format."""
    need(shutil.which("xmllint"), "xmllint")
    subprocess.run(["xmllint", "--noout", "--schema", Path(__file__).with_name("gitlab_junit.xsd"),
                    path], check=True)
    return {case.get("name"): next(iter(case), None)
            for case in ElementTree.parse(path).iter("testcase")}


def annotations(text):
    """Reads workflow commands as GitHub's runner does."""
    return [(level, {key: unquote(value) for key, value in re.findall(r"(\w+)=([^,]*)", settings)},
             unquote(message))
            for level, settings, message in re.findall(r"^\s*::(\w+) ?(.*?)::(.*)$", text, re.M)]


@everywhere
def test_junit_has_one_failure_for_each_offending_test(world):
    assert world.run("--junit", "j.xml", "--", "python3", "-c", OFFENDS).returncode == 123
    found = cases(world.project / "j.xml")
    assert {name: result.tag for name, result in found.items()} == {
        SPELLED: "failure", "plain": "failure"}
    assert SPELLED in found[SPELLED].text
    assert re.findall(r"create (\w+)", found["plain"].text) == ["one", "two"]


@pytest.mark.parametrize("words, status, name, tag", [
    (["--", "env", "KEY=s3cret", "true"], 0, "true", None),
    (["--", "sh", "-c", "exit 3 # s3cret"], 3, "sh", "failure"),
    (["--timeout", "1ms", "--", "sleep", "200"], 124, "sleep", "failure"),
    (["--", "sh", "-c", "(: > s3); true"], 123, "(no test is named)", "failure"),
    (["--update-known", "--no-policy", "--", "true"], 125, "true", "error")])
def test_junit_is_green_only_if_the_run_is(world, words, status, name, tag):
    assert world.run("--junit", "j.xml", *words).returncode == status
    assert {key: getattr(result, "tag", None)
            for key, result in cases(world.project / "j.xml").items()} == {name: tag}
    assert "s3cret" not in (world.project / "j.xml").read_text()


def test_junit_does_not_replace_a_ledger(world):
    ledger = world.write("ledger", "real")
    result = world.sh("echo started", "--junit", "ledger", "--protect", "ledger")
    assert (result.returncode, result.stdout, ledger.read_text()) == (125, "", "real")


def test_the_junit_of_each_holds_no_value_that_was_set(world):
    result = world.run("each", "--set", "KEY=s3cret", "--junit", "j.xml", "--from", "-",
                       input='test -z "$KEY"\ntrue\n')
    assert result.returncode == 1
    assert [getattr(each, "tag", None) for each in cases(world.project / "j.xml").values()] == [
        "failure", None]
    assert "s3cret" not in (world.project / "j.xml").read_text()


@pytest.mark.parametrize("verb", ["run", "audit"])
def test_names_stay_text_in_annotations_and_the_summary(world, verb):
    summary = world.write(world.outside / "summary", "earlier\n\n")
    result = world.run(verb, "--format", "github", "--protect", ".", "--", "python3", "-c", OFFENDS,
                       env={"GITHUB_STEP_SUMMARY": str(summary)})
    assert result.returncode == 123
    odd, plain = annotations(result.stdout)
    assert odd[:2] == ("error", {"title": SPELLED}) and SPELLED in odd[2]
    assert plain[:2] == ("error", {"title": "plain"}) and len(plain[2].splitlines()) == 2
    earlier, heading, block = summary.read_text().strip("\n").split("\n\n")
    assert (earlier, heading) == ("earlier", f"### belljar {verb}: 2 findings, exit status 123")
    assert [line[:4] for line in block.split("\n")] == ["    "] * 5 and SPELLED in block


def test_each_annotates_failures_and_offences(world):
    result = world.run("each", "--format", "github", "--from", "-",
                       input="true\nfalse\n(: > x); true\n")
    assert [(level, settings["title"]) for level, settings, _ in annotations(result.stdout)] == [
        ("error", "(: > x); true"), ("error", "false")]


def test_audit_annotates_a_read_at_its_line_from_the_top_of_the_checkout(world):
    world.bare("git", "init", "-q")
    service = world.write("svc/belljar.toml", "").parent
    world.write("svc/a,b.py", "import os\nos.getenv('MY_TOKEN')\n")
    result = world.run("audit", "--format", "github", "--", "python3", "a,b.py", cwd=service,
                       env={"MY_TOKEN": "s3cret"})
    assert [found[:2] for found in annotations(result.stdout)] == [
        ("warning", {"file": "svc/a,b.py", "line": "2", "title": "MY_TOKEN"})]


def test_a_warning_a_refusal_and_a_clean_run(world):
    assert world.sh("true", "--format", "github").stdout == ""
    world.policy('run.on_ledger_write = "warn"\n')
    assert [level for level, _, _ in annotations(
        world.sh("(: > x); true", "--format", "github").stdout)] == ["warning"]
    world.policy("stirct = true\n")
    [(level, _, message)] = annotations(world.sh("true", "--format", "github").stdout)
    assert level == "error" and "stirct" in message


def test_a_discarded_write_is_a_notice_unless_it_fails_the_run(world):
    for setting, expected in ("note", "notice"), ("fail", "error"):
        world.policy(f'run.on_discarded_write = "{setting}"')
        [(level, _, message)] = annotations(world.sh(": > ~/costs", "--format", "github").stdout)
        assert level == expected and f"{world.home}/costs" in message


def test_the_summary_is_not_added_to_a_ledger(world):
    ledger = world.write("ledger", "real")
    result = world.sh("true", "--format", "github", "--protect", "ledger",
                      env={"GITHUB_STEP_SUMMARY": str(ledger)})
    assert "would change the ledger" in result.stderr and ledger.read_text() == "real"


@everywhere
def test_a_report_that_the_command_line_asks_for_needs_no_rule(world):
    world.write("test_it.py", "def test_it(): pass\n")
    world.write("pytest.ini", "[pytest]\n")
    for command in (["pytest", "--junit-xml", "new/j.xml"],
                    ["sh", "-c", "true && pytest '--junitxml=new/j.xml'"]):
        result = world.run("--", *command)
        assert result.returncode == 0, result.stderr
        assert "test_it" in (world.project / "new/j.xml").read_text()


@pytest.mark.parametrize("option, target", [
    ("--junitxml=named", "named"), ("--junitxml=data", "data/rows"), ("--junitxml=.", "rows"),
    ("--junitxml=r*", "rows"), ("--out=rows", "rows"), ("--junitxml=j.xml", "rows")])
def test_asking_for_a_report_opens_nothing_else(world, option, target):
    world.policy('paths.protect = ["named"]\n')
    world.write("writes", f"#!/bin/sh\necho x > {target}\n", 0o755)
    file = world.write(target, "real")
    world.bare("git", "init", "-q")
    result = world.run("--", "./writes", option)
    assert (result.returncode, file.read_text()) == (123, "real"), result.stderr


@everywhere
def test_a_report_does_not_replace_a_tracked_file(world):
    tracked = world.write("expected.xml", "real")
    world.write("writes", "#!/bin/sh\necho x > expected.xml\n", 0o755)
    world.bare("sh", "-c", "git init -q && git add .")
    result = world.run("--", "./writes", "--junitxml=expected.xml")
    assert (result.returncode, tracked.read_text()) == (123, "real"), result.stderr
