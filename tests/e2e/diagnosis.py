"""What the tests of `why` and `shake` share."""

import random
import re
import shlex

VERDICTS = {0: "none", 1: "found", 2: "inconclusive"}

# A diagnosis starts it some 30 times, so it does without what is slow to load.
PYTEST = ["--set", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "--", "pytest", "-q", "--assert=plain",
          "--tb=no", "-pno:cacheprovider", "-pno:doctest", "-pno:junitxml"]

# Fails or passes as the next line of the file `tosses` says. It needs --in-place and a rule.
COIN = ["sh", "-c", 'read toss < tosses; sed -i 1d tosses; exit "$toss"']


def diagnose(world, verb, *arguments, expect, **options):
    """Runs the verb, and checks that its status and its report agree on the expected verdict."""
    result, report = world.report(verb, *arguments, **options)
    assert VERDICTS.get(result.returncode) == report["verdict"] == expect, \
        result.stderr + result.stdout
    assert bool(report["culprits"]) == (expect == "found")
    return result, report


def run_replay(world, culprit, **options):
    assert culprit["replay"].startswith("belljar run ")
    script = shlex.join(world.launcher()) + culprit["replay"].removeprefix("belljar")
    return world.bare("bash", "-c", script, **options)


def replay(world, result, culprit, **options):
    """Runs the command that was printed for a culprit, as a shell reads it."""
    assert culprit["replay"] in result.stdout
    return run_replay(world, culprit, **options)


def is_cured(world, culprit):
    """Whether the replay passes now, with the condition in effect."""
    result = run_replay(world, culprit)
    return result.returncode == 0 and "no effect" not in result.stderr


def load_coin(world, seed):
    tosses = random.Random(seed)
    world.policy('paths.project = "write"')
    world.write("tosses", "".join(f"{tosses.getrandbits(1)}\n" for _ in range(300)))


def shake(world, only, *arguments, expect):
    return diagnose(world, "shake", "--only", only, *arguments, expect=expect)


def find(world, condition, *arguments):
    """The one culprit, whose replay has failed again."""
    result, report = shake(world, condition, *arguments, expect="found")
    [culprit] = report["culprits"]
    assert (culprit["kind"], culprit["name"]) == ("condition", condition)
    assert re.search(r"--condition .* --seed \d+ -- ", culprit["replay"])
    assert re.search(r"failed \d+ of \d+ runs.*\n  Cure: ", result.stdout)
    again = replay(world, result, culprit)
    assert again.returncode == 1, again.stderr
    return culprit


def skipped(world, condition, *arguments):
    """The reason why the condition was skipped."""
    result, report = shake(world, condition, *arguments, expect="inconclusive")
    assert "nothing was tried" in result.stdout and "passed" not in result.stdout
    [gap] = [gap for gap in report["gaps"] if gap.startswith(f"{condition}: skipped")]
    return gap


def sh(script):
    return "--", "sh", "-c", script


def track(world, *paths):
    assert world.bare("git", "init", "-q").returncode == 0
    assert world.bare("git", "add", *paths).returncode == 0
