"""Policy files and `init`, as a user meets them. The unit tests hold the long list of slips."""

import os
import resource
import signal

import pytest

from world import need

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

CLEAN = '[env]\npass = ["WANTED"]\n[paths]\nprotect = ["données/"]\n'
STRANGER = 4242


def refusal(world, *flags, **options):
    """Shows that the command did not start, and returns the message."""
    result = world.sh("echo started", *flags, **options)
    assert (result.returncode, result.stdout) == (125, ""), result.stderr
    assert result.stderr.startswith("belljar: ")
    return result.stderr


@pytest.mark.parametrize("text", [
    CLEAN,
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    CLEAN.replace('["', '[" ').replace('"]', ' "] '),
    CLEAN.replace('["', '"').replace('"]', '"'),
    CLEAN.replace("données/", "./données//"),
    CLEAN.replace("données/", "données").rstrip(),
], ids=["clean", "windows", "spaces", "no-lists", "slashes", "no-slash"])
def test_files_as_people_save_them_protect_the_same(world, text):
    ledger = world.write("données/log", "real\n")
    world.policy(text.encode())
    result = world.sh("echo $WANTED$OTHER; echo x >> données/log",
                      env={"WANTED": "yes", "OTHER": "no"})
    assert (result.returncode, result.stdout) == (123, "yes\n")
    assert "belljar.toml:4" in result.stderr
    assert ledger.read_text() == "real\n"


@pytest.mark.parametrize("content, words", [
    (b'[env]\npass = ["A B"]', ["belljar.toml:2", '"A", "B"']),
    (b'[paths]\n\nprotcet = ["x"]', ["belljar.toml:3", 'Did you mean "protect"?']),
    (CLEAN.encode("utf-16"), ["belljar.toml:1", "UTF-16"]),
    (CLEAN.encode("latin-1"), ["belljar.toml:4", "UTF-8"]),
    (b"a." * 1_000_000 + b"a = 1", ["belljar.toml:1", "limit is 16"]),
    (b"#" * (5 << 20), ["belljar.toml", "4 MiB"]),
    (b'"\\u001b[2J" = 1', ["belljar.toml:1", "\\x1b[2J"]),
], ids=["two-names", "unknown-key", "utf-16", "latin-1", "deep", "large", "escape"])
def test_a_bad_policy_is_refused_with_its_cause(world, content, words):
    world.policy(content)
    message = refusal(world)
    assert [word for word in words if word not in message] == [], message
    assert "\x1b" not in message


def test_errors_hold_no_inherited_value(world):
    for text in ['env.require = ["TOKEN", "ABSENT"]', 'paths.protect = ["$TOKEN/x"]']:
        world.policy(text)
        assert "canary" not in refusal(world, env={"TOKEN": "canary"})
    assert "canary" not in refusal(world, "--no-policy", "--pass", "TOKEN=canary")


@pytest.mark.hosts("namespaces", "docker")
def test_ten_thousand_entries_work(world):
    names = ", ".join(f'"NAME_{index}"' for index in range(10_000))
    paths = ", ".join(f'"state/{index}.log"' for index in range(10_000))
    world.policy(f"env.pass = [{names}]\npaths.protect = [{paths}]")
    world.mkdir("state")
    result = world.sh("echo $NAME_9999; touch state/free.log state/9999.log",
                      env={"NAME_9999": "last"})
    assert (result.returncode, result.stdout) == (123, "last\n")
    assert os.listdir(world.project / "state") == ["free.log"]


def test_file_paths_start_at_the_file_and_flag_paths_where_you_are(world):
    world.policy('paths.protect = ["a"]')
    below = world.mkdir("below")
    world.sh("touch a b ../a ../b", "--protect", "b", cwd=below)
    assert os.listdir(below) == ["a"]
    assert sorted(os.listdir(world.project)) == ["b", "belljar.toml", "below"]


def test_a_profile_adds_to_the_policy(world):
    world.policy("""
        env = { pass = ["A"], set = { MODE = "local" } }
        [profile.ci.env]
        pass = ["B"]
        set = { MODE = "ci" }
    """)
    env = {"A": "a", "B": "b"}
    assert world.sh("echo $A$B $MODE", env=env).stdout == "a local\n"
    assert world.sh("echo $A$B $MODE", "--profile", "ci", env=env).stdout == "ab ci\n"


def test_a_policy_may_come_through_a_pipe(world):
    result = world.bare("bash", "-c", """
        belljar --policy <(echo 'paths.protect = ["a"]') -- touch a b""")
    assert result.returncode == 123, result.stderr
    assert os.listdir(world.project) == ["b"]


@pytest.mark.users("root", "user")
def test_a_strangers_file_is_used_only_when_named(world):
    need(os.geteuid() == 0, "root")
    policy = world.policy('env.set.FROM = "file"')
    os.chown(policy, STRANGER, STRANGER)
    assert "belongs to another user" in refusal(world)
    assert world.sh("echo $FROM", "--policy", policy).stdout == "file\n"
    os.chown(policy, 0, 0)
    assert world.sh("echo $FROM").stdout == "file\n"


@pytest.mark.users("root")
def test_root_accepts_the_owner_of_the_project(world):
    for path in [world.policy('env.set.FROM = "file"'), world.project]:
        os.chown(path, STRANGER, STRANGER)
    assert world.sh("echo $FROM").stdout == "file\n"


def test_an_unreadable_policy_is_not_passed_over(world):
    world.policy("").chmod(0)
    assert "Permission denied" in refusal(world)
    world.write(world.home / ".config/belljar/policy.toml", "").parent.chmod(0)
    assert "policy.toml: Permission denied" in refusal(world, "--no-policy")


@pytest.mark.hosts("namespaces", "docker")
def test_nothing_relaxes_the_users_own_list(world):
    ledger = world.write(world.home / "notes/log", "real\n")
    world.write(world.home / ".config/belljar/policy.toml", 'paths.protect = ["~/notes"]')
    world.policy('paths.write = ["~/notes/log"]')
    for flags in [[], ["--no-policy", "--write", ledger]]:
        result = world.sh("echo x >> ~/notes/log", *flags, env={"XDG_CONFIG_HOME": "/nonexistent"})
        assert result.returncode == 123
        assert "~/.config/belljar/policy.toml:1" in result.stderr
    assert ledger.read_text() == "real\n"


@pytest.mark.hosts("namespaces", "docker")
def test_from_home_only_what_is_named_may_be_written(world):
    assert "--write DIR" in refusal(world, cwd=world.home)
    work = world.mkdir(world.home / "work")
    result = world.sh("pwd; touch stray; touch work/kept", "--write", "work", cwd=world.home)
    assert (result.returncode, result.stdout) == (0, f"{world.home}\n"), result.stderr
    assert os.listdir(world.home) == ["work"]
    assert os.listdir(work) == ["kept"]


@pytest.mark.hosts("namespaces", "docker")
def test_a_policy_in_home_opens_only_what_it_names(world):
    work = world.mkdir(world.home / "work")
    world.write(world.home / "belljar.toml", 'paths.write = ["work"]')
    assert world.sh("touch stray; touch work/kept", cwd=world.home).returncode == 0
    assert sorted(os.listdir(world.home)) == ["belljar.toml", "work"]
    assert os.listdir(work) == ["kept"]


def test_init_writes_a_usable_policy_at_the_top_once(world):
    world.mkdir(".git")
    below = world.mkdir("below")
    assert world.run("init", cwd=below, umask=0).returncode == 0
    result = world.sh("true", cwd=below)
    assert (result.returncode, result.stderr) == (0, "")

    policy = world.project / "belljar.toml"
    assert "# protect = [" in policy.read_text()
    policy.write_text("# mine\n")
    for flags in [[], ["--no-policy"]]:
        again = world.run("init", *flags, cwd=below)
        assert again.returncode == 125
        assert "never overwrites" in again.stderr
    assert policy.read_text() == "# mine\n"
    assert os.listdir(below) == []


def test_init_does_not_write_in_a_ledger(world):
    result = world.run("init", "--protect", "*.toml")
    assert result.returncode == 125
    assert "ledger" in result.stderr
    assert os.listdir(world.project) == []


def test_init_leaves_no_part_of_a_file(world):
    def allow_little():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    result = world.run("init", preexec_fn=allow_little)
    assert result.returncode == 125
    assert "File too large" in result.stderr
    assert os.listdir(world.project) == []
