"""Policy files and `init`, as a user meets them. The unit tests hold the long list of slips."""

import json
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
@pytest.mark.loose
def test_ten_thousand_entries_work(world):
    names = ", ".join(f'"NAME_{index}"' for index in range(10_000))
    paths = ", ".join(f'"state/{index}.log"' for index in range(10_000))
    world.policy(f"env.pass = [{names}]\npaths.protect = [{paths}]")
    world.mkdir("state")
    result = world.sh("echo $NAME_9999; touch state/free.log state/9999.log",
                      env={"NAME_9999": "last"})
    assert (result.returncode, result.stdout) == (123, "last\n")
    assert os.listdir(world.project / "state") == ["free.log"]


@pytest.mark.loose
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
        belljar --policy <(echo 'paths = { protect = ["a"], write = ["b"] }') -- touch a b""")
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


@pytest.mark.hosts("namespaces", "docker")
def test_a_monorepos_ledgers_hold_wherever_the_command_starts(world):
    world.mkdir(".git")
    world.policy('paths.protect = ["state/"]')
    world.write("svc/belljar.toml", 'env.pass = ["A"]\npaths.protect = ["data/"]')
    ledgers = [world.write(name, "real\n") for name in ("state/l", "svc/data/l")]
    for start, target, rule in [(".", "svc/data/l", "svc/belljar.toml:2"),
                                ("svc", "../state/l", f"{world.project}/belljar.toml:1")]:
        result = world.sh(f"echo x >> {target} || true", cwd=world.project / start)
        assert result.returncode == 123 and rule in result.stderr, result.stderr
        assert rule in world.run("explain", cwd=world.project / start).stdout
    assert [ledger.read_text() for ledger in ledgers] == ["real\n"] * 2
    assert world.sh("echo $A", env={"A": "a"}).stdout == "\n"


def test_what_protects_nothing_is_said_even_when_quiet(world):
    world.policy('paths.write = ["."]')
    world.write("svc/belljar.toml", "[paths")
    result = world.sh("touch svc/new", "--quiet")
    assert "svc/belljar.toml:1" in result.stderr
    world.policy('paths.protect = ["localhost:6379"]')
    message = refusal(world, "--quiet")
    assert "belljar.toml:1" in message and "run.network" in message


def test_a_malformed_known_file_is_refused(world):
    world.write("belljar.known", b"\xef\xbb\xbft\ta\r\n\r\nt b\r\n")
    assert "belljar.known:3: there is no tab" in refusal(world)


def test_the_report_can_follow_the_commands_output(world):
    first, rest = world.sh("echo first; exit 3", "--report", "-").stdout.split("\n", 1)
    assert (first, json.loads(rest)["exit_code"]) == ("first", 3)
    assert json.loads(world.sh("true", "--report", "-", "--bogus").stdout)["outcome"] == "error"
    assert os.listdir(world.project) == []


def test_a_report_never_follows_into_a_ledger(world):
    ledger = world.write("log", "real\n")
    with ledger.open("a") as output:
        result = world.sh("true", "--protect", "log", "--report", "-", stdout=output)
    assert (result.returncode, ledger.read_text()) == (125, "real\n")


def test_running_out_of_memory_is_a_refusal_with_a_report(world):
    world.write("belljar.known", "t\ta\n" * 4_000_000)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))

    result, report = world.report("run", "--", "true", preexec_fn=cap)
    assert (result.returncode, report["outcome"]) == (125, "error")
    assert "out of memory" in result.stderr


def test_init_writes_a_usable_policy_at_the_top_once(world):
    world.mkdir(".git")
    below = world.mkdir("below")
    assert world.run("init", cwd=below, umask=0).returncode == 0
    result = world.sh("true", cwd=below)
    assert (result.returncode, result.stderr) == (0, "")

    policy = world.project / "belljar.toml"
    assert "# write = [" in policy.read_text()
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
