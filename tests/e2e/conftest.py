"""Runs each test that takes `world` on each kind of host, as root and as an ordinary user."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from world import BUILD, World, need, remove_tree


def pytest_generate_tests(metafunc):
    def marked(name, default):
        marker = metafunc.definition.get_closest_marker(name)
        return marker.args if marker else default

    if "world" in metafunc.fixturenames:
        cases = [(host, user) for host in marked("hosts", ("namespaces", "docker"))
                 for user in marked("users", ("root", "user"))]
        metafunc.parametrize("world", cases, ids=["-".join(case) for case in cases], indirect=True)


@pytest.fixture(scope="session")
def stage():
    """A directory that every user can read, with the built programs in bin/.

    It is outside /tmp and /var/tmp, which belljar treats differently from the rest of the disk.
    """
    parent = "/var/cache" if os.geteuid() == 0 else BUILD
    path = Path(tempfile.mkdtemp(prefix="belljar-test-", dir=parent))
    path.chmod(0o755)
    shutil.copytree(BUILD / "tests" / "programs", path / "bin")
    shutil.copy(BUILD / "belljar", path / "bin")
    yield path
    remove_tree(path)


@pytest.fixture
def world(request, stage):
    host, user = request.param
    need(user != "root" or os.geteuid() == 0, "root")
    made = World(stage, host, user)
    if request.node.get_closest_marker("loose"):
        made.loosen()
    yield made
    made.close()


@pytest.fixture
def under_tmp(world):
    """A directory of the world's user in the host's /tmp."""
    path = Path(tempfile.mkdtemp(prefix="theirs-", dir="/tmp"))
    world.own(path)
    yield path
    remove_tree(path)
