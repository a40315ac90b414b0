"""What `belljar hook` adds to each of an agent's commands."""

import json
import os
import subprocess

from launcher import TRUE
from measure import Bench, Command


def agent_hook(bench: Bench) -> None:
    """Every row is started by a shell, as an agent starts its hooks."""
    subprocess.run(bench.jar("hook", "--install", "claude", "--quiet"), check=True,
                   env={**bench.env, "PATH": os.path.dirname(bench.belljar)})
    settings = json.loads((bench.project / ".claude/settings.json").read_text())
    installed = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def shell(script: str) -> Command:
        return ["sh", "-c", f"PATH={os.path.dirname(bench.belljar)}:$PATH; {script}"]

    def answer(name: str, command: str, status: int) -> Command:
        call = {"cwd": str(bench.project), "tool_name": "Bash", "tool_input": {"command": command}}
        (bench.home / name).write_text(json.dumps(call))
        return shell(f"({installed}) < ~/{name}; test $? = {status}")

    bench.compare("The installed hook's answer", {
        "belljar's start-up": shell(f"(exec belljar -- {TRUE}); test $? = 0"),
        "hook, letting a command through": answer("through", "git status && grep -rn x . | wc", 0),
        "hook, refusing one": answer("refused", "cd . && A=1 uv run pytest -q | tail", 2),
    }, 500)
