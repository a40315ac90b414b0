"""A ledger is safe under every name that reaches it, and readers raise no alarm."""

import contextlib
import os
import random
import sqlite3

import pytest

from judge import ROW, assert_caught, assert_passed, make_ledger, snapshot

pytestmark = pytest.mark.loose
one_user = pytest.mark.users("user")


def run(world, script, *flags, **options):
    return world.report("run", *flags, "--", "sh", "-c", f"exec 2> /dev/null; {script}\ntrue",
                        **options)


def link(world, name, target):
    world.mkdir((world.project / name).parent)
    (world.project / name).symlink_to(target)


@pytest.mark.parametrize("script", [
    "echo x >> data/a.db", "touch data/a.db-journal", "cd state/current; echo x >> log",
    "rm -rf state/current/", "mv days elsewhere", "echo x >> far/deep", "ln -sfn data hop"])
def test_what_a_ledgers_links_lead_to_is_a_ledger(world, script):
    for name in "data/a.db", "days/monday/log", "far/deep":
        world.write(name, ROW)
    link(world, "state/a.db", "../data/a.db")
    link(world, "state/current", "../hop")
    link(world, "hop", "days/monday")
    link(world, "days/monday/more", "../../far")
    link(world, "state/null", "/dev/null")
    before = snapshot(world.project)
    assert run(world, script, "--protect", "state/")[0].returncode == 123
    assert snapshot(world.project) == before
    assert_passed(world.sh("touch data/beside days/beside > /dev/null", "--protect", "state/"))


@one_user
@pytest.mark.parametrize("name", ["target", "twin"])
def test_output_to_another_name_of_a_ledger_is_refused_after_a_harmless_file(world, name):
    os.link(make_ledger(world), world.project / "twin")
    world.write("target", ROW)
    link(world, "state/current", "../target")
    log = world.write("log", "")
    with open(world.project / name, "a") as output, open(log, "a") as errors:
        result = world.sh("echo x", "--protect", "state/", stdout=output, stderr=errors)
    assert result.returncode == 125
    assert "stdout is open for writing to the ledger" in log.read_text()
    assert (world.project / name).read_text() == ROW


@one_user
@pytest.mark.hosts("namespaces")
def test_a_search_behind_links_that_stops_at_its_limit_is_a_stated_gap(world):
    def says_so(verb, *arguments):
        with open(world.write("log", ""), "w") as log:
            result, report = world.report(verb, "--protect", "state/", *arguments, stdout=log)
        assert result.returncode == 0, result.stderr
        gaps = [gap for gap in report["gaps"] if "more than 200,000 files" in gap]
        said = (world.project / "log").read_text() if verb == "explain" else result.stderr
        assert all(gap in " ".join(said.split()) for gap in gaps)
        return len(gaps)

    link(world, "state/current", "../many")
    many = world.mkdir("many")
    assert says_so("run", "--", "touch", "free") == 0
    # Hard links are the quickest entries to make, and ext4 allows a file 65,000.
    for first in range(4):
        os.mkfifo(many / str(first))
        for n in range(50_000):
            os.link(f"{many}/{first}", f"{many}/{first}.{n}")
    assert says_so("run", "--", "touch", "free") == 1
    assert says_so("explain") == 1


@one_user
@pytest.mark.parametrize("name", ["l.json.tmp", ".l.json.Xy12ab", "l.json~", "l.tmp", "l.json.lock",
                                  "l.lock", "tmpk3j2_x"])
def test_a_file_that_would_replace_or_lock_it_is_reported(world, name):
    ledger = world.write(world.outside / "l.json", ROW)
    assert_caught(*run(world, f"echo x > {world.outside}/{name}", "--protect", ledger),
                  ledger.with_name(name))


@one_user
def test_a_deep_policy_holds_once_a_write_gets_there(world):
    make_ledger(world)
    ledger = world.write("a/b/c/d/data/rows", ROW)
    world.write("a/b/c/d/belljar.toml", 'paths.protect = ["data/"]\n')
    assert_caught(*run(world, f"echo x >> {ledger}"), ledger)
    assert_passed(world.sh("""set -e; mkdir -p $TMPDIR/f/data; touch $TMPDIR/f/data/rows
        cp a/b/c/d/belljar.toml $TMPDIR/f; mv $TMPDIR/f a/fixture; rm -r a/fixture"""))


@one_user
def test_the_policy_is_protected_whatever_it_says(world):
    make_ledger(world)
    before = snapshot(world.project)
    assert_caught(*run(world, "echo > belljar.toml"), world.project / "belljar.toml")
    assert snapshot(world.project) == before
    world.policy("")
    assert_caught(*run(world, "echo > belljar.toml"), world.project / "belljar.toml")


@one_user
def test_a_skipped_ledger_is_said_aloud(world):
    world.policy('paths.protect = ["${DATA_DIRR}/l"]\n')
    assert "DATA_DIRR" in world.sh("true", "--quiet").stderr


@one_user
@pytest.mark.hosts("docker")
def test_a_program_that_cannot_be_examined_never_gives_0(world):
    """The kernel closes a process to its own user if its program can only be executed."""
    ledger = make_ledger(world)
    world.policy(f'strict = true\npaths.protect = ["{ledger}"]')
    world.write("closed", (world.bin / "raw_call").read_bytes(), 0o111)
    result = world.run("--quiet", "--", "./closed", "truncate", ledger, 0)
    assert (result.returncode, ledger.read_text()) == (125, ROW) and "closed" in result.stderr


@pytest.mark.users("root")
def test_a_file_handle_is_no_way_in(world):
    ledger = make_ledger(world)
    world.write("handle.py", f"""
        import ctypes, os
        libc, handle = ctypes.CDLL(None), ctypes.create_string_buffer(b"\\x80", 136)
        libc.name_to_handle_at(-100, b"{ledger}", handle, ctypes.byref(ctypes.c_int()), 0)
        print(libc.open_by_handle_at(os.open(".", 0), handle, os.O_WRONLY | os.O_TRUNC) >= 0)
    """)
    result, report = world.report("run", "--", "python3", "handle.py")
    assert (result.stdout, ledger.read_text()) == ("False\n", ROW)
    if world.bare(*world.launcher()[:-1], "python3", "handle.py").stdout == "True\n":
        assert_caught(result, report, ledger)


@one_user
def test_importing_from_a_ledger_and_git_status_in_one_raise_no_alarm(world):
    world.write("module.py", "")
    assert_passed(world.bare("sh", "-c", "git init -q && git add . && touch -d 2001-01-01 *.py"))
    before = snapshot(world.project)
    result = world.sh("git status -s && python3 -c 'import module'", "--protect", ".")
    assert (result.returncode, result.stderr, snapshot(world.project)) == (0, "", before)


@one_user
def test_bytecode_does_not_bury_a_write_to_a_read_only_path(world):
    for number in range(150):
        world.write(f"m{number}.py", "")
    result, report = run(world, """python3 -c 'for n in range(150): __import__(f"m{n}")'
        echo x > swallowed""", "--read-only", ".", "--watch")
    assert [attempt["path"] for attempt in report["blocked"]] == [f"{world.project}/swallowed"]
    assert "swallowed" in result.stderr


@one_user
def test_an_overruled_rule_is_pointed_out_and_a_narrower_ledger_works(world):
    world.mkdir("state/locks")
    world.policy('[paths]\nprotect = ["state/"]\nprivate = ["state/locks/"]\n')
    said = world.sh("touch state/locks/a").stderr
    assert "(belljar.toml:4) has no effect" in said and "protected by belljar.toml:3" in said
    world.policy('[paths]\nprotect = ["state/*.jsonl"]\n')
    assert_passed(world.sh("touch state/locks/a"))


@one_user
@pytest.mark.parametrize("journal, first, advice, then", [
    ("wal", "mode=ro", "?mode=ro&immutable=1", "mode=ro&immutable=1"),
    ("delete", "mode=rw", "read-only", "mode=ro")])
def test_a_reader_of_sqlite_gets_advice_that_works(world, journal, first, advice, then):
    with contextlib.closing(sqlite3.connect(world.project / "l.db")) as owner:
        owner.executescript(f"pragma journal_mode={journal}; create table t(x)")
    world.own(world.project)

    def query(options):
        return world.run("--protect", "l.db", "--", "python3", "-c", f"""import sqlite3; \
            sqlite3.connect("file:l.db?{options}", uri=True).execute("select * from t")""")

    assert advice in query(first).stderr
    assert_passed(query(then))


WRITES = ["echo x >> {0}", "true > {0}", "truncate -s 1 {0}", "chmod 600 {0}", "touch {0}",
          "cd $(dirname {0}) && echo x >> $(basename {0})", "cp /etc/passwd {0}"]


def make_layout(world, top, chance):
    """Returns each name of a file in `top`, with whether it reaches a ledger."""
    files = [f"{folder}/{name}" for folder in ["a", "b", "c/d/e/f"] for name in ["x.db", "y.txt"]]
    for name in files:
        world.write(top / name, ROW)
    home, rule, covered = chance.choice([
        (".", "a/", files[:2]), (".", "a/x.db", files[:1]), (".", "**/*.db", files[::2]),
        ("b", "*.txt", files[3:4]), ("c/d/e", "f/", files[4:])])
    for folder, rules in (".", '"state/"'), (home, f'"{rule}", "{top}/state/"'):
        world.write(top / folder / "belljar.toml", f"strict = false\npaths.protect = [{rules}]\n")
    world.mkdir(top / "state")
    linked = chance.choice(files)
    (top / "state/link").symlink_to(f"../{linked}")
    names = {name: name in covered or name == linked for name in files}
    for number in range(4):
        target = chance.choice(list(names))
        alias = top / f"alias{number}"
        way = chance.choice(["soft", "directory", "hard"])
        if way == "directory":
            alias.symlink_to((top / target).parent)
            names[f"{alias.name}/{os.path.basename(target)}"] = names[target]
        else:
            alias.symlink_to(target) if way == "soft" else os.link((top / target).resolve(), alias)
            names[alias.name] = names[target]
    return names, [top / name for name in files if names[name]]


@one_user
def test_in_random_layouts_exactly_the_writes_aimed_at_a_ledger_are_caught(world):
    verdicts = []
    for seed in range(25):
        chance = random.Random(seed)
        top = world.mkdir(str(seed))
        names, ledgers = make_layout(world, top, chance)
        before = [(path.read_text(), path.stat().st_ctime_ns) for path in ledgers]
        for name in chance.sample(list(names), 4):
            script = chance.choice(WRITES).format(name)
            if "alias" not in name and chance.random() < 0.3:
                script = chance.choice(["mv {0} moved && mv moved {0}", "sed -i s/a/b/ {0}",
                                        "rm {0} && touch {0}"]).format(name)
            result = world.sh(f"({script}); true", cwd=top)
            assert result.returncode == 123 * names[name], (seed, script, result.stderr)
            verdicts.append(names[name])
        assert [(path.read_text(), path.stat().st_ctime_ns) for path in ledgers] == before, seed
    assert 25 < sum(verdicts) < 75
