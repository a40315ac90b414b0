"""Packages the binary under test, and installs the packages as belljar-install(7) says.

PYTEST_DONT_REWRITE: the tests import this module before they name it as a plugin.
"""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from manual import displays, page
from world import BUILD, SOURCE, need

VERSION = subprocess.check_output([BUILD / "belljar", "--version"], text=True).split()[1]


def recipe(start):
    [found] = [text for text in displays(page("belljar-install.7")) if text.startswith(start)]
    return found


def for_this_machine(text):
    if platform.machine() == "aarch64":
        return text.replace("x86_64", "aarch64").replace("x64", "arm64").replace("amd64", "arm64")
    return text


def shell(script, cwd, **env):
    result = subprocess.run(["sh", "-ec", for_this_machine(script)], cwd=cwd, text=True,
                            env={**os.environ, **{name: str(env[name]) for name in env}},
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    assert result.returncode == 0, result.stdout
    return result.stdout


def pip_install(command, venv, cwd, **env):
    """Runs `pip install ...` offline in a new virtualenv that sees the system's pytest."""
    need(subprocess.run([sys.executable, "-c", "import pip"], check=False).returncode == 0, "pip")
    subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv],
                   check=True)
    shell(f'"$PYTHON" -m {command}', cwd, PYTHON=venv / "bin/python", PIP_NO_INDEX=1,
          PIP_NO_CACHE_DIR=1, PIP_DISABLE_PIP_VERSION_CHECK=1, **env)


def copy_example(world):
    shutil.copytree(SOURCE / "tests/example", world.project, dirs_exist_ok=True)
    world.own(world.project)


@pytest.fixture(scope="session")
def packages(stage):
    need(shutil.which("dpkg-gencontrol"), "dpkg-dev")
    subprocess.run([sys.executable, SOURCE / "packaging/dist.py", "packages", BUILD,
                    stage / "dist"], check=True)
    return stage / "dist"
