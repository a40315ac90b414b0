"""One table decides every path, and the real kernel does what it says."""

import fnmatch
import json
import os
import random
import re
import shutil

import pytest

from diagnosis import track
from judge import ROW, assert_caught, assert_passed, assert_refused, snapshot
from world import SOURCE

pytestmark = pytest.mark.users("user")


def run(world, script, *flags, **options):
    return world.report("run", *flags, "--", "sh", "-c", f"exec 2> /dev/null; {script}; true",
                        **options)


@pytest.mark.parametrize("script", ["echo x >> out/l", "chmod 600 out/l", "truncate -s 0 out/l",
                                    "mv out/l $TMPDIR/l; echo x >> $TMPDIR/l; echo x >> data/l"])
def test_a_refused_file_is_safe_from_an_earlier_hard_link(world, script):
    ledger = world.write("data/l", ROW)
    os.link(ledger, world.mkdir("out") / "l")
    assert run(world, script, "--write", "out/")[0].returncode == 123
    assert (ledger.read_text(), ledger.stat().st_mode & 0o777) == (ROW, 0o644)


def test_hard_links_among_writable_files_are_free(world):
    os.link(world.write("out/a", ROW), world.mkdir("other") / "b")
    assert_passed(world.sh("echo x >> out/a && ln out/a out/c && echo y >> out/c && rm out/a && "
                           "echo z >> out/c", "--write", "out/", "--write", "other/"))
    assert (world.project / "other/b").read_text() == f"{ROW}x\ny\nz\n"


@pytest.mark.users("root", "user")
@pytest.mark.parametrize("script", ["rm build/Dockerfile", "echo x > build/Dockerfile",
                                    "rm -r build", "touch build/a; mv build/a build/Dockerfile"])
def test_an_output_covers_no_tracked_file(world, script):
    tracked = world.write("build/Dockerfile", ROW)
    track(world, world.write("Makefile", ""), tracked)
    old = world.write("build/old.o", "")
    if world.uid == 0:
        shutil.chown(world.project, "nobody")  # As in CI, where git would not trust the checkout.
    assert_caught(*run(world, script), tracked)
    assert tracked.read_text() == ROW
    assert_passed(world.sh("echo x > build/old.o"))
    assert old.read_text() == "x\n"


def test_a_trailing_slash_matches_only_directories(world):
    file = world.write("out.json", ROW)
    assert_caught(*run(world, "echo x > out.json; touch out1; mkdir out2; touch out2/f", "--write",
                       "out*/"), file, world.project / "out1")
    assert sorted(snapshot(world.project)) == ["out.json", "out2", "out2/f"]


@pytest.mark.parametrize("flag", ["--write", "--hide"])
def test_a_rule_for_one_file_does_not_cover_its_lock_file(world, flag):
    lock = world.write("Gemfile.lock", ROW)
    result, report = run(world, "cat Gemfile.lock; echo x > Gemfile.lock", flag, "Gemfile")
    assert_caught(result, report, lock)
    assert result.stdout == lock.read_text() == ROW


@pytest.mark.parametrize("exists", [False, True], ids=["new", "old"])
@pytest.mark.parametrize("place", ["project", "home"])
def test_a_writable_file_can_be_replaced_by_way_of_a_temporary_one(world, place, exists):
    file = getattr(world, place) / "results.json"
    if exists:
        world.write(file, "old")
    result = world.run("--write", file, "--", "python3", "-c", """if True:
        import os, sys, tempfile
        for content in b"first", b"second":
            fd, name = tempfile.mkstemp(dir=os.path.dirname(sys.argv[1]))
            os.write(fd, content)
            assert os.stat(name).st_size == len(content)
            os.replace(name, sys.argv[1])
            print(open(sys.argv[1]).read())""", file)
    assert (assert_passed(result), result.stderr) == ("first\nsecond\n", "")
    assert (file.read_text(), os.listdir(file.parent)) == ("second", ["results.json"])


NUMBERED_SAVE = "n=$1.$(date +%N)0; echo new > $n; mv $n $1; cat $1"


@pytest.mark.parametrize("rule", ["--write=c/*.json", "--private=c/a.json", "--write=~/c/*.json"])
def test_the_temporary_one_may_be_a_plain_file_with_a_number(world, rule):
    file = world.write((world.home if "~" in rule else world.project) / "c/a.json", "old\n")
    result = world.run(rule, "--", "sh", "-ec", NUMBERED_SAVE, "sh", file)
    assert (assert_passed(result), result.stderr) == ("new\n", "")
    assert file.read_text() == ("old\n" if "private" in rule else "new\n")
    assert os.listdir(file.parent) == ["a.json"]


def test_a_known_list_has_the_saved_file_and_not_its_temporary_one(world):
    file = world.write("c/a.json", "old\n")
    command = ["--", "sh", "-ec", NUMBERED_SAVE, "sh", file]
    assert_passed(world.run("run", "--update-known", *command))
    lines = (world.project / "belljar.known").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == ["\tc/a.json"]
    assert assert_passed(world.run(*command)) == "new\n" and file.read_text() == "old\n"


@pytest.mark.hosts("namespaces")
@pytest.mark.users("root")
def test_a_command_that_runs_as_another_user_gives_no_file_away(world):
    file = world.write("out/file", ROW)
    result = world.sh("chown 1234 out/file", "--write", "out/", "--condition", "user=nobody")
    assert "not permitted" in result.stderr and file.stat().st_uid == world.uid


def test_a_temporary_file_that_is_left_beside_it_is_an_offence(world):
    assert_passed(world.sh("rm $(mktemp -p .)", "--write", "results.json"))
    assert_caught(*run(world, "set -C; echo x > left", "--write", "results.json"),
                  world.project / "left")
    assert snapshot(world.project) == {}


def test_a_more_specific_glob_wins(world):
    world.mkdir("data")
    assert_passed(world.sh("touch data/tmp_1; ! touch data/other", "--read-only", "data/",
                           "--write", "data/tmp_*"))
    assert os.listdir(world.project / "data") == ["tmp_1"]


def test_a_policys_row_beats_a_presets_more_specific_one(world):
    world.write("pytest.ini", "")
    world.write("vendor/module.py", "")
    assert_passed(world.sh("cd vendor; python3 -c 'import module'", "--read-only", "vendor/"))
    assert os.listdir(world.project / "vendor") == ["module.py"]


def test_a_file_beside_a_ledger_is_blamed_on_no_rule(world):
    world.policy('paths.protect = ["alerts.jsonl"]')
    said = world.sh("touch template.html").stderr
    assert "no rule allows it" in said and "protect" not in said


@pytest.mark.parametrize("name", ["belljar.toml", "belljar.known", "data.json", "link"])
def test_a_report_replaces_no_data(world, name):
    world.policy("")
    world.write("data.json", '{"rows": [1]}')
    (world.project / "link").symlink_to("data.json")
    before = snapshot(world.project)
    assert_refused(world.sh("echo started", "--report", name), name)
    assert snapshot(world.project) == before


def test_a_report_replaces_an_earlier_one_and_keeps_its_mode(world):
    assert_passed(world.sh("true", "--report", "r.json"))
    (world.project / "r.json").chmod(0o600)
    assert world.sh("false", "--report", "r.json").returncode == 1
    assert '"failed"' in (world.project / "r.json").read_text()
    assert (world.project / "r.json").stat().st_mode & 0o777 == 0o600


def test_output_is_not_appended_to_a_tracked_file(world):
    tracked = world.write("rows", ROW)
    track(world, tracked)
    with tracked.open("a") as output:
        result = world.sh("echo x", stdout=output)
    assert (result.returncode, tracked.read_text()) == (125, ROW) and "git tracks" in result.stderr


@pytest.mark.parametrize("folder", ["svc", "a/b/c/svc"])
@pytest.mark.parametrize("root", ["strict = false", 'paths.write = ["a/", "svc/"]'])
def test_a_nested_policy_protects_its_own_folder(world, root, folder):
    world.policy(root)
    world.write(f"{folder}/belljar.toml", 'paths.write = ["out/"]')
    ledger = world.write(f"{folder}/data/l", ROW)
    assert_caught(*run(world, f"rm {ledger}; echo x >> {ledger}; mkdir {folder}/out"), ledger)
    assert ledger.read_text() == ROW and (world.project / folder / "out").is_dir()


def test_explain_shows_the_table_as_it_is_read(world):
    world.policy('[paths]\nwrite = ["out/", "state/tmp"]\nprotect = ["state/"]\n')
    rows = world.run("explain").stdout
    for row in ["refuse +/ +default", f"refuse +{world.project} +default",
                f"write +{world.project}/out/ +belljar.toml:2\n", f"empty +{world.home} +default",
                rf"write +{world.project}/state/tmp +belljar.toml:2 \(overruled by protect"]:
        assert re.search(row, rows), rows


def test_a_first_run_that_blocks_something_says_how_to_go_on(world):
    assert "`belljar init -- CMD`" in world.sh("touch new").stderr
    assert world.sh("true").stderr == ""
    world.policy("")
    assert "belljar init" not in world.sh("touch new").stderr


def test_an_audit_lists_real_refused_and_discarded_writes(world):
    world.policy('paths.outputs = ["made"]')
    _, report = world.report("audit", "--", "sh", "-c",
                             f"touch made shadowed ~/discarded {world.outside}/refused")
    assert sorted(write["path"] for write in report["writes"]) == [
        f"{world.home}/discarded", f"{world.outside}/refused", f"{world.project}/made",
        f"{world.project}/shadowed"]
    assert sorted(snapshot(world.project)) == ["belljar.toml", "made"]


# The manual's account of the table, worked out the plain way.
OUTCOMES = {"write": "real", "outputs": "real", "private": "shadowed", "hide": "shadowed",
            "read_only": "refused", "protect": "offence"}
FOLDERS = ["a", "a/a", "a/b", "b", "b/a"]
FILES = [f"{folder}/{name}" for folder in FOLDERS for name in ("x.db", "y.txt")]
OPERATIONS = {"append": "echo new >> {0}", "overwrite": "echo new > {0}", "remove": "rm {0}",
              "static": "busybox sh -c 'echo new >> {0}'", "mode": "chmod 600 {0}",
              "create": "echo new > {0}", "mkdir": "mkdir {0}"}


def deciding_keys(rules, path, tracked, known):
    """The key that decides a write to the path, and whether the path starts absent."""
    matches = []
    for key, pattern in rules:
        start = "/".join(path.split("/")[:pattern.count("/") + 1])
        if start.count("/") == pattern.count("/") and all(
                map(fnmatch.fnmatchcase, start.split("/"), pattern.split("/"))):
            spelled = len(pattern) - pattern.count("*") if "*" in pattern else 999
            matches.append((pattern.count("/"), spelled, list(OUTCOMES).index(key), key))
    seen = [match[-1] for match in sorted(matches) if match[-1] != "protect"]
    absent = seen[-1:] == ["hide"]
    allowing = [key for key in seen if not (key == "outputs" and path in tracked)]
    outcome = "offence" if len(seen) < len(matches) or not allowing else OUTCOMES[allowing[-1]]
    return "shadowed" if outcome == "offence" and path in known else outcome, absent


@pytest.mark.users("root", "user")
def test_on_random_rules_and_operations_the_kernel_does_what_the_table_says(world):
    seen = set()
    for seed in range(25):
        chance = random.Random(seed)
        top = world.mkdir(str(seed))
        for name in FILES:
            world.write(top / name, ROW)
        tracked, known = chance.sample(FILES, 4), chance.sample(FILES, 2)
        assert_passed(world.bare("sh", "-c", f"git init -q && git add {' '.join(tracked)}",
                                 cwd=top))
        patterns = [*FOLDERS, *FILES, *(f"{folder}/{glob}" for folder in [*FOLDERS, "*"]
                                        for glob in ("*.db", "y*"))]
        rules = [(chance.choice(list(OUTCOMES)), pattern) for pattern in chance.sample(patterns, 7)]
        world.write(top / "belljar.toml", "".join(
            f"paths.{key} = {[pattern for each, pattern in rules if each == key]}\n"
            for key in OUTCOMES))
        world.write(top / "belljar.known", "".join(f"\t{name}\n" for name in known).encode())
        cases = []
        for name in FILES:
            operation = chance.choice(list(OPERATIONS))
            name = name.replace(".", "-new.") if operation in ("create", "mkdir") else name
            outcome, absent = deciding_keys(rules, name, tracked, known)
            above = [deciding_keys(rules, name[:end], [], [])[1]
                     for end in (1, 3) if name[end] == "/"]
            if not any(above) and not (absent and operation in ("remove", "mode")):
                cases.append((name, operation, outcome))
        before = snapshot(top)
        result, report = run(world, "; ".join(f"{OPERATIONS[operation].format(name)}; echo $?"
                                              for name, operation, _ in cases), cwd=top)
        after = snapshot(top)
        offences = {each["path"] for each in report["blocked"]
                    if each["ledger"] and not each["known"]}
        for (name, operation, outcome), status in zip(cases, result.stdout.split(), strict=True):
            facts = status == "0", before.get(name) != after.get(name), str(top / name) in offences
            assert facts == (outcome in ("real", "shadowed"), outcome == "real",
                             outcome == "offence"), (seed, rules, name, operation, outcome)
            seen.add(outcome)
        assert result.returncode == 123 * bool(offences)
    assert seen == set(OUTCOMES.values())


STORED = SOURCE / "tests/stored"


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("name", ["loose.toml", "strict.toml", "every_key.toml"])
def test_a_policy_of_an_earlier_release_still_opens(world, name):
    world.policy((STORED / name).read_text())
    ledger = world.write("state/alerts.jsonl", ROW)
    assert_caught(*run(world, f"echo x >> {ledger}"), ledger)


def test_a_known_list_of_an_earlier_release_excuses_what_it_did(world):
    shutil.copytree(STORED / "known", world.project, dirs_exist_ok=True)
    world.own(world.project)
    result, report = world.report("run", "--", "python3", "-m", "pytest", "-q")
    assert "4 passed" in assert_passed(result)
    assert [each["known"] for each in report["blocked"]] == [True] * 5


@pytest.mark.hosts("namespaces")
def test_a_report_still_has_every_field_of_an_earlier_release(world):
    def shape(value):
        if isinstance(value, dict):
            return {(key, part) for key, each in value.items() for part in shape(each)}
        return shape(value[0]) if isinstance(value, list) and value else {type(value)}

    old = world.write("report.json", (STORED / "report.json").read_text())
    stored = json.loads(old.read_text())
    world.policy('paths.protect = ["state/"]')
    world.mkdir("state")
    assert world.sh("touch state/a", "--report", old).returncode == 123
    new = json.loads(old.read_text())
    assert new["version"] == stored["version"] and shape(stored) - shape(new) <= {("gaps", list)}
