"""What the command can see and write: the four classes of path, HOME, git and /tmp."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from judge import (ROW, assert_caught, assert_passed, assert_refused, ledger_writes, snapshot,
                   start_paused, tmpfs)
from world import PATIENCE, remove_tree

pytestmark = pytest.mark.loose
with_mounts = pytest.mark.hosts("namespaces")
GIT = "git -c user.name=test -c user.email=test@example.invalid"
VANDAL = """echo x >> {0}/file; touch {0}/new; mkdir {0}/directory; ln -s a {0}/link
    mv {0}/file {0}/moved; rm -f {0}/file {0}/moved; true"""


def make_repository(world, path):
    world.write(path / "file", ROW)
    assert_passed(world.bare("sh", "-c", f"git init -q && git add . && {GIT} commit -qm first",
                             cwd=path))


def test_writes_to_the_project_are_real(world):
    assert_passed(world.sh("mkdir a b && echo x > a/f && ln a/f b/g && mv a/f b/f && rmdir a"))
    assert sorted(snapshot(world.project)) == ["b", "b/f", "b/g"]
    assert (world.project / "b/f").stat().st_uid == world.uid


def test_the_rest_of_the_disk_is_readable_and_unchanged(world):
    world.write(world.outside / "file", ROW)
    (world.project / "door").symlink_to(world.outside)
    before = snapshot(world.outside)
    result = world.sh(f"cat door/file; {VANDAL.format(world.outside)}; {VANDAL.format('door')}")
    assert (result.returncode, result.stdout) == (123, ROW)
    assert snapshot(world.outside) == before


@pytest.mark.parametrize("flags", [["--no-watch"], []], ids=["unwatched", "watched"])
def test_metadata_outside_the_project_is_unchanged_or_a_stated_gap(world, flags):
    file = world.write(world.outside / "file", ROW)
    _, report = world.report("run", *flags, "--", "chmod", "600", file)
    assert file.stat().st_mode & 0o777 == 0o644 or (
        world.backend == "landlock" and flags
        and any("does not block changes to a file's mode" in gap for gap in report["gaps"]))


def test_other_file_systems_are_read_only_too(world):
    with tmpfs(world.mkdir(world.outside / "disk")) as disk, tmpfs(world.mkdir("build")) as build:
        world.sh(f"touch {disk}/new build/new")
        assert (os.listdir(disk), os.listdir(build)) == ([], ["new"])


def test_a_write_rule_makes_writes_real(world):
    file = world.write(world.outside / "results.xml", "")
    cache = world.mkdir(world.home / ".cache/tool")
    world.sh(f"echo x > {file}; touch {cache}/new {world.outside}/beside ~/.cache/beside",
             "--write", file, "--write", "~/.cache/tool")
    assert file.read_text() == "x\n" and os.listdir(world.outside) == ["results.xml"]
    assert sorted(snapshot(world.home)) == [".cache", ".cache/tool", ".cache/tool/new"]


def test_a_missing_write_path_stays_only_if_it_is_written(world):
    assert_passed(world.sh(f"echo x > {world.outside}/r.xml; touch ~/a/b/new",
                           "--write", world.outside / "r.xml", "--write", "~/a/b/",
                           "--write", "~/unused/deep/", "--write", world.outside / "unused.xml"))
    assert sorted(snapshot(world.home)) == ["a", "a/b", "a/b/new"]
    assert os.listdir(world.outside) == ["r.xml"]


def test_a_read_only_path_blocks_writes_and_nothing_more(world):
    vendor = world.write("vendor/file", ROW).parent
    before = snapshot(vendor)
    result, report = world.report("run", "--read-only", "vendor/", "--", "sh", "-c",
                                  f"chmod 600 vendor/file; mv vendor v; {VANDAL.format(vendor)}")
    assert (result.returncode, ledger_writes(report)) == (0, [])
    assert snapshot(vendor) == before


def test_a_read_only_path_cannot_be_created(world):
    assert world.sh("touch missing", "--read-only", "missing").returncode == 1
    assert snapshot(world.project) == {}


def test_the_most_specific_rule_wins(world):
    world.mkdir("a/b/c")
    world.sh("touch f a/f a/b/f a/b/c/f", "--read-only", "a/b/c", "--write", "a/b",
             "--read-only", "a")
    assert sorted(snapshot(world.project)) == ["a", "a/b", "a/b/c", "a/b/f", "f"]


def test_a_private_path_looks_as_it_is_and_forgets_writes(world):
    for name in ["var/file", "var/old/file", "single.txt"]:
        world.write(name, ROW)
    before = snapshot(world.project)
    result = world.sh("""set -e; echo x >> var/file; echo y >> single.txt; rm -r var/old
        mkdir var/old; echo z > not/yet/file; cat var/file single.txt not/yet/file; ls var/old""",
                      "--private", "var/", "--private", "single.txt", "--private", "not/yet/")
    assert assert_passed(result) == f"{ROW}x\n{ROW}y\nz\n"
    assert snapshot(world.project) == before


@with_mounts
@pytest.mark.users("user")
def test_on_an_old_kernel_a_private_directory_can_be_removed(world):
    world.write("var/old/file", ROW)
    before = snapshot(world.project)
    result = world.bare(
        "setarch", "--uname-2.6", *world.launcher(), "--private", "var/", "--", "sh", "-c",
        "rm -r var/old && mkdir var/old && touch var/old/new && echo var/old/*")
    assert (assert_passed(result), snapshot(world.project)) == ("var/old/new\n", before)


def test_runs_that_overlap_make_nothing_for_a_missing_private_path(world):
    first, second = (start_paused(world, "touch a/b/file", "--private", "a/b/") for _ in range(2))
    assert snapshot(world.project) == {}
    for process in first, second:
        _, errors = process.communicate("\n", timeout=PATIENCE)
        assert process.returncode == 0, errors
    assert snapshot(world.project) == {}


def test_a_missing_write_path_can_be_locked(world):
    assert_passed(world.sh("mkdir ~/cache && flock -n ~/tool.lock flock -n ~/cache true",
                           "--write", "~/tool.lock", "--write", "~/cache/"))
    assert sorted(snapshot(world.home)) == ["cache", "tool.lock"]


def test_the_real_home_never_changes(world):
    world.write(world.home / "file", ROW)
    before = snapshot(world.home)
    assert assert_passed(world.sh(f"cat ~/file; echo x > ~/.apprc; {VANDAL.format('~')}")) == ROW
    assert snapshot(world.home) == before


@pytest.mark.parametrize("mode, seen", [("private", f"{ROW}x\n"), ("read-only", ROW),
                                        ("empty", "x\n")])
def test_home_modes(world, mode, seen):
    settings = world.write(world.home / ".apprc", ROW)
    world.policy(f'[paths]\nhome = "{mode}"\n')
    assert assert_passed(world.sh("echo x >> ~/.apprc; cat ~/.apprc")) == seen
    assert settings.read_text() == ROW


@pytest.mark.hosts("docker")
def test_without_mounts_an_empty_home_is_given_and_the_real_one_is_a_stated_gap(world):
    world.write(world.home / ".apprc", ROW)
    world.policy('[paths]\nhome = "empty"\n')
    result, report = world.report("run", "--", "sh", "-c", "find ~/ -type f")
    assert assert_passed(result) == ""
    assert any("the real HOME stays readable" in gap for gap in report["gaps"])


@pytest.mark.parametrize("mode", ["private", "read-only", "empty"])
def test_a_project_in_home_is_real(world, mode):
    project = world.write(world.home / "src/app/belljar.toml",
                          f'strict = false\npaths.home = "{mode}"').parent
    world.sh("touch made ../beside", cwd=project)
    assert sorted(snapshot(world.home / "src")) == ["app", "app/belljar.toml", "app/made"]


def test_a_home_with_a_mount_in_it_stays_readable_and_unchanged(world):
    with tmpfs(world.mkdir(world.home / "disk")) as disk:
        world.write(disk / "file", ROW)
        before = snapshot(world.home)
        result = world.sh(f"cat ~/disk/file; {VANDAL.format('~')}; {VANDAL.format('~/disk')}")
        assert assert_passed(result) == ROW
        assert snapshot(world.home) == before


@pytest.mark.parametrize("home", ["/", "", "relative", "{root}/absent", "{root}/link/"])
def test_an_odd_home_does_not_stop_a_run(world, home):
    (world.root / "link").symlink_to("home")
    world.policy("")
    result = world.sh(f"touch made {world.home}/x {world.outside}/x; true",
                      env={"HOME": home.format(root=world.root)})
    assert result.returncode == 123
    assert (world.project / "made").exists()
    assert snapshot(world.home) == snapshot(world.outside) == {}


def test_home_is_not_taken_for_a_project(world):
    (world.root / "belljar.toml").unlink()
    for place in world.home, world.root, "/":
        assert_refused(world.sh("echo started", cwd=place), "--write")


def test_awkward_characters_in_paths_are_only_characters(world):
    home = world.mkdir(world.root / "h,o:m\\e =\"é\n")
    project = world.write(home / "p[1]*${x}/state/ledger", ROW).parents[1]
    world.write(project / "belljar.toml", 'strict = false\npaths.protect = ["state/ledger"]')
    result, report = world.report("run", "--", "sh", "-c", "touch made ~/x state/ledger",
                                  cwd=project, env={"HOME": str(home)})
    assert_caught(result, report, project / "state/ledger")
    assert (project / "made").exists() and not (home / "x").exists()


def test_the_project_is_the_git_top_level(world):
    make_repository(world, world.project)
    below = world.mkdir("below")
    result = world.sh("touch ../made && git status --short && pwd", "--write", "../made",
                      cwd=below)
    assert assert_passed(result) == f"?? ../made\n{below}\n"


def test_git_is_read_only_until_asked_for(world):
    make_repository(world, world.project)
    before = snapshot(world.project / ".git")
    commit = f"{GIT} commit -q --allow-empty -m second"
    assert world.sh(commit).returncode != 0
    assert snapshot(world.project / ".git") == before
    assert_passed(world.sh(commit, "--preset", "git-write"))
    assert world.bare("git", "rev-list", "--count", "HEAD").stdout == "2\n"


def test_a_worktree_of_a_repository_under_tmp_works(world, under_tmp):
    make_repository(world, under_tmp)
    tree = world.project / "tree"
    assert_passed(world.bare("git", "worktree", "add", "-q", tree, cwd=under_tmp))
    assert assert_passed(world.sh("git log --format=%s && git status -s", cwd=tree)) == "first\n"


def test_git_write_reaches_a_worktrees_repository(world):
    make_repository(world, world.outside)
    tree = world.project / "tree"
    assert_passed(world.bare("git", "worktree", "add", "-q", tree, cwd=world.outside))
    assert_passed(world.sh(f"{GIT} commit -q --allow-empty -m second", "--preset", "git-write",
                           cwd=tree))
    assert world.bare("git", "rev-list", "--count", "HEAD", cwd=tree).stdout == "2\n"


def test_a_project_under_tmp_works(world, under_tmp):
    ledger = world.write(under_tmp / "ledger", ROW)
    world.write(under_tmp / "belljar.toml", "strict = false")
    result, report = world.report("run", "--protect", "ledger", "--", "sh", "-c",
                                  f"pwd; touch {under_tmp}/made ledger", cwd=under_tmp)
    assert_caught(result, report, ledger)
    assert result.stdout == f"{under_tmp}\n" and (under_tmp / "made").exists()


def test_a_home_and_a_ledger_under_tmp_are_seen(world, under_tmp):
    settings = world.write(under_tmp / "home/.apprc", ROW)
    ledger = world.write(under_tmp / "state/ledger", ROW)
    result, report = world.report(
        "run", "--protect", ledger, "--", "sh", "-c",
        f"cat ~/.apprc {ledger}; echo x > ~/.apprc; echo x > {ledger}",
        env={"HOME": str(settings.parent)})
    assert_caught(result, report, ledger)
    assert result.stdout == settings.read_text() + ledger.read_text() == ROW * 2


def test_a_virtualenv_under_tmp_works(world, under_tmp):
    assert_passed(world.bare("python3", "-m", "venv", "--without-pip", under_tmp))
    show = ["-c", "import sys; print(sys.prefix)"]
    activated = {"PATH": f"{under_tmp}/bin:{world.env['PATH']}"}
    assert assert_passed(world.run("--", "python", *show, env=activated)) == f"{under_tmp}\n"
    assert assert_passed(world.run("--", under_tmp / "bin/python", *show)) == f"{under_tmp}\n"


def test_a_command_directly_in_tmp_works(world):
    with tempfile.NamedTemporaryFile(dir="/tmp", delete=False) as file:
        shutil.copy("/bin/echo", file.name)
    try:
        assert assert_passed(world.run("--", file.name, "hello")) == "hello\n"
    finally:
        os.remove(file.name)


@pytest.mark.parametrize("shared", ["/tmp", "/var/tmp", "/dev/shm"])
def test_temporary_directories_are_writable_and_private(world, shared):
    with tempfile.TemporaryDirectory(dir=shared) as theirs:
        world.own(Path(theirs))
        result = world.sh(f"ls -d {theirs}; mkdir -p {theirs} && touch {theirs}/new")
        assert (assert_passed(result), os.listdir(theirs)) == ("", [])


def test_the_users_runtime_directory_is_hidden(world):
    world.write(world.outside / "agent", "")
    result = world.sh(f"ls -A {world.outside}; true", env={"XDG_RUNTIME_DIR": str(world.outside)})
    assert assert_passed(result) == ""


@pytest.mark.users("root")
def test_root_keeps_its_powers_over_files(world):
    theirs = world.write("theirs", ROW, 0o600)
    os.chown(theirs, 1234, 1234)
    result = world.sh("cat theirs && chown 4321 theirs && setpriv --reuid 1234 id -u")
    assert (assert_passed(result), theirs.stat().st_uid) == (f"{ROW}1234\n", 4321)


@pytest.mark.users("root")
def test_root_cannot_undo_the_mounts(world):
    world.sh(f"mount -o remount,bind,rw $(stat -c %m {world.outside}); umount -l ~; "
             f"touch {world.outside}/new ~/new")
    assert snapshot(world.outside) == snapshot(world.home) == {}


def test_keep_leaves_the_private_directories_and_says_where(world):
    result = world.sh("echo kept > $TMPDIR/file; echo $TMPDIR", "--keep", "--quiet")
    kept = Path(assert_passed(result).strip())
    try:
        assert_passed(world.sh("true", "--backend", "landlock"))
        assert (kept / "file").read_text() == "kept\n"
        assert str(kept.parent) in result.stderr
    finally:
        remove_tree(kept.parent)
