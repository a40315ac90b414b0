"""The command's environment is built from empty, and the caller's values are never shown."""

import json
import os
import pwd

import pytest

from judge import assert_passed, assert_refused, environment, snapshot

PRIVATE = ["TMPDIR", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"]
as_user = pytest.mark.users("user")


def test_nothing_undeclared_gets_in(world):
    given = environment(world, env={
        "AGENT_SESSION": "1", "NO_COLOR": "1", "COLUMNS": "40", "a": "zz", "TERM": "xterm",
        "BASH_FUNC_ls%%": "() { true; }", "LANG": "de_DE.UTF-8", "TZ": "Asia/Tokyo",
        "USER": "other", "LC_ALL": "C", "XDG_CACHE_HOME": str(world.outside)})
    user = pwd.getpwuid(world.uid).pw_name
    private = PRIVATE + ["HOME"] * (world.backend == "landlock")
    assert len({given.pop(name) for name in private} - {str(world.outside)}) == len(private)
    kept = {name: value for name, value in world.env.items() if name not in private}
    assert given == {**kept, "USER": user, "LOGNAME": user, "LANG": "C.UTF-8", "TZ": "UTC",
                     "BELLJAR": "1"}


def test_private_directories_are_new_empty_and_gone_afterwards(world):
    script = "; ".join(f'stat -c "%n %a %u" ${name}; ls -A ${name}; touch ${name}/x'
                       for name in PRIVATE)
    inherited = dict.fromkeys(PRIVATE, str(world.outside))
    lines = [line.split() for _ in range(2)
             for line in assert_passed(world.sh(f"set -e; {script}", env=inherited)).splitlines()]
    assert [line[1:] for line in lines] == [["700", str(world.uid)]] * 6
    assert len({line[0] for line in lines}) == 6
    assert not any(os.path.exists(line[0]) for line in lines)
    assert snapshot(world.outside) == {}


@as_user
def test_a_hooks_variables_do_not_reach_fixtures(world):
    other = world.mkdir("other")
    assert_passed(world.run("--write", "x/", "--", "git", "init", "-q", "x",
                            env={"GIT_DIR": str(other)}))
    assert snapshot(other) == {}
    assert (world.project / "x/.git/HEAD").exists()


@as_user
def test_the_policy_passes_and_sets(world):
    world.policy("""
        [env]
        pass = ["URL", "FIXTURE_*", "ABSENT", "EMPTY"]
        set = { PLACES = "{tmp} {state} {project} {home}", JSON = '{"a": "$HOME"}' }
        [profile.ci.env]
        pass = ["CI"]
    """)
    passed = {"URL": "a=b\n\udcff c", "FIXTURE_A": "1", "FIXTURE_": "2", "EMPTY": ""}
    caller = {**passed, "MY_FIXTURE_A": "3", "URL2": "4", "CI": "true"}
    given = environment(world, env=caller)
    assert {name: given[name] for name in caller if name in given} == passed
    assert "ABSENT" not in given
    assert given["PLACES"].split() == [given["TMPDIR"], given["XDG_STATE_HOME"],
                                       str(world.project), given["HOME"]]
    assert given["JSON"] == '{"a": "$HOME"}'
    assert environment(world, "--profile", "ci", env=caller)["CI"] == "true"


@as_user
def test_flags_add_to_the_policy_and_win_over_it(world):
    world.policy('[env]\npass = ["A", "B"]\nset = { C = "file", D = "file" }\n')
    given = environment(world, "--set", "A=x=y", "--unset", "B", "--pass", "C", "--pass", "TZ",
                        env=dict.fromkeys(["A", "B", "C", "D", "TZ"], "caller"))
    assert [given.get(name) for name in ["A", "B", "C", "D", "TZ"]] == [
        "x=y", None, "caller", "file", "caller"]


@as_user
def test_only_an_exact_name_replaces_a_private_directory(world):
    caller = {"XDG_STATE_HOME": "/theirs", "XDG_OTHER": "1"}
    given = environment(world, "--pass", "XDG_*", env=caller)
    assert given["XDG_OTHER"] == "1" and given["XDG_STATE_HOME"] != "/theirs"
    assert environment(world, "--pass", "XDG_STATE_HOME", env=caller)["XDG_STATE_HOME"] == "/theirs"


@as_user
def test_a_detected_preset_passes_its_variables(world):
    caller = {"PYENV_VERSION": "3.9"}
    assert "PYENV_VERSION" not in environment(world, env=caller)
    world.write("pyproject.toml", "")
    assert environment(world, env=caller)["PYENV_VERSION"] == "3.9"


@as_user
def test_a_required_variable_must_be_set(world):
    world.policy('[env]\nrequire = ["API_URL"]\n')
    assert_refused(world.sh("echo started"), "API_URL", "belljar.toml:2")
    assert environment(world, env={"API_URL": "u"})["API_URL"] == "u"


@as_user
def test_two_names_in_one_entry_are_an_error(world):
    world.policy('[env]\npass = ["A B"]\n')
    assert_refused(world.sh("echo started"), "belljar.toml:2", '"A", "B"')


@as_user
def test_a_failure_shows_no_inherited_value(world):
    world.policy('[env]\npass = ["PASSED"]\n[paths]\nprotect = ["ledger"]\n')
    for script in ["false", "touch ledger"]:
        result, report = world.report("run", "--", "sh", "-c", script,
                                      env={"TOKEN": "canary", "PASSED": "canary"})
        assert result.returncode != 0 and bool(result.stderr) == (script != "false")
        assert "canary" not in result.stdout + result.stderr + json.dumps(report)


@as_user
def test_it_runs_with_no_environment_at_all(world):
    world.env = {}
    given = environment(world)
    assert given["TZ"] == "UTC" and "TMPDIR" in given


@as_user
def test_the_command_is_looked_up_in_its_own_path(world):
    world.write("tools/greet", "#!/bin/sh\necho hello\n", 0o755)
    assert assert_passed(world.run("--set", "PATH={project}/tools", "--", "greet")) == "hello\n"


@as_user
def test_a_socket_fits_in_tmpdir_however_deep_the_checkout(world):
    deep = world.mkdir("/".join(["a-long-directory-name"] * 10))
    assert_passed(world.run("--", "python3", "-c", """if True:
        import os, socket
        socket.socket(socket.AF_UNIX).bind(os.environ["TMPDIR"] + "/" + "n" * 60)
    """, cwd=deep, env={"TMPDIR": str(deep)}))
