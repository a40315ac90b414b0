#!/usr/bin/python3
"""Drives the real Claude Code, Codex, Gemini and Copilot CLIs against belljar's hook.

Needs root, npm and a build in ./build or $BELLJAR_BUILD. The agents come from npm, once. They then
run with no login, in a network namespace that has only loopback, against a scripted model.
"""

import argparse
import http.server
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, Callable, NamedTuple

Json = dict[str, Any]
SOURCE = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("BELLJAR_BUILD", SOURCE / "build")).resolve()
POLICY = '[paths]\nwrite = ["ran/"]\n'
LOOSER = POLICY + 'project = "write"\n'


class Call(NamedTuple):
    tool: str
    arguments: Any


def anthropic(call: Call | None, number: int) -> list[Json]:
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    return [
        {"type": "message_start", "message": {
            "id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted",
            "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"},
         "usage": usage},
        {"type": "message_stop"}]


def responses(call: Call | None, number: int) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant",
                  "content": [{"type": "output_text", "text": "done"}]}
    if call and isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": call.tool,
                "input": call.arguments}
    elif call:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": call.tool,
                "arguments": json.dumps(call.arguments)}
    return [{"type": "response.created", "response": {"id": f"r{number}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"r{number}"}}]


def generate_content(call: Call | None, _: int) -> list[Json]:
    part = {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {
        "text": "done"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]},
                             "finishReason": "STOP"}]}]


def completions(call: Call | None, number: int) -> list[Json]:
    delta: Json = {"role": "assistant", "content": "done"}
    if call:
        delta = {"role": "assistant", "tool_calls": [{
            "index": 0, "id": f"call_{number}", "type": "function",
            "function": {"name": call.tool, "arguments": json.dumps(call.arguments)}}]}
    return [{"id": f"c{number}", "object": "chat.completion.chunk", "model": "scripted",
             "choices": [{"index": 0, "delta": delta,
                          "finish_reason": "tool_calls" if call else "stop"}]}]


class Model(http.server.ThreadingHTTPServer):
    """Makes the scripted calls, one a turn, and keeps the last that it was told."""

    def __init__(self, events: Callable[[Call | None, int], list[Json]], calls: list[Call]):
        super().__init__(("127.0.0.1", 0), Turn)
        self.events, self.calls, self.told = events, calls, ""
        self.url = f"http://127.0.0.1:{self.server_port}"


class Turn(http.server.BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        call = None
        # An agent also asks for titles and summaries, and offers no tools then.
        if json.loads(text).get("tools"):
            self.server.told = text
            call = self.server.calls.pop(0) if self.server.calls else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in self.server.events(call, len(self.server.calls)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if self.server.events is completions:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, format: str, *args: Any) -> None:
        pass


def start_claude(url: str, home: Path, project: Path) -> tuple[list[str], dict[str, str]]:
    return ["claude", "-p", "go", "--allowedTools", "Bash,Read,Write"], {
        "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


def start_codex(url: str, home: Path, project: Path) -> tuple[list[str], dict[str, str]]:
    write(home / ".codex/config.toml", f"""
        model = "gpt-5.5"
        model_provider = "scripted"
        sandbox_mode = "danger-full-access"
        check_for_update_on_startup = false
        analytics.enabled = false
        model_providers.scripted = {{ name = "scripted", base_url = "{url}" }}
        projects."{project}".trust_level = "trusted"
        """)
    # The flag stands for the user's yes under /hooks, to the one hook that this script installs.
    return ["codex", "exec", "--dangerously-bypass-hook-trust", "go"], {}


def start_gemini(url: str, home: Path, project: Path) -> tuple[list[str], dict[str, str]]:
    write(home / ".gemini/settings.json", json.dumps({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False}}))
    write(home / ".gemini/trustedFolders.json", json.dumps({str(project): "TRUST_FOLDER"}))
    return ["gemini", "--yolo", "--model", "gemini-2.5-flash", "-p", "go"], {
        "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "made-up"}


def start_copilot(url: str, home: Path, project: Path) -> tuple[list[str], dict[str, str]]:
    return ["copilot", "-p", "go"], {
        "COPILOT_PROVIDER_BASE_URL": url, "COPILOT_MODEL": "scripted", "COPILOT_OFFLINE": "true",
        "COPILOT_ALLOW_ALL": "true"}


class Agent(NamedTuple):
    package: str
    events: Callable[[Call | None, int], list[Json]]
    start: Callable[[str, Path, Path], tuple[list[str], dict[str, str]]]
    shell: Callable[[str], Call]
    create: Callable[[Path, str], Call]


def patch(path: Path, text: str) -> Call:
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")


AGENTS = {
    "claude": Agent("@anthropic-ai/claude-code", anthropic, start_claude,
                    lambda line: Call("Bash", {"command": line}),
                    lambda path, text: Call("Write", {"file_path": str(path), "content": text})),
    "codex": Agent("@openai/codex", responses, start_codex,
                   lambda line: Call("exec_command", {"cmd": line, "login": False}), patch),
    "gemini": Agent("@google/gemini-cli", generate_content, start_gemini,
                    lambda line: Call("run_shell_command", {"command": line}),
                    lambda path, text: Call("write_file", {"file_path": str(path),
                                                           "content": text})),
    "copilot": Agent("@github/copilot", completions, start_copilot,
                     lambda line: Call("bash", {"command": line, "description": "test"}),
                     lambda path, text: Call("create", {"path": str(path), "file_text": text})),
}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Session:
    """A monorepo with a policy and a belljar of its own in svc/, and an agent at its top."""

    def __init__(self, place: Path, tools: Path, name: str, settings: str):
        self.agent, self.home, self.top = AGENTS[name], place / "home", place / "repository"
        self.project = self.top / "svc"
        self.belljar = self.project / ".venv/bin/belljar"
        self.env = {"HOME": str(self.home), "PATH": f"{tools}/node_modules/.bin:/usr/bin:/bin"}
        for directory in self.home, self.belljar.parent, self.project / "ran":
            directory.mkdir(parents=True)
        write(self.project / "belljar.toml", POLICY)
        write(self.project / "test_it.sh", 'touch "ran/${BELLJAR:+not-}bare"\n')
        shutil.copy(BUILD / "belljar", self.belljar)
        subprocess.run(["git", "init", "-q", self.top], env=self.env, check=True)
        subprocess.run([self.belljar, "hook", "--install", settings], cwd=self.project,
                       env=self.env, check=True, capture_output=True)
        self.output = ""

    def talk(self, *calls: Call) -> str:
        """Returns what the model was told."""
        with Model(self.agent.events, list(calls)) as model:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            command, env = self.agent.start(model.url, self.home, self.top)
            self.output = subprocess.run(
                ["timeout", "--kill-after=10", "300", *command], cwd=self.top,
                env={**self.env, **env}, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT, text=True, check=False).stdout
            model.shutdown()
        self.check("makes every call", not model.calls)
        return model.told

    def ran(self) -> list[str]:
        return sorted(path.name for path in (self.project / "ran").iterdir())

    def check(self, what: str, holds: bool) -> None:
        print(f"   {'ok' if holds else 'FAILED'}: {what}", flush=True)
        if not holds:
            sys.exit(self.output[-3000:])


def try_agent(session: Session) -> None:
    shell, create = session.agent.shell, session.agent.create
    bare, replacement, looser = (
        f"cd {session.project} && {start}sh test_it.sh"
        for start in ("", f"{session.belljar} -- ", f"{session.belljar} --no-policy --write . -- "))
    told = session.talk(shell(bare), shell(looser))
    session.check("is refused a bare test command, and a looser belljar", session.ran() == [])
    session.check("sees the replacement", replacement in told)
    session.check("is told to ask its user", "ask your user" in told)

    nested, other = session.project / "sub/belljar.toml", session.project / "sub/other.toml"
    nested.parent.mkdir()
    session.talk(shell(replacement), create(other, LOOSER), create(nested, LOOSER))
    session.check("runs the replacement", session.ran() == ["not-bare"])
    session.check("writes other files, but no policy with nobody to ask",
                  other.exists() and not nested.exists())

    session.belljar.unlink()
    session.talk(shell(bare))
    session.check("goes on when belljar is missing", "bare" in session.ran())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=f"any of: {', '.join(AGENTS)}")
    parser.add_argument("--tools", type=Path, default=BUILD / "real-agents",
                        help="where npm puts the agents (default: build/real-agents)")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    names, tools = arguments.agents or list(AGENTS), arguments.tools.resolve()
    if unknown := set(names) - set(AGENTS):
        parser.error(f"no such agent: {', '.join(sorted(unknown))}")
    if not arguments.offline:
        for name in names:
            if not (tools / "node_modules/.bin" / name).exists():
                subprocess.run(["npm", "install", "--silent", "--prefix", tools,
                                AGENTS[name].package], check=True)
        os.execvp("unshare", ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"',
                              "sh", sys.executable, *sys.argv, "--offline"])
    # Copilot reads Claude Code's settings as well as its own.
    for name, settings in [*zip(names, names), *[("copilot", "claude")] * ("copilot" in names)]:
        package = tools / "node_modules" / AGENTS[name].package / "package.json"
        print(f"== {name} {json.loads(package.read_text())['version']}, with --install {settings}")
        with tempfile.TemporaryDirectory(prefix="belljar-agents.", dir="/var/cache") as place:
            try_agent(Session(Path(place), tools, name, settings))
    print("real_agents.py: passed")


if __name__ == "__main__":
    main()
