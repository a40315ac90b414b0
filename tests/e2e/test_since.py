"""`belljar explain --since`, and the CI jobs of belljar-install(7) that use it as a gate."""

import os
import shutil

import pytest
import yaml

from naming import KNOWN_MARK
from packages import recipe
from world import SOURCE

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

GIT = "git -c user.name=t -c user.email=t@example.invalid"
POLICY = """
env.pass = ["A", "B"]
run.connect = ["localhost:5433", "cache"]
paths.protect = ["data/", "${NOT_SET_HERE}/rows"]
paths.write = ["out/", "log?", "*/tmp"]
paths.read_only = ["**/*.db"]
paths.hide = [".env"]
profile.ci.paths.write = ["reports/"]
"""


def commit(world, **options):
    result = world.bare("sh", "-c", f"git init -q && git add -A && {GIT} commit -qm it", **options)
    assert result.returncode == 0, result.stderr


def since(world, *flags, **options):
    result = world.run("explain", "--since", "HEAD", *flags, **options)
    assert result.returncode == (1 if result.stdout else 0), result.stderr
    return result.stdout


@pytest.fixture
def committed(world):
    world.policy(POLICY)
    world.write("belljar.known", "t1\ta\nt2\tb\n")
    commit(world)


def test_reordering_respelling_and_tightening_are_no_change(world, committed):
    world.write("belljar.known", "t2\tb\n")
    for text in ("\n".join(reversed(POLICY.splitlines())), POLICY + "strict = true # why\n",
                 POLICY.replace('"out/"', '"./out/", "out/more/"'),
                 POLICY.replace('"out/"', '"out/*.xml"'), POLICY.replace('"A", ', ""),
                 POLICY.replace('"data/"', '"data/", "more/"'), POLICY.replace("cache", "cache:1"),
                 POLICY + 'run.network = "private"\n', POLICY.replace("profile.ci", "# ")):
        world.policy(text)
        assert since(world) == "", text


def test_each_way_to_loosen_is_listed(world, committed):
    for old, new, expected in [
        ('"out/"', '"out/", "state/"', ":5: state/ was under no rule, and is under write"),
        ('"data/", ', "", ": data/ was under protect, and is under no rule"),
        ('"data/"', '"data/old/"', ": data/ was under protect"),
        (', "${NOT_SET_HERE}/rows"', "", "${NOT_SET_HERE}/rows was under protect"),
        ('"out/"', '"out"', "out was under no rule"), ("log?", "log*", "log* was under no rule"),
        ("*/tmp", "**/tmp", "**/tmp was under no rule"),
        ('"**/*.db"', "", "**/*.db was under read_only"), ('".env"', "", ".env was under hide"),
        ('"**/*.db"', '"**/*.db", "state/"', "no longer fails its test"),
        ('"reports/"', '"reports/", "state/"', ":8: with --profile ci, state/ was under no rule"),
        ("profile.ci", "profile.cd", "with --profile cd, reports/"),
        ('"B"', '"B", "AWS_*"', ":2: env.pass has gained AWS_*"),
        (":5433", "", "run.connect has gained localhost"),
        ("", "strict = false", ":1: paths.project was protect, and is write"),
        ("", 'run.network = "host"', "run.network was listed, and is host"),
        ("", 'run.on_ledger_write = "warn"', "run.on_ledger_write was fail, and is warn"),
        ("", "run.runner_hooks = false", "run.runner_hooks was true, and is false"),
        ("", 'paths.show = ["~/.aws"]', ".aws is now under show"),
        ("", 'audit.ignore = ["PGDATABASE"]', "audit.ignore has gained PGDATABASE"),
        ("", 'presets = ["git-write"]', "is under write (preset git-write"),
    ]:
        world.policy(POLICY.replace(old, new, 1))
        assert expected in since(world), (old, new)


def test_a_new_known_entry_is_listed_as_text(world, committed):
    world.write("belljar.known", "t2\tb\nt\\x0a::x\ta\nt1\ta\n")
    assert since(world) == "belljar.known:2: a is now excused for t\\x0a::x\n"
    assert "\n::error file=belljar.known,line=2," in since(world, "--format", "github")


def test_the_known_lists_format_mark_may_come_but_not_go(world, committed):
    world.write("belljar.known", f"{KNOWN_MARK}\nt1\ta\n")
    assert since(world) == ""
    commit(world)
    world.write("belljar.known", "t1\ta\n")
    assert "belljar.known:1: a is now excused" in since(world)


def test_every_policy_of_the_checkout_counts(world):
    world.policy("strict = false\n")
    service = world.write("svc/belljar.toml", "")
    shared = world.write("shared.toml", "")
    (world.mkdir("linked") / "belljar.toml").symlink_to("../shared.toml")
    commit(world)
    assert since(world) == ""
    world.write("new/belljar.toml", 'paths.write = ["data/"]')
    shared.write_text('env.pass = ["A"]')
    service.unlink()
    for start in world.project, world.project / "new":
        found = since(world, cwd=start)
        assert "new/belljar.toml:1: data/ was under no rule" in found
        assert "linked/belljar.toml:1: env.pass has gained A" in found
        assert "svc/belljar.toml: paths.project was protect, and is write" in found


def test_a_broken_policy_may_be_mended_but_not_left(world):
    world.policy("stirct = true")
    commit(world)
    world.policy("strict = true")
    assert since(world) == ""
    world.write("svc/belljar.toml", "stirct = true")
    result = world.run("explain", "--since", "HEAD")
    assert result.returncode == 125 and "svc/belljar.toml:1" in result.stderr


def test_a_revision_that_is_not_there_is_refused_with_a_cure_that_works(world):
    def refusal(revision, **options):
        result = world.run("explain", "--since", revision, **options)
        assert result.returncode == 125, result.stderr
        return result.stderr

    assert "git repository" in refusal("HEAD")
    for text in "", "strict = false":
        world.policy(text)
        commit(world)
    for revision in "mian", "", "--all", "HEAD:belljar.toml":
        assert f'no revision "{revision}"' in refusal(revision)
    clone = world.outside / "clone"
    world.bare("git", "clone", "-q", "--depth=1", f"file://{world.project}", clone)
    world.bare("sh", "-c", refusal("HEAD^", cwd=clone).split("`")[1], cwd=clone)
    assert world.run("explain", "--since", "HEAD^", cwd=clone).returncode == 1


def make_request(world):
    """The target branch, and on top of it a change whose test swallows a write to the ledger."""
    world.policy("")
    world.write("pytest.ini", "[pytest]\n")
    world.write("state/rows", "real")
    commit(world)
    world.write("test_it.py", """
        import contextlib

        def test_writes():
            with contextlib.suppress(OSError):
                open("state/rows", "a").close()
        """)
    commit(world)


@pytest.mark.hosts("docker")
def test_the_gitlab_jobs_work_as_printed_for_a_user_who_does_not_own_the_clone(world):
    make_request(world)
    base = world.bare("git", "rev-parse", "HEAD^").stdout.strip()
    for path in world.project, *world.project.rglob("*"):
        os.chown(path, os.geteuid(), os.getegid())
        path.chmod(0o777 if path.is_dir() else 0o666)
    jobs = yaml.safe_load(recipe("# .gitlab-ci.yml"))

    def run(job):
        return world.bare(*world.launcher()[:-1], "sh", "-ec", "\n".join(jobs[job]["script"]),
                          env={"CI_MERGE_REQUEST_DIFF_BASE_SHA": base})

    assert [run(job).returncode for job in ("test", "policy")] == [123, 0]
    for name in jobs["test"]["artifacts"]["reports"]["junit"]:
        text = (world.project / name).read_text()
        assert "test_writes" in text and 'failures="1"' in text
    (world.project / "belljar.toml").write_text('paths.write = ["state/"]')
    assert [run(job).returncode for job in ("test", "policy")] == [0, 1]


def test_the_github_job_works_as_printed(world):
    make_request(world)
    steps = yaml.safe_load(recipe("# .github/workflows/test.yml"))["jobs"]["test"]["steps"]
    action = yaml.safe_load((SOURCE / "action.yml").read_text())
    script = shutil.copy(SOURCE / "packaging/action.sh", world.outside)
    tarball = world.outside / "belljar.tar.gz"
    world.bare("tar", "-C", world.bin.parent, "-czf", tarball, "./bin/belljar")
    inputs = {**{name: about.get("default") for name, about in action["inputs"].items()},
              **steps[2]["with"], "namespaces": "false", "tarball": str(tarball),
              "sha256": world.bare("sha256sum", tarball).stdout}
    env = {name: inputs[value.strip("${ }").removeprefix("inputs.")]
           for name, value in action["runs"]["steps"][0]["env"].items()}
    env.update(RUNNER_TEMP=str(world.outside), GITHUB_PATH=str(world.outside / "path"))

    result = world.bare(script, env=env)
    assert result.returncode == 123, result.stdout + result.stderr
    assert "\n::error file=test_it.py,line=4,title=test_it.py%3A%3Atest_writes::" in result.stdout
    assert "test_writes" in (world.project / "junit.xml").read_text()
    assert world.bare("bash", "-ec", steps[3]["run"]).returncode == 0
    world.policy('paths.write = ["state/"]')
    result = world.bare("bash", "-ec", steps[3]["run"])
    assert result.returncode == 1 and "\n::error file=belljar.toml,line=1," in result.stdout
