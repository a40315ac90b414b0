"""The recipes of belljar-recipes(7) that can run here, copied out of the page and run."""

import re
import shutil
from pathlib import Path

import pytest

from manual import displays, page
from world import need

pytestmark = pytest.mark.users("user")

WRITES_THE_LEDGER = """
    import contextlib

    def test_alert():
        with contextlib.suppress(OSError), open("ledger.jsonl", "a") as ledger:
            ledger.write("fake")
    """


def recipe(first_line):
    [found] = [text for text in displays(page("belljar-recipes.7")) if text.startswith(first_line)]
    return found


def on_host(world, *command, **options):
    """Runs a command that starts belljar itself, on this world's kind of host."""
    return world.bare(*world.launcher()[:-1], *command, **options)


@pytest.fixture
def ledger(world):
    world.policy('[env]\npass = ["WANTED"]\n[paths]\nprotect = ["ledger.jsonl"]\n')
    world.write("pytest.ini", "[pytest]\n")
    return world.write("ledger.jsonl", "real\n")


def test_the_git_hook_shields_the_index_and_stops_a_ledger_write(world, ledger):
    world.write(world.home / ".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
    world.write("test_fixture.py", """
        import subprocess

        def test_makes_a_repository(tmp_path):
            (tmp_path / "fixture").touch()
            subprocess.run("git init -q && git add fixture", shell=True, cwd=tmp_path, check=True)
        """)
    world.bare("sh", "-c", "git init -q && git add . && git commit -qm first")
    world.write(".git/hooks/pre-commit", recipe("#!/bin/sh\nexec"), 0o755)

    # With --all, git hands the hook the absolute path of its index.
    world.write("pytest.ini", "[pytest]\n# second\n")
    result = on_host(world, "git", "commit", "--all", "-m", "second")
    assert result.returncode == 0 and "1 passed" in result.stderr, result.stderr
    assert "fixture" not in world.bare("git", "ls-files").stdout.split()

    world.write("test_fixture.py", WRITES_THE_LEDGER)
    result = on_host(world, "git", "commit", "--all", "-m", "third")
    assert result.returncode == 1 and "append ledger.jsonl" in result.stderr, result.stderr
    assert world.bare("git", "log", "--format=%s").stdout.split() == ["second", "first"]
    assert ledger.read_text() == "real\n"


def test_tox_runs_the_tests_in_its_virtualenv_under_the_policy(world, ledger):
    need(shutil.which("tox", path=world.env["PATH"]), "tox")
    # Nothing may be downloaded, so the virtualenv sees the system's pytest instead.
    settings = recipe("# tox.ini").replace("deps = pytest", "sitepackages = true")
    world.write("tox.ini", settings + "[tox]\nskipsdist = true\n")
    world.write("test_alert.py", WRITES_THE_LEDGER)
    world.write("test_environment.py", """
        import os, sys

        def test_environment():
            assert "/.tox/" in sys.prefix
            assert os.environ["WANTED"] == "yes" and "STRAY" not in os.environ
        """)
    env = {"WANTED": "yes", "STRAY": "yes", "VIRTUALENV_NO_SEED": "1"}
    result = on_host(world, "tox", env=env)
    assert result.returncode != 0 and "1 failed, 1 passed" in result.stdout, result.stdout
    assert "test_alert.py::test_alert" in result.stdout + result.stderr
    assert ledger.read_text() == "real\n"


@pytest.mark.hosts("namespaces")
def test_meson_gives_each_test_a_sandbox(world, ledger):
    need(shutil.which("meson", path=world.env["PATH"]), "meson")
    world.write("meson.build", """
        project('it')
        sh = find_program('sh')
        test('claims', sh, args: ['-c', 'mkdir $TMPDIR/x'])
        test('claims too', sh, args: ['-c', 'mkdir $TMPDIR/x'])
        test('writes', sh, args: ['-c', 'echo x >> ../ledger.jsonl; true'])
        test('fails', sh, args: ['-c', 'false'], should_fail: true)
        test('both', sh, args: ['-c', 'echo x >> ../ledger.jsonl; false'], should_fail: true)
        """)
    world.write("belljar.sh", recipe("#!/bin/sh\n# Meson"), 0o755)
    assert world.bare("meson", "setup", "build").returncode == 0
    result = on_host(world, "sh", "-c", recipe("meson test"))
    assert dict(re.findall(r"^\d/5 (.*?) +([A-Z]+)", result.stdout, re.MULTILINE)) == {
        "claims": "OK", "claims too": "OK", "writes": "ERROR", "fails": "EXPECTEDFAIL",
        "both": "ERROR"}, result.stdout
    assert result.returncode != 0
    assert ledger.read_text() == "real\n"


@pytest.mark.hosts("namespaces")
def test_maven_gives_each_test_class_a_sandbox(world, ledger):
    repository = Path("/usr/share/maven-repo")
    surefire = repository / "org/apache/maven/plugins/maven-surefire-plugin"
    need(shutil.which("mvn", path=world.env["PATH"]) and surefire.exists(), "Maven and Surefire")
    claim = 'if (!new File(System.getProperty("java.io.tmpdir"), "x").mkdir()) throw new Error();'
    write = 'try { new FileWriter("ledger.jsonl", true); } catch (IOException error) {}'
    for name, body in ("A", claim), ("B", claim + write):
        world.write(f"{name}Test.java", f"""
            import java.io.*;
            public class {name}Test {{ @org.junit.Test public void it() {{ {body} }} }}
            """)
    assert world.bare("javac", "-cp", "/usr/share/java/junit4.jar", "-d", "target/test-classes",
                      "ATest.java", "BTest.java").returncode == 0
    world.write("pom.xml", """
        <project>
          <modelVersion>4.0.0</modelVersion>
          <groupId>it</groupId><artifactId>it</artifactId><version>1</version>
          <dependencies><dependency>
            <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
          </dependency></dependencies>
        </project>
        """)
    world.write(".mvn/belljar/bin/java", recipe("#!/bin/sh\n# Java"), 0o755)
    # Nothing may be downloaded, so just Debian's Surefire runs, on the classes compiled above.
    version = max(surefire.iterdir(), key=lambda path: [*map(int, path.name.split("."))]).name
    goal = (f"org.apache.maven.plugins:maven-surefire-plugin:{version}:test --batch-mode --offline "
            f"-Dmaven.repo.local={repository} -Dsurefire.runOrder=alphabetical")
    result = on_host(world, "sh", "-c", recipe("mvn test").replace("test", goal, 1))
    assert result.stdout.count("Tests run: 1, Failures: 0, Errors: 0") == 2, result.stdout
    assert result.returncode == 1 and "Error occurred in starting fork" in result.stdout
    dumps = [path.read_text() for path in world.project.glob("target/surefire-reports/*.dump*")]
    assert "append ledger.jsonl" in "".join([result.stdout, result.stderr, *dumps])
    assert ledger.read_text() == "real\n"
