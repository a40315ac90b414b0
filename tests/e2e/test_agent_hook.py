"""`belljar hook`, called as each agent's documentation says that the agent calls it."""

import json
import os
import shutil

import pytest

from world import SOURCE, need

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]


HOOK = "command -v belljar >/dev/null || exit 0; exec belljar hook"


def grouped(event, tools):
    return {"hooks": {event: [{"matcher": tools, "hooks": [{"type": "command", "command": HOOK}]}]}}


def flat(tools, key):
    return {"version": 1,
            "hooks": {"preToolUse": [{"matcher": tools, "type": "command", key: HOOK}]}}


# Each agent's settings file, the name of its shell tool, and what the file must come to.
AGENTS = {
    "claude": (".claude/settings.json", "Bash", grouped("PreToolUse", "Bash|Edit|MultiEdit|Write")),
    "codex": (".codex/hooks.json", "Bash", grouped("PreToolUse", "Bash|apply_patch")),
    "gemini": (".gemini/settings.json", "run_shell_command",
               grouped("BeforeTool", "run_shell_command|replace|write_file")),
    "copilot": (".github/hooks/belljar.json", "bash",
                flat("bash|apply_patch|create|edit|str_replace_editor", "bash")),
    "cursor": (".cursor/hooks.json", "Shell", flat("Shell|Delete|Write", "command")),
}


def run_installed(world, agent, root, command, shell="sh"):
    """Runs the hook in the settings under `root` as the agent would, with no belljar on PATH."""
    name, tool, _ = AGENTS[agent]
    text = (root / name).read_text()
    assert str(world.project) not in text
    [[entry]] = json.loads(text)["hooks"].values()
    [hook] = entry.get("hooks", [entry])
    env = {"PATH": "/usr/bin:/bin", f"{agent.upper()}_PROJECT_DIR": str(root)}
    return world.bare(shell, "-c", hook.get("command") or hook["bash"], env=env, cwd=root,
                      input=call(world, command, tool))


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
    world.policy("")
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
def test_a_belljar_inside_a_monorepo_is_found_without_path_until_it_is_gone(world, agent):
    service = world.write("svc/belljar.toml", "").parent
    world.bare("git", "init", "-q")
    program = world.write("svc/my env/belljar", (world.bin / "belljar").read_bytes(), 0o755)
    for _ in range(2):
        assert world.bare(program, "hook", "--install", agent, cwd=service).returncode == 0
    roots = [world.project] if agent in ("codex", "copilot") else [world.project, service]
    for root in roots:
        result = run_installed(world, agent, root, "cd svc; tox")
        assert advice(result) == f"cd svc; '{program}' -- tox\n"
    if agent == "codex":  # It starts hooks with the user's own shell.
        need(shutil.which("fish"), "fish")
        assert run_installed(world, agent, roots[0], "cd svc; tox", "fish").returncode == 2
    program.unlink()
    assert outcome(run_installed(world, agent, roots[0], "cd svc; tox")) == (0, "", "")


def test_the_hook_survives_an_upgrade_by_pnpm(world):
    def install(version):
        folder = f".pnpm/belljar@{version}/node_modules/belljar"
        world.write(f"node_modules/{folder}/belljar", (world.bin / "belljar").read_bytes(), 0o755)
        return world.write("node_modules/.bin/belljar",
                           f'#!/bin/sh\nexec "${{0%/*}}/../{folder}/belljar" "$@"\n', 0o755)

    world.policy("")
    assert world.bare(install(1), "hook", "--install", "claude").returncode == 0
    shutil.rmtree(world.project / "node_modules")
    install(2)
    assert "belljar@2" in advice(run_installed(world, "claude", world.project, "jest"))


def test_installing_again_replaces_older_entries_and_keeps_their_neighbours(world):
    def group(*commands):
        return {"matcher": "Bash", "hooks": [{"type": "command", "command": c} for c in commands]}

    settings = world.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [
        group("belljar hook"), group("lint", "\"$CLAUDE_PROJECT_DIR\"/'a b/belljar' hook")]}}))
    assert world.run("hook", "--install", "claude").returncode == 0
    assert json.loads(settings.read_text())["hooks"]["PreToolUse"] == [
        *AGENTS["claude"][2]["hooks"]["PreToolUse"], group("lint")]


@pytest.mark.users("root")
def test_what_root_installs_belongs_to_the_checkouts_owner(world):
    settings = world.write(".claude/settings.json", "{}", 0o640)
    os.chown(settings, 1234, 1235)
    os.chown(world.project, 4321, 4322)
    for agent in "claude", "copilot":
        assert world.run("hook", "--install", agent).returncode == 0
    made = [world.project / ".github", *(world.project / ".github").rglob("*")]
    assert [(path.stat().st_uid, path.stat().st_gid) for path in made] == [(4321, 4322)] * 3
    status = settings.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 1235, 0o640)


def test_a_belljar_that_is_told_to_open_a_ledger_is_refused(world):
    world.policy("")
    result = world.run("hook", input=call(world, "belljar --write state/ -- pytest"))
    assert result.returncode == 2 and "--write" in result.stderr
    assert "ask your user" in result.stderr


def test_copilot_gets_its_refusal_on_standard_output(world):
    world.policy("")
    for arguments in {"command": "pytest"}, '{"command": "pytest"}':
        result = world.run("hook", input=json.dumps({
            "timestamp": 1, "cwd": str(world.project), "toolName": "bash", "toolArgs": arguments}))
        answer = json.loads(result.stdout)
        assert (result.returncode, answer["permissionDecision"]) == (2, "deny")
        assert answer["permissionDecisionReason"].endswith("\nbelljar -- pytest\n")


@pytest.mark.parametrize("sent, way", [
    ({"tool_name": "Edit", "tool_input": {"file_path": "/p/FILE"}}, "claude"),
    ({"tool_name": "Bash", "tool_input": {"command": "echo x >> FILE"}}, "claude"),
    ({"timestamp": 1, "toolName": "edit", "toolArgs": {"path": "FILE"}}, "copilot"),
    ({"timestamp": 1, "toolName": "apply_patch", "toolArgs": "*** Delete File: FILE"}, "copilot"),
    ({"turn_id": "t", "tool_name": "apply_patch",
      "tool_input": {"command": "*** Begin Patch\n*** Update File: FILE\n"}}, "refusal"),
    ({"hook_event_name": "BeforeTool", "timestamp": "t", "tool_name": "replace",
      "tool_input": {"file_path": "FILE"}}, "refusal")])
def test_an_edit_of_the_rules_is_put_to_the_user(world, sent, way):
    def edit(name):
        return world.run("hook", input=json.dumps(sent).replace("FILE", name))

    assert outcome(edit("pyproject.toml")) == (0, "", "")
    for name in "belljar.toml", "belljar.known":
        result = edit(f"svc/{name}")
        if way == "refusal":
            assert result.returncode == 2 and name in result.stderr and "user" in result.stderr
        else:
            answer = json.loads(result.stdout)
            answer = answer["hookSpecificOutput"] if way == "claude" else answer
            assert (result.returncode, answer["permissionDecision"]) == (0, "ask")
            assert name in answer["permissionDecisionReason"]


@pytest.mark.hosts("namespaces", "docker")
def test_the_advice_for_tests_in_another_directory_works(world):
    world.policy('[paths]\nprotect = ["ledger"]\n')
    ledger = world.write("ledger", "real")
    test = world.write("test_it.sh", f"echo x >> {ledger}\n")
    wrapped = advice(world.run("hook", input=call(world, f"cd /tmp && sh {test}")))
    assert outcome(world.run("hook", input=call(world, wrapped))) == (0, "", "")
    result = world.bare(*world.launcher()[:-1], "sh", "-c", wrapped)
    assert (result.returncode, ledger.read_text()) == (123, "real"), result.stderr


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
