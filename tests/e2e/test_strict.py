"""By default the checkout and HOME are allowlists, with one verdict on both backends."""

import os
import re

import pytest

from judge import ROW, assert_caught, assert_passed, follow_advice, ledger_writes, snapshot
from world import need

GIT = "git -c user.name=test -c user.email=test@example.invalid"
one_user = pytest.mark.users("user")


@pytest.fixture(autouse=True)
def strict(world):
    world.policy("strict = true\n")


def run(world, script, *flags, **options):
    return world.report("run", *flags, "--", "sh", "-c", f"exec 2> /dev/null; {script}; true",
                        **options)


def assert_silent(result):
    assert (result.returncode, result.stderr) == (0, ""), result
    return result.stdout


def assert_only_discards(result):
    assert result.returncode == 0 and result.stderr.startswith("belljar: discarded the writes")
    assert result.stderr.count("belljar:") == 1
    return result.stdout


def commit(world, path):
    assert_passed(world.bare("sh", "-c", f"git init -q && git add . && {GIT} commit -qm first",
                             cwd=path))


def test_undeclared_damage_is_blocked_and_fails_its_test(world):
    for name in "journal/old.jsonl", "tasks/real.md", "app.py":
        world.write(name, "")
    world.write("test_app.py", """
        import contextlib, os
        def swallow(call, *arguments):
            with contextlib.suppress(OSError):
                call(*arguments)
        def test_append(): swallow(open, "journal/new.jsonl", "a")
        def test_create(): swallow(open, "tasks/fake.md", "x")
        def test_delete(): swallow(os.remove, "app.py")
        def test_sound(tmp_path): (tmp_path / "file").write_text(os.environ["BELLJAR"])
    """)
    world.write("pytest.ini", "")
    before = snapshot(world.project)
    result, report = world.report("run", "--", "python3", "-m", "pytest", "-q")
    assert result.returncode == 123 and "3 failed, 1 passed" in result.stdout
    assert {(each["test"], each["path"]) for each in report["blocked"]} == {
        (f"test_app.py::test_{test}", str(world.project / path)) for test, path in
        [("append", "journal/new.jsonl"), ("create", "tasks/fake.md"), ("delete", "app.py")]}
    assert "create tasks/fake.md" in result.stdout and '"tasks/fake.md"' in result.stderr
    assert {name: facts for name, facts in snapshot(world.project).items()
            if "cache" not in name} == before


@one_user
@pytest.mark.parametrize("script", [
    "echo x >> old/file", "touch old/new", "mkdir -p a/b; touch a/b/c", "rm old/file",
    "chmod 600 old/file", "mv old/file old/moved", "touch 'old/a \"[b]\\ é'", "touch '~'",
    "touch {outside}/new", "echo x >> {outside}/file", "rm {outside}/file",
    "mkdir {outside}/new", "touch .git/new"])
def test_the_line_that_a_refusal_gives_allows_it(world, script):
    world.write("old/file", ROW)
    world.write(world.outside / "file", ROW)
    world.mkdir(".git")
    before = snapshot(world.root)
    script = script.format(outside=world.outside)
    refused = world.sh(script)
    assert refused.returncode == 123 and snapshot(world.root) == before
    follow_advice(world, refused)
    assert_silent(world.sh(script))


@one_user
def test_a_name_that_changes_gets_the_command_that_drafts_its_glob(world):
    script = "name=$(mktemp -p . tmp-XXXXXX) && rm $name"
    assert "`belljar init -- COMMAND`" in world.sh(script).stderr
    (world.project / "belljar.toml").unlink()
    assert_passed(world.run("init", "--strict", "--", "sh", "-c", script))
    assert_silent(world.sh(script))


def test_write_globs_cover_files_that_do_not_exist_yet(world):
    world.policy('strict = true\npaths.write = ["reports/deep/", "tests/tmp_*", "test.db"]\n')
    world.write("tests/data", ROW)
    assert_silent(world.sh("""set -e; mkdir -p reports/deep/er tests/tmp_1; touch test.db-wal
        cp tests/data tests/tmp_1/a; mv tests/tmp_1 reports/deep/"""))
    assert (world.project / "reports/deep/tmp_1/a").read_text() == ROW
    assert_caught(*run(world, "touch reports/beside; mv tests/data tests/tmp_2"),
                  world.project / "reports/beside", world.project / "tests/data")


@one_user
def test_no_link_in_a_listed_path_is_a_way_out(world):
    source = world.write("source", ROW)
    result, report = run(world, """mkdir out; ln source out/hard; echo x >> out/hard
        ln -s ../source out/soft; echo x >> out/soft; echo x >> /dev/fd/3 3< source""",
                         "--write", "out/")
    assert_caught(result, report, source)
    assert source.read_text() == ROW


@one_user
def test_protect_wins_and_read_only_only_blocks(world):
    ledger, vendor = world.write("out/ledger", ROW), world.write("vendor/file", ROW)
    flags = ["--write", "out/", "--protect", ledger, "--read-only", "vendor/"]
    assert_caught(*run(world, "echo x >> out/ledger", *flags), ledger)
    assert run(world, "echo x >> vendor/file", *flags)[0].returncode == 0
    assert ledger.read_text() == vendor.read_text() == ROW


@one_user
def test_the_policy_and_the_known_file_are_never_writable(world):
    assert_caught(*run(world, "echo > belljar.toml; touch belljar.known made", "--write", "."),
                  world.project / "belljar.toml", world.project / "belljar.known")
    assert sorted(os.listdir(world.project)) == ["belljar.toml", "made"]


@one_user
def test_what_permissions_forbid_anyway_is_no_alarm(world):
    script = "touch /etc/belljar-test 2>&1; true"
    assert assert_silent(world.sh(script)) == world.bare("sh", "-c", script,
                                                         env={"LANG": "C.UTF-8"}).stdout


def test_pruning_empty_parents_stops_at_tmpdir(world):
    world.write("test_prune.py", "import os, tempfile\ndef test():\n"
                "    os.removedirs(tempfile.mkdtemp())\n    tempfile.mkdtemp()\n")
    assert "1 passed" in assert_silent(world.run("--", "/usr/bin/python3", "-m", "pytest", "-q"))
    assert_silent(world.sh("rmdir -p --ignore-fail-on-non-empty $(mktemp -d); mktemp"))


def test_a_test_that_asks_before_it_writes_gets_one_answer(world):
    world.mkdir("vendor")
    script = (f'for d in {world.outside} vendor . "$TMPDIR" ~; do '
              'if test -w "$d"; then echo writable; else echo refused; fi; done')
    outside, vendor, project, tmpdir, home = assert_silent(
        world.sh(script, "--read-only", "vendor/")).split()
    assert outside == vendor == "refused"
    assert project == tmpdir == home == "writable"


def test_what_toolchains_merely_try_passes_in_silence(world):
    world.write("module.py", "")
    commit(world, world.project)
    os.utime(world.project / "module.py", (1, 1))
    before = snapshot(world.project / ".git")
    assert_silent(world.sh("""set -e; git status -s; git describe --always --dirty
        git clone -q . "$TMPDIR/c"; python3 -c 'import module'"""))
    assert snapshot(world.project / ".git") == before


def test_home_is_empty_and_writable_and_the_real_one_unchanged(world):
    world.write(world.home / ".gitconfig", "[init]\ndefaultBranch = personal\n")
    before = snapshot(world.home)
    out = assert_only_discards(world.sh("""set -e; find ~/ -type f
        git init -q $TMPDIR/r 2> /dev/null
        cat $TMPDIR/r/.git/HEAD; git config --global a.b c; git config a.b
        mkdir -p ~/.config/app; echo saved > ~/.config/app/c; cat ~/.config/app/c"""))
    assert out.split("\n")[1:] == ["c", "saved", ""] and out.startswith("ref: ")
    assert "personal" not in out and snapshot(world.home) == before


@one_user
@pytest.mark.parametrize("home", ["/", "/no/such/home"])
def test_a_user_without_a_home_gets_one(world, home):
    assert assert_silent(world.sh("echo x > ~/file; cat ~/file", env={"HOME": home})) == "x\n"


def test_an_open_that_namespaces_would_discard_is_no_alarm(world, under_tmp):
    files = [world.write(world.home / ".apprc", ROW), world.write(under_tmp / "log", ROW),
             world.write("var/file", ROW)]
    appends = "; ".join(f"echo x >> {file}" for file in files)
    assert_only_discards(world.sh(f"set -e; mkdir -p {under_tmp}; {appends}", "--private", "var/"))
    assert [file.read_text() for file in files] == [ROW] * 3


def test_what_was_in_tmp_stays_and_new_files_there_work(world, under_tmp):
    world.write(under_tmp / "log", ROW)
    before = snapshot(under_tmp)
    result = world.sh(f"""(rm -rf {under_tmp}; chmod 0 {under_tmp}/log; mv {under_tmp} $TMPDIR
        ln {under_tmp}/log $TMPDIR/hard; echo x >> $TMPDIR/hard) 2> /dev/null
        set -e; d=$(mktemp -d -p /tmp); echo new > $d/a; mv $d $d.b; cat $d.b/a; rm -r $d.b""")
    assert assert_only_discards(result) == "new\n" and snapshot(under_tmp) == before


def test_a_shown_file_is_a_copy_and_a_shown_directory_is_read_only(world):
    world.write(world.home / "dotfiles/gitconfig", "[a]\nb = real\n")
    (world.home / ".gitconfig").symlink_to("dotfiles/gitconfig")
    settings = world.write(world.home / ".config/tool/settings", ROW)
    world.write(world.home / ".config/other", ROW)
    before = snapshot(world.home)
    flags = ["--show", "~/.gitconfig", "--show", "~/.config/tool/", "--show", "~/absent"]
    assert assert_only_discards(world.sh("""set -e; git config a.b; git config --global a.b new
        git config a.b; ls -A ~/.config; cat ~/.config/tool/settings""", *flags)) == (
        f"real\nnew\ntool\n{ROW}")
    assert_caught(*run(world, "echo x >> ~/.config/tool/settings", *flags), settings)
    assert snapshot(world.home) == before


def test_caches_programs_and_ledgers_in_home_are_where_they_were(world):
    world.write(world.home / "tools/lib/greeting", "hello\n")
    world.write(world.home / "tools/bin/greet", '#!/bin/sh\ncat ~/tools/lib/greeting\n', 0o755)
    ledger = world.write(world.home / "ledger.json", ROW)
    result, report = run(world, "greet; echo warm > ~/.cache/tool/entry; echo x >> ~/ledger.json",
                         "--write", "~/.cache/tool/", "--protect", ledger,
                         env={"PATH": f"{world.home}/tools/bin:{world.env['PATH']}"})
    assert_caught(result, report, ledger)
    assert (result.stdout, (world.home / ".cache/tool/entry").read_text()) == ("hello\n", "warm\n")


def test_a_worktrees_main_checkout_is_protected(world):
    ledger = world.write(world.home / "main/state/rows", ROW)
    commit(world, world.home / "main")
    tree = world.home / "tree"
    assert_passed(world.bare("git", "worktree", "add", "-q", tree, cwd=world.home / "main"))
    assert_caught(*run(world, f"git status; echo x >> {ledger}", "--strict", cwd=tree), ledger)
    assert ledger.read_text() == ROW


@one_user
@pytest.mark.parametrize("old_kernel", [False, True], ids=["scoped", "trapped"])
def test_no_signal_reaches_a_process_outside_the_run(world, old_kernel):
    if old_kernel:
        need(os.path.exists("/usr/bin/strace"), "strace")
        words = ["strace", "-o", "/dev/null", "-e",
                 "inject=landlock_create_ruleset:retval=5:when=1", *world.launcher()]
        world.launcher = lambda: words
    outsider = world.spawn("sleep", "999")
    result = world.sh(f"""kill {outsider.pid}; kill -s TERM -- -{outsider.pid}
        sleep 999 & kill $!; wait $!; echo $?
        setsid sh -c 'sleep 999 & kill 0; wait'; echo $?""")
    assert assert_passed(result).split() == ["143", "143"] and outsider.poll() is None


@one_user
def test_the_gaps_of_landlock_are_stated_but_not_printed(world):
    result, report = world.report("run", "--", "true")
    assert_silent(result)
    stated = any("stays readable" in gap for gap in report["gaps"])
    assert stated == (world.backend == "landlock")
    assert re.search(rf"refuse +{world.project} +default", world.run("explain").stdout)


@one_user
def test_without_the_supervisor_the_kernel_refuses_and_belljar_says_what_is_lost(world):
    world.mkdir("out")
    result = world.sh("touch new out/new; true", "--no-watch", "--quiet", "--write", "out/")
    assert sorted(snapshot(world.project)) == ["belljar.toml", "out", "out/new"]
    assert result.returncode == 0 and "Refused writes go unreported" in result.stderr
    assert "listed network (default) is not enforced" in result.stderr


@one_user
def test_a_strict_run_inside_another_reports_its_own_writes(world):
    result, report = world.report("run", "--no-policy", "--watch", "--", "sh", "-c",
                                  "belljar -- touch new 2> /dev/null; echo $?")
    assert (assert_passed(result), ledger_writes(report)) == ("123\n", [])
    assert not (world.project / "new").exists()


@one_user
@pytest.mark.parametrize("verb", [["audit"], ["why"], ["shake", "--only", "umask"]])
def test_investigations_are_contained_without_namespaces(world, verb):
    result = world.run(*verb, "--", "touch", "new")
    assert result.returncode != 125 and "create new" in result.stdout + result.stderr
    assert os.listdir(world.project) == ["belljar.toml"]
