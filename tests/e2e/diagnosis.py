"""What the tests of `why` and `shake` share."""

import random
import shlex

VERDICTS = {0: "none", 1: "found", 2: "inconclusive"}

# Fails or passes as the next line of the file `tosses` says. It needs --in-place.
COIN = ["sh", "-c", 'read toss < tosses; sed -i 1d tosses; exit "$toss"']


def diagnose(world, verb, *arguments, expect, **options):
    """Runs the verb, and checks that its status and its report agree on the expected verdict."""
    result, report = world.report(verb, *arguments, **options)
    assert VERDICTS.get(result.returncode) == report["verdict"] == expect, \
        result.stderr + result.stdout
    assert bool(report["culprits"]) == (expect == "found")
    return result, report


def replay(world, result, culprit, **options):
    """Runs the command that was printed for a culprit, as a shell reads it."""
    assert culprit["replay"] in result.stdout
    assert culprit["replay"].startswith("belljar run ")
    script = shlex.join(world.launcher()) + culprit["replay"].removeprefix("belljar")
    return world.bare("bash", "-c", script, **options)


def load_coin(world, seed):
    tosses = random.Random(seed)
    world.write("tosses", "".join(f"{tosses.getrandbits(1)}\n" for _ in range(300)))
