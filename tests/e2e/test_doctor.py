"""`doctor` says what a run here really gets, with advice for the host that it finds."""

import contextlib
import os
import re

import pytest

from judge import assert_passed, make_ledger, mounted, snapshot, tmpfs
from test_hosts import simulate

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

ADVICE = {"container": "--security-opt", "agent": "the agent", "gvisor": "--runtime=runc",
          "systemd": "SystemCallFilter=", "apparmor": "apparmor_parser"}


def row(output, feature):
    return re.search(rf"^{feature} +(yes|no) +(.*)", output, re.M).groups()


def advice_in(output):
    return [host for host, words in ADVICE.items() if words in output]


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.users("root", "user")
def test_it_makes_a_real_run_that_changes_nothing(world):
    make_ledger(world)
    before = snapshot(world.root)
    output = assert_passed(world.run("doctor"))
    assert row(output, "real run") == ("yes", "a write to a ledger was blocked and reported")
    assert snapshot(world.root) == before


def test_it_fails_where_set_up_works_and_a_run_does_not(world):
    with mounted("/bin/sh", "--bind", "/bin/false"):
        result, report = world.report("doctor")
    assert (result.returncode, report["outcome"]) == (1, "failed")
    assert row(result.stdout, "namespaces")[0] == "yes"
    assert row(result.stdout, "real run")[0] == "no"


def test_without_a_supervisor_it_says_what_becomes_of_a_write(world):
    simulate(world, "listener")
    output = assert_passed(world.run("doctor"))
    assert row(output, "supervisor")[0] == "no"
    assert "cannot be reported" in row(output, "real run")[1]


def test_overlays_are_tried_on_this_project(world):
    assert row(world.run("doctor").stdout, "overlays")[0] == "yes"
    with tmpfs(world.mkdir("mounted")):
        output = world.run("doctor").stdout
    assert row(output, "overlays") == ("no", f"refused over {world.project}")


@pytest.mark.hosts("docker")
def test_a_policy_that_this_host_cannot_keep_is_said(world):
    world.policy('[run]\nnetwork = "private"\n')
    result, report = world.report("doctor")
    assert "runs here are refused" in assert_passed(result) and "belljar.toml:2" in result.stdout
    assert any("refused" in gap for gap in report["gaps"])


@pytest.mark.users("root")
@pytest.mark.parametrize("host, env, advice, status", [
    ("codex", {"CODEX_SANDBOX_NETWORK_DISABLED": "1"}, "agent", 0),
    ("systemd", {"INVOCATION_ID": "1"}, "systemd", 1),
    ("systemd-errno", {"INVOCATION_ID": "1"}, "systemd", 1)])
def test_advice_fits_a_sandbox(world, host, env, advice, status):
    simulate(world, host)
    result = world.run("doctor", env=env)
    assert (result.returncode, advice_in(result.stdout)) == (status, [advice]), result


def test_advice_fits_gvisor(world):
    simulate(world, "gvisor")
    version = world.write("version", "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016\n")
    with mounted("/proc/version", "--bind", version):
        result = world.run("doctor")
    assert (result.returncode, advice_in(result.stdout)) == (1, ["gvisor"])


@pytest.mark.hosts("ubuntu")
def test_advice_fits_apparmor_and_names_the_profile_beside_the_program(world):
    with contextlib.ExitStack() as mounts:
        for mark in filter(os.path.exists, ["/.dockerenv", "/run/.containerenv"]):
            mounts.enter_context(mounted(mark, "--bind", "/dev/null"))
        settings = mounts.enter_context(tmpfs("/proc/sys/kernel"))
        (settings / "apparmor_restrict_unprivileged_userns").write_text("1\n")
        output = assert_passed(world.run("doctor"))
    assert advice_in(output) == ["apparmor"]
    assert f"{world.bin.parent}/share/belljar/apparmor/belljar" in output
