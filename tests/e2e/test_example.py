"""The example project's incidents, without belljar and with it."""

import re
import shutil

import pytest

from world import SOURCE

PYTEST = ["/usr/bin/python3", "-m", "pytest", "-q"]
SHELL = {"RUN_EFFORT": "high", "AGENT_SESSION_ID": "s-41"}
LEDGER = "state/alerts.jsonl"
ALERTS = (SOURCE / "tests/example" / LEDGER).read_text()


@pytest.fixture
def example(world):
    shutil.copytree(SOURCE / "tests/example", world.project, dirs_exist_ok=True)
    world.own(world.project)
    return world


def alerts(world):
    return (world.project / LEDGER).read_text()


@pytest.mark.hosts("namespaces")
@pytest.mark.users("user")
def test_all_three_happen_without_belljar(example):
    assert example.bare(*PYTEST, "tests/test_launcher.py").returncode == 0
    result = example.bare(*PYTEST, env=SHELL)
    assert "FAILED tests/test_launcher.py::test_default_effort" in result.stdout
    assert "1 failed, 5 passed" in result.stdout
    assert alerts(example) == ALERTS + '{"level": "page", "message": "disk is 97% full"}\n'
    assert (example.home / ".local/state/example/s-41.txt").read_text() == "fixture: 3 steps\n"


def test_a_loose_policy_that_names_the_ledger_stops_all_three(example):
    example.policy('strict = false\npaths.protect = ["state/"]\n')
    result, report = example.report("run", "--", *PYTEST, "-rA", env=SHELL)
    assert result.returncode == 123, result.stdout + result.stderr
    assert "PASSED tests/test_launcher.py::test_default_effort" in result.stdout
    assert "PASSED tests/test_sessions.py::test_summary" in result.stdout
    assert f"append {LEDGER}" in result.stderr
    assert "belljar.toml:2" in result.stderr
    assert [(write["path"], write["operation"], write["test"])
            for write in report["blocked"] if write["ledger"]] == [
        (str(example.project / LEDGER), "append", "tests/test_monitor.py::test_alert")]
    assert alerts(example) == ALERTS
    assert list(example.home.iterdir()) == []


def test_no_policy_stops_all_four(example):
    beside_the_pager = ["python3", "webhook.py"]
    assert "pages sent: 1" in example.bare(*beside_the_pager, *PYTEST, "integration").stdout
    result = example.bare(*beside_the_pager, *example.launcher(), "--", *PYTEST, env=SHELL)
    assert not (example.project / "belljar.toml").exists()
    assert "belljar init -- " in result.stderr
    assert result.returncode == 123 and "2 failed, 4 passed" in result.stdout, result
    assert re.search(f"append {LEDGER} .*\n +tests/test_monitor.py::test_alert", result.stderr)
    assert re.search("connect 127.0.0.1:.*\n +integration/test_pager.py::test_page", result.stderr)
    assert "pages sent: 0" in result.stdout and alerts(example) == ALERTS
    assert list(example.home.iterdir()) == []


def test_private_state_makes_it_green(example):
    example.policy('paths.private = ["state/"]\n')
    result = example.run("--", *PYTEST, env=SHELL)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "6 passed" in result.stdout
    assert alerts(example) == ALERTS
    assert list(example.home.iterdir()) == []


def test_the_fixture_is_discarded_even_if_the_session_is_passed(example):
    result = example.run("--pass", "AGENT_SESSION_ID", "--", "sh", "-c",
                         '"$@" && cat ~/.local/state/example/s-41.txt', "sh",
                         *PYTEST, "tests/test_sessions.py", env=SHELL)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.endswith("fixture: 3 steps\n")
    assert list(example.home.iterdir()) == []
