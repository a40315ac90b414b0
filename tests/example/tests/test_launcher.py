import os
import subprocess
from pathlib import Path

LAUNCHER = Path(__file__).resolve().parents[1] / "launch.sh"


def launch(job, **variables):
    env = os.environ.copy()
    env.update(variables)
    return subprocess.check_output(["bash", LAUNCHER, job], env=env, text=True).strip()


def test_default_effort():
    assert launch("index") == "worker --job index --effort medium"


def test_chosen_effort():
    assert launch("index", RUN_EFFORT="low") == "worker --job index --effort low"
