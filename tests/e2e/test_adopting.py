"""The steps of belljar-adopting(7), copied out of the page and followed in the example project."""

import pytest

from manual import displays, page
from packages import copy_example, pip_install

pytest_plugins = ["packages"]

NEW_OFFENCE = """
    import contextlib

    def test_new():
        with contextlib.suppress(OSError), open("state/alerts.jsonl", "a") as ledger:
            ledger.write("fake")
    """


@pytest.mark.users("user")
def test_the_steps_end_in_a_gate_that_only_a_new_offence_fails(world, packages):
    def follow(step, status=0):
        result = world.bare(*world.launcher()[:-1], "sh", "-ec", step)
        assert result.returncode == status, result.stdout + result.stderr
        assert (world.project / "state/alerts.jsonl").read_text() == alerts
        return result.stdout + result.stderr

    doctor, init, known, wrap, hook, gate = displays(page("belljar-adopting.7"))
    copy_example(world)
    alerts = (world.project / "state/alerts.jsonl").read_text()
    policy = world.project / "belljar.toml"
    world.bare("git", "init", "-q")
    venv = world.project / ".venv"
    pip_install("pip install *.whl", venv, packages)
    world.own(venv)
    world.write(venv / "bin/pytest",
                f"#!{venv}/bin/python\nimport pytest\nexit(pytest.console_main())\n", 0o755)
    world.env["PATH"] = f"{venv}/bin:/usr/bin:/bin"

    follow(doctor + init)
    assert "state/alerts.jsonl" in policy.read_text()
    assert "6 passed" in follow(known)
    assert "test_alert\tstate/alerts.jsonl" in (world.project / "belljar.known").read_text()
    text = policy.read_text()
    world.policy(text.replace("\n[run]\n", f"\n{wrap}") if "\n[run]\n" in text else text + wrap)
    assert "added the hook" in follow(hook + gate)

    world.write("tests/test_new.py", NEW_OFFENCE)
    for command in (gate, "pytest"):
        assert "1 failed, 6 passed" in follow(command, status=123)
