"""The four packages, installs from git, the GitHub action and the recipes of belljar-install(7)."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import sys
import threading

import pytest

from manual import PAGES
from packages import VERSION, copy_example, for_this_machine, pip_install, recipe, shell
from tools import tool
from world import BUILD, SOURCE, need

pytest_plugins = ["packages"]
pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

TARBALL = for_this_machine(f"belljar-{VERSION}-linux-x86_64.tar.gz")


def documented(tool, start="tar "):
    [line] = [line for line in recipe(start).splitlines() if line.startswith(tool)]
    return line


def npm_install(command, project, **env):
    need(shutil.which("npm"), "npm")
    (project / "package.json").write_text("{}")
    shell(command + " --offline --no-audit --no-fund", project, npm_config_cache=project / "cache",
          npm_config_update_notifier="false", **env)
    return project / "node_modules/.bin/belljar", project / "node_modules/belljar"


def check_installed(world, packages, program, prefix):
    """The command is the tarball's binary itself, has its manual, and catches the example."""
    assert program.read_bytes() == subprocess.check_output(
        ["tar", "-xOf", packages / TARBALL, "--wildcards", "*/bin/belljar"])
    assert {path.name.removesuffix(".gz") for path in prefix.glob("**/share/man/*/*")} == {*PAGES}
    copy_example(world)
    ledger = (world.project / "state/alerts.jsonl").read_text()
    result = world.bare(program, "--", "python3", "-m", "pytest", env={"PATH": "/usr/bin:/bin"})
    assert result.returncode == 123 and "test_alert" in result.stderr, result.stderr
    assert (world.project / "state/alerts.jsonl").read_text() == ledger


def test_the_sums_cover_four_packages_that_are_made_the_same_each_time(packages, tmp_path):
    assert shell("sha256sum --check SHA256SUMS", packages).count(": OK") == 4
    subprocess.run([sys.executable, SOURCE / "packaging/dist.py", "packages", BUILD, tmp_path],
                   check=True, umask=0o077)
    assert (tmp_path / "SHA256SUMS").read_text() == (packages / "SHA256SUMS").read_text()


def test_the_tarball(world, packages):
    prefix = world.mkdir(world.outside / ".local")
    shell(documented("tar"), packages, HOME=world.outside)
    check_installed(world, packages, prefix / "bin/belljar", prefix)
    sections = shell("readelf --sections bin/belljar", prefix)
    assert ".text" in sections and not re.search(r"\.symtab|\.interp|\.debug", sections)


def test_the_wheel(world, packages):
    pip_install(documented("pip"), world.outside, packages)
    check_installed(world, packages, world.outside / "bin/belljar", world.outside)
    shell("bin/python -m pip uninstall --yes belljar", world.outside)
    assert [path for path in world.outside.rglob("*belljar*") if path.is_file()] == []


def test_the_npm_package(world, packages):
    command = documented("npm").replace("./", f"{packages}/") + " --ignore-scripts"
    check_installed(world, packages, *npm_install(command, world.outside))


def test_the_debian_package(world, packages):
    (world.outside / "var/lib/dpkg/updates").mkdir(parents=True)
    options = f"--root={world.outside} --log=/dev/null --force-not-root --path-include='*'"
    shell(documented("dpkg").replace("dpkg", f"dpkg {options}"), packages,
          PATH=os.environ["PATH"] + ":/usr/sbin:/sbin")
    check_installed(world, packages, world.outside / "usr/bin/belljar", world.outside)
    assert shell(f"dpkg {options} --verify belljar", packages) == ""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the source as it is now, committed or not."""
    path = tmp_path_factory.mktemp("git") / "belljar"
    shutil.copytree(SOURCE, path, ignore=lambda directory, names: [
        name for name in names if directory == str(SOURCE) and re.match(r"build|\.git$", name)])
    shell("git init -q; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm t",
          path, GIT_CONFIG_GLOBAL="/dev/null")
    return path


def test_pip_installs_from_git(world, packages, repository):
    command = documented("pip", "pip ").replace("/path/to/belljar", str(repository))
    pip_install(command, world.outside, world.outside, BELLJAR_BUILD=BUILD)
    check_installed(world, packages, world.outside / "bin/belljar", world.outside)


def test_npm_installs_from_git(world, packages, repository):
    command = documented("npm", "pip ").replace("/path/to/belljar", str(repository))
    check_installed(world, packages, *npm_install(command, world.outside, BELLJAR_BUILD=BUILD))
    assert f'"version": "{VERSION}"' in (SOURCE / "package.json").read_text()


@pytest.mark.hosts("namespaces", "docker")
def test_pre_commit_stops_a_commit_whose_tests_write_the_ledger(world):
    need(shutil.which("pre-commit", path=world.env["PATH"]), "pre-commit")
    copy_example(world)
    world.write(".pre-commit-config.yaml", recipe("# .pre-commit-config.yaml"))
    world.write(world.home / ".gitconfig", "[user]\nname = t\nemail = t@example.invalid\n")
    world.bare("sh", "-c", "git init -q && git add . && pre-commit install")
    commit = [*world.launcher()[:-1], "git", "commit", "--all", "-m", "first"]
    result = world.bare(*commit)
    assert result.returncode == 1 and "append state/alerts.jsonl" in result.stderr, result.stderr
    (world.project / "tests/test_monitor.py").unlink()
    result = world.bare(*commit)
    assert result.returncode == 0 and "Passed" in result.stderr, result.stderr


@pytest.mark.users("root")
def test_the_copied_binary_protects_a_ledger_in_an_image_with_no_libraries(world, packages):
    need(shutil.which("busybox"), "busybox-static")
    _, source, target = for_this_machine(recipe("# Dockerfile")).splitlines()[1].split()
    shell(f"""
        tar -xf {packages / TARBALL}
        mkdir -p image{target} image/bin image/dev image/proc image/tmp image/src
        cp {source} image{target}
        cp "$(command -v busybox)" image/bin/sh
        echo real > image/src/ledger""", world.project)
    result = world.bare("unshare", "--mount", "sh", "-ec", f"""
        mount --rbind /dev image/dev
        mount --rbind /proc image/proc
        exec unshare --root image --wd /src {target}belljar --protect ledger -- sh -c ': >ledger'
        """)
    assert result.returncode == 123, result.stderr
    assert (world.project / "image/src/ledger").read_text() == "real\n"


def test_actionlint_accepts_the_workflow_and_the_action(tmp_path):
    actionlint = tool("actionlint/bin/actionlint")
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows").mkdir(parents=True)
    shutil.copy(SOURCE / "action.yml", tmp_path)
    workflow = recipe("# .github/workflows/test.yml").replace("OWNER/belljar@COMMIT", "./")

    def lint(text):
        (tmp_path / ".github/workflows/test.yml").write_text(text)
        return subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)

    result = lint(workflow)
    assert result.returncode == 0, result.stdout + result.stderr
    assert 'missing input "sha256"' in lint(workflow.replace("sha256:", "#")).stdout


@pytest.fixture
def action(world, packages):
    """Runs the action's step on a runner whose sudo and sysctl are stand-ins."""
    step = re.search(r"run: '(.*)'", (SOURCE / "action.yml").read_text())[1]
    shutil.copytree(SOURCE / "packaging", world.outside / "packaging")
    world.write("tools/sysctl", '#!/bin/sh\necho "$RESTRICTED"\n', 0o755)
    world.write("tools/sudo", '#!/bin/sh\necho "sudo $*"\nexit "$SUDO_STATUS"\n', 0o755)
    [line] = [line for line in (packages / "SHA256SUMS").open() if TARBALL in line]
    usual = {"TARBALL": packages / TARBALL, "SHA256": line.split()[0], "NAMESPACES": "true",
             "RESTRICTED": 1, "SUDO_STATUS": 0, "GITHUB_ACTION_PATH": world.outside,
             "GITHUB_PATH": world.home / "path", "RUNNER_TEMP": world.mkdir(world.root / "a temp"),
             "PATH": f"{world.project}/tools:/usr/bin:/bin"}
    return lambda **given: world.bare(
        "bash", "-c", step, env={name: str(value) for name, value in {**usual, **given}.items()})


def test_the_action_installs_from_a_url(world, packages, action):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=packages)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        result = action(TARBALL=f"http://127.0.0.1:{server.server_port}/{TARBALL}")
    assert result.returncode == 0, result.stdout + result.stderr
    directory = world.root / (world.home / "path").read_text().removesuffix("\n")
    check_installed(world, packages, directory / "belljar", directory.parent)


@pytest.mark.parametrize("script", [
    "sh writes", "sh writes\n", "true && sh writes", "true\nsh 'writes'", "exec sh writes"])
def test_the_action_runs_all_of_its_input_inside_and_reports_it(world, action, script):
    ledger = world.write("ledger", "real")
    world.write("writes", "echo x >> ledger; echo CI=$CI\n")
    result = action(RUN=script, OPTIONS="--preset ci\n--protect ledger", CI="true",
                    GITHUB_STEP_SUMMARY=world.home / "summary")
    assert (result.returncode, ledger.read_text()) == (123, "real"), result.stderr
    assert "CI=true" in result.stdout and re.search("^::error .*append ledger", result.stdout, re.M)
    assert "append ledger" in (world.home / "summary").read_text()


def test_the_action_lifts_the_restriction_only_where_it_may(action):
    lifted = "sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"
    assert lifted in action().stdout
    for result in (action(RESTRICTED=0), action(NAMESPACES="false")):
        assert result.returncode == 0 and lifted not in result.stdout
    result = action(SUDO_STATUS=1)
    assert result.returncode == 0 and "::notice::" in result.stdout


@pytest.mark.parametrize("given, reason", [
    ({"SHA256": "0" * 64}, "sum is"), ({"SHA256": ""}, "sha256"), ({"TARBALL": ""}, "tarball"),
    ({"TARBALL": "missing"}, "cannot get"), ({"NAMESPACES": "no"}, "true or false")])
def test_the_action_unpacks_nothing_that_it_has_not_checked(world, action, given, reason):
    result = action(**given)
    assert result.returncode == 1 and re.match(f"::error::.*{reason}", result.stdout), result.stdout
    assert not (world.home / "path").exists() and not list(world.root.glob("a temp/*/bin"))
