"""What `cmake --install` puts where, and that the binary needs none of it."""

import os
import re
import shutil
import subprocess

import pytest

from manual import PAGES
from world import BUILD, SOURCE, need

PROFILE = SOURCE / "packaging" / "apparmor" / "belljar"


def test_install_stages_everything_under_destdir(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "/opt/b"],
                   env={**os.environ, "DESTDIR": str(tmp_path)}, check=True)
    prefix = tmp_path / "opt" / "b"
    installed = {str(path.relative_to(prefix)) for path in tmp_path.rglob("*") if path.is_file()}
    assert installed == {
        "bin/belljar",
        "share/bash-completion/completions/belljar",
        "share/belljar/apparmor/belljar",
        "share/belljar/belljar.schema.json",
        "share/cmake/Belljar/BelljarConfig.cmake",
        "share/fish/vendor_completions.d/belljar.fish",
        "share/zsh/site-functions/_belljar",
        *(f"share/man/man{name[-1]}/{name}" for name in PAGES),
    }


def test_the_package_has_the_version_of_the_program():
    changelog = (SOURCE / "packaging" / "debian" / "changelog").read_text()
    version = re.match(r"belljar \((.*?)\)", changelog)[1]
    assert version in subprocess.check_output([BUILD / "belljar", "--version"], text=True).split()
    assert re.search(r"^## (.*)", (SOURCE / "CHANGELOG.md").read_text(), re.M)[1] == version


# This user cannot have been helped by a source tree under /root, and world.bin holds a lone copy.
@pytest.mark.users("user")
def test_the_binary_alone_has_its_presets_plugin_and_audit_library(world):
    shutil.copytree(SOURCE / "tests" / "example", world.project, dirs_exist_ok=True)
    world.own(world.project)
    result, report = world.report("audit", "--", "python3", "-m", "pytest",
                                  env={"RUN_EFFORT": "high", "PYENV_VERSION": "system"})
    assert result.returncode == 123, result.stderr
    assert [write["test"] for write in report["blocked"] if write["ledger"]] == [
        "tests/test_monitor.py::test_alert"]
    assert ("RUN_EFFORT", "withheld") in {(read["name"], read["state"]) for read in report["reads"]}
    result = world.run("--", "printenv", "PYENV_VERSION", env={"PYENV_VERSION": "system"})
    assert result.stdout == "system\n"


@pytest.mark.hosts("namespaces")
def test_the_demo_shows_the_four_incidents(world):
    for part in ("packaging", "tests/example"):
        shutil.copytree(SOURCE / part, world.project / part)
    result = world.bare("packaging/demo.sh", "belljar")
    summaries = re.findall(r"^-- exit status (\d+);.*: (\d+);.*: (\d+)$", result.stdout, re.M)
    assert summaries == [("1", "1", "1"), ("123", "0", "0"), ("0", "0", "0")], result.stdout
    assert re.findall(r"^-- pages sent: (\d+)$", result.stdout, re.M) == ["1", "0", "0"]


def test_the_apparmor_profile_parses():
    parser = shutil.which("apparmor_parser", path="/usr/sbin:/sbin")
    need(parser, "apparmor_parser")
    profile = PROFILE.read_text()
    if re.search(r"version [0-3]\.", subprocess.check_output([parser, "--version"], text=True)):
        # The userns rule came with AppArmor 4, so an older parser can check only the rest.
        profile = profile.replace("abi/4.0", "abi/3.0").replace("  userns,\n", "")
    result = subprocess.run([parser, "--skip-kernel-load", "--skip-cache", "--names"],
                            input=profile, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (0, "belljar\n"), result.stderr


def test_bootstrap_refuses_what_it_does_not_know():
    for words in ([], ["instal"], ["test", "extra"]):
        result = subprocess.run([SOURCE / "packaging" / "bootstrap.sh", *words],
                                capture_output=True, text=True, check=False)
        assert result.returncode == 2 and result.stderr.startswith("usage:")


def test_a_cross_build_asks_for_the_libraries_that_belljar_is_built_with(tmp_path):
    (tmp_path / "apt-get").write_text('#!/bin/sh\ncase $* in *install*) echo "$@"; exit 1; esac\n')
    (tmp_path / "apt-get").chmod(0o755)
    asked = subprocess.run([SOURCE / "packaging/arm64.sh", "configure", tmp_path / "build"],
                           env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, capture_output=True,
                           text=True, check=False).stdout.split()
    assert {"libcli11-dev", "libseccomp-dev", "nlohmann-json3-dev"} <= set(asked)
    assert "junit5" not in asked
