"""`belljar audit` in real containers whose shells and C libraries are not this machine's."""

import os
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from auditing import audit, build, canaries, names, tool, unobserved
from container import Container
from test_audit_runtimes import BASH_READS, SHELL_READS
from tools import TOOLS
from world import need

pytestmark = [pytest.mark.hosts("docker"), pytest.mark.users("root")]


class Image(Container):
    """Its /usr has only what the test puts there."""

    def configuration(self, command: Any, env: Any, cwd: Any) -> Any:
        settings = super().configuration(command, env, cwd)
        settings["mounts"] = [each for each in settings["mounts"]
                              if each["destination"] not in ("/usr", "/etc")]
        return settings


@pytest.fixture
def world(request: pytest.FixtureRequest, stage: Path) -> Iterator[Image]:
    need(os.geteuid() == 0, "root")
    made = Image(stage, *request.param)
    yield made
    made.close()


@pytest.mark.parametrize("release", os.environ.get("BELLJAR_TEST_RELEASES", "trixie").split())
def test_the_shells_of_newer_debian_releases_are_observed(world: Image, release: str) -> None:
    """Debian 13's dash calls __isoc23_strtoimax, and forky has bash 5.3 or later."""
    need((TOOLS / release / ".installed").exists(), f"{release}; run tests/install_tools.sh")
    shutil.copytree(TOOLS / release / "usr", world.image / "usr", symlinks=True)
    for program in "cat", "printenv":
        shutil.copy(tool(program), world.image / "usr/bin")
    for shell, text, expected in [("dash", SHELL_READS, "ABCDEFGHIJKLMN"),
                                  ("bash", SHELL_READS + BASH_READS, "ABCDEFGHIJKLMNOPQRSTU")]:
        command = ["--", shell, world.write("run.sh", text + "    true\n")]
        result, report = audit(world, "--all", *command)
        assert (names(report), report["unobserved"]) == (set(expected), [])
        assert result.stdout == world.run(*command).stdout


def test_a_busybox_root_runs_as_it_does_bare(world: Image) -> None:
    programs, libraries = world.image / "usr/bin", world.image / "usr/lib"
    programs.mkdir(parents=True)
    libraries.mkdir()
    shutil.copy(tool("busybox"), programs / "sh")
    shutil.copy(f"/lib/ld-musl-{platform.machine()}.so.1", libraries)
    source = world.write("show.c", """
        int puts(const char*);
        char* getenv(const char*);
        int main(void) { return puts(getenv("M_A")) < 0; }
        """)
    build("musl-gcc", source, "-o", programs / "show")
    command = ["--pass", "M_A", "--", "sh", "-c", "show; show"]
    result, report = audit(world, *command, env=canaries("A"))
    assert result.stdout == "canary-a\n" * 2
    assert unobserved(report) == {"sh": "statically linked", "show": "linked against musl"}
    for condition in "date", "listing", "disk":
        result = world.run("run", "--condition", condition, *command, env=canaries("A"))
        assert (result.returncode, result.stdout) == (0, "canary-a\n" * 2), result.stderr
        assert "cannot reach" in result.stderr
