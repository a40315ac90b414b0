"""`belljar hook`, called as each agent's documentation says that the agent calls it."""

import json
import shutil

import pytest

from world import SOURCE

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]


def grouped(event, tool):
    return {"hooks": {event: [
        {"matcher": tool, "hooks": [{"type": "command", "command": "belljar hook"}]}]}}


# Each agent's settings file, the name of its shell tool, and what the file must come to.
AGENTS = {
    "claude": (".claude/settings.json", "Bash", grouped("PreToolUse", "Bash")),
    "codex": (".codex/hooks.json", "Bash", grouped("PreToolUse", "Bash")),
    "gemini": (".gemini/settings.json", "run_shell_command",
               grouped("BeforeTool", "run_shell_command")),
    "cursor": (".cursor/hooks.json", "Shell", {"version": 1, "hooks": {
        "preToolUse": [{"command": "belljar hook", "matcher": "Shell"}]}}),
}


def call(world, command, tool="Bash", **more):
    return json.dumps({"session_id": "s", "cwd": str(world.project), "tool_name": tool,
                       "tool_input": {"command": command, **more}})


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def advice(result):
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    return result.stderr.split("\n", 1)[1]


def test_the_refused_command_is_not_run_and_the_advice_works(world):
    shutil.copytree(SOURCE / "tests/example", world.project, dirs_exist_ok=True)
    world.own(world.project)
    ledger = (world.project / "state/alerts.jsonl").read_text()
    command = "cat > mark <<-E\n\tx\n\tE\ncd . && RUN_EFFORT=high timeout 200 python3 -m pytest -q"
    wrapped = advice(world.run("hook", input=call(world, command), cwd=world.outside))
    assert not (world.project / "mark").exists()
    assert outcome(world.run("hook", input=call(world, wrapped))) == (0, "", "")

    result = world.bare("sh", "-c", wrapped)
    assert result.returncode == 123, result.stderr
    assert "FAILED tests/test_launcher.py::test_default_effort" in result.stdout
    assert (world.project / "state/alerts.jsonl").read_text() == ledger
    assert (world.project / "mark").read_text() == "x\n"


def test_it_acts_only_where_there_is_a_policy_and_outside_a_sandbox(world):
    assert outcome(world.run("hook", input=call(world, "pytest"))) == (0, "", "")
    world.write("svc/belljar.toml", "not a [policy")
    for key in ("dir_path", "working_directory"):
        asked = call(world, "pytest", **{key: "svc"})
        assert advice(world.run("hook", input=asked)) == "belljar -- pytest\n"
    assert outcome(world.run("hook", input=asked, env={"BELLJAR": "1"})) == (0, "", "")


@pytest.mark.parametrize("policy", ["not a [policy", '[paths]\nprotect = ["${MISSPELT}/l"]\n'])
def test_what_it_cannot_understand_passes_in_silence(world, policy):
    world.policy(policy)
    for text in ("", "pytest", "{", "[]", "null", "\udcff", '{"tool_input": 1}', "[" * 100_000,
                 '{"tool_input": {"command": ["pytest"]}, "cwd": 1e999}', call(world, "pytest 'a"),
                 call(world, "grep pytest *"), call(world, "pytest", tool="apply_patch")):
        assert outcome(world.run("hook", input=text)) == (0, "", ""), text[:80]


def test_the_advice_is_safe_on_a_terminal(world):
    world.policy("")
    assert "\x1b" not in advice(world.run("hook", input=call(world, "pytest -k '\x1b[2J'")))


@pytest.mark.parametrize("agent", AGENTS)
def test_installing_twice_adds_one_hook(world, agent):
    name, tool, expected = AGENTS[agent]
    world.policy("")
    for said in ("added the hook to", "the hook is already in"):
        result = world.run("hook", "--install", agent, cwd=world.mkdir("sub"))
        assert result.returncode == 0 and said in result.stderr, result.stderr
        assert json.loads((world.project / name).read_text()) == expected
    result = world.run("hook", input=call(world, "make test", tool))
    assert advice(result) == "belljar -- make test\n"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_belljar_inside_the_project_is_found_without_path(world, agent):
    name, tool, _ = AGENTS[agent]
    world.policy("")
    world.bare("git", "init", "-q")
    program = world.write("my env/belljar", (world.bin / "belljar").read_bytes(), 0o755)
    for _ in range(2):
        assert world.bare(program, "hook", "--install", agent).returncode == 0
    text = (world.project / name).read_text()
    assert str(world.project) not in text
    [[entry]] = json.loads(text)["hooks"].values()
    env = {"PATH": "/usr/bin:/bin", f"{agent.upper()}_PROJECT_DIR": str(world.project)}
    result = world.bare("sh", "-c", entry.get("hooks", [entry])[0]["command"], env=env,
                        input=call(world, "tox", tool))
    assert advice(result) == f"'{program}' -- tox\n"


@pytest.mark.parametrize("start, indent, line_end", [("", 4, "\n"), ("\ufeff", "\t", "\r\n")])
def test_installing_keeps_the_settings_and_their_form(world, start, indent, line_end):
    def saved(settings):
        text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
        return text.replace("\n", line_end).encode()

    world.policy("")
    other = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint é"}]}
    settings = {"model": "m", "hooks": {"Stop": [], "PreToolUse": [other]}, "env": {"N": 1.5}}
    real = world.write("shared.json", start.encode() + saved(settings), 0o600)
    (world.mkdir(".claude") / "settings.json").symlink_to(real)
    assert world.run("hook", "--install", "claude").returncode == 0
    settings["hooks"]["PreToolUse"] += AGENTS["claude"][2]["hooks"]["PreToolUse"]
    assert real.read_bytes() == saved(settings)
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("text, reason", [
    ('{\n"key": "secret\n}', "line 3"), ('{"a": 1,}', "line 1"), ("[]", "not of the form"),
    ('{"hooks": []}', "not of the form"), ('{"hooks": {"BeforeTool": {}}}', "not of the form"),
    ('{"a": 1} // why', "comments")])
def test_settings_that_cannot_be_kept_are_left_untouched(world, text, reason):
    settings = world.write(".gemini/settings.json", text)
    result = world.run("hook", "--install", "gemini")
    assert result.returncode == 125 and reason in result.stderr, result.stderr
    assert ".gemini/settings.json" in result.stderr and "secret" not in result.stderr
    to_paste = json.loads(result.stderr.splitlines()[-1])
    assert [to_paste] == AGENTS["gemini"][2]["hooks"]["BeforeTool"]
    assert settings.read_text() == text


@pytest.mark.parametrize("ledger", [".claude", ".claude/", ".claude/settings.json"])
def test_settings_in_a_ledger_are_refused_and_nothing_is_made(world, ledger):
    result = world.run("hook", "--install", "claude", "--protect", ledger)
    assert result.returncode == 125 and "would change the ledger" in result.stderr
    assert list(world.project.iterdir()) == []


def test_installing_says_when_the_hook_would_do_nothing(world):
    result = world.run("hook", "--install", "claude", env={"PATH": "/nowhere"})
    assert result.returncode == 0
    assert "PATH" in result.stderr and "belljar init" in result.stderr
    result = world.run("hook", "--install", "cluade")
    assert result.returncode == 125 and "claude" in result.stderr
