"""Watching adds no EINTR, and the library that sees to it stays out of sight."""

import ctypes
import os
import re
import shutil
import subprocess

import pytest

from auditing import build
from judge import ROW, assert_caught, assert_passed, make_ledger
from world import BUILD, SOURCE, need

pytestmark = [pytest.mark.users("user"), pytest.mark.loose]
one_host = pytest.mark.hosts("namespaces")

CALLS = int(os.environ.get("BELLJAR_TEST_CALLS", 6000))
OFF = '[paths]\nprotect = ["state/"]\n[run]\nretry_interrupted = false\n'
IS_LOADED = "grep -c belljar-retry /proc/self/maps"

# Each makes and removes a directory while a timer ticks or children end, and counts EINTR.
SCRIPTS = {
    "ruby": """
        failures = 0
        (ARGV[0].to_i / 2).times do |n|
          Process.detach(spawn("sleep", "0.001")) if n % 50 == 0
          begin Dir.mkdir("d"); rescue Errno::EINTR; failures += 1; retry; end
          begin Dir.rmdir("d"); rescue Errno::EINTR; failures += 1; retry; end
        end
        puts failures
        """,
    "perl": """
        use Time::HiRes "ualarm";
        $SIG{ALRM} = sub { ualarm 200 };  # Perl dies if a periodic timer gets 120 ticks ahead.
        ualarm 200;
        my $failures = 0;
        for (1 .. $ARGV[0] / 2) {
            until (mkdir "d") { $!{EINTR} or die $!; $failures++ }
            until (rmdir "d") { $!{EINTR} or die $!; $failures++ }
        }
        $SIG{ALRM} = "IGNORE";
        print "$failures\\n";
        """,
    "python3": """
        import os, signal, sys
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        failures = 0
        for call in [os.mkdir, os.rmdir] * (int(sys.argv[1]) // 2):
            while True:
                try:
                    call("d")
                    break
                except InterruptedError:
                    failures += 1
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(failures)
        """,
}


@pytest.fixture(autouse=True)
def ledger(request):
    return "world" in request.fixturenames and make_ledger(request.getfixturevalue("world"))


def same_unwatched(world, script, *flags):
    """What the script prints, which must not depend on the supervisor."""
    def printed(*watch):
        result = world.sh(script, "--no-policy", *watch, *flags)
        root = re.compile(r"(?<=[=:])/\S*?(?=/(t|state|run|cache|home)$)", re.M)
        said = re.sub(r"^belljar: .*\n", "", result.stderr, flags=re.M)
        return result.returncode, root.sub("PRIVATE", result.stdout), said

    watched = printed("--watch")
    assert watched == printed("--no-watch")
    assert watched[0] == 0, watched
    return watched[1]


@pytest.mark.parametrize("interpreter", SCRIPTS)
def test_interpreters_with_signal_handlers_see_none(world, interpreter):
    need(shutil.which(interpreter), interpreter)
    world.write("script", SCRIPTS[interpreter])
    assert assert_passed(world.run("--", interpreter, "script", CALLS)) == "0\n"


def test_no_kind_of_quick_call_fails(world):
    assert assert_passed(world.run("--", "interrupted_calls", "quick", 300)) == ""


@one_host
def test_with_the_key_off_every_kind_does(world):
    world.policy(OFF)
    failures = assert_passed(world.run("--", "interrupted_calls", "quick", 100_000)).split()
    assert failures[1::2] == ["EINTR"] * 14
    assert world.sh(IS_LOADED).stdout == "0\n"


def test_calls_that_really_sleep_stay_interruptible(world):
    bare = assert_passed(world.bare("interrupted_calls", "sleeping", cwd=world.outside))
    assert bare.split()[1::2] == ["EINTR"] * 9
    result = world.run("--timeout", "60s", "--", "interrupted_calls", "sleeping")
    assert assert_passed(result) == bare


def test_a_ledger_holds_through_interruptions(world, ledger):
    result, report = world.report("run", "--", "perl", "-MTime::HiRes=ualarm", "-e", """
        $SIG{ALRM} = sub { ualarm 100 }; ualarm 100;
        for (1 .. 1000) { unlink $ARGV[0]; $errors{$! + 0} = 1 }
        $SIG{ALRM} = "IGNORE"; print scalar keys %errors""", ledger)
    assert_caught(result, report, ledger)
    assert (result.stdout, ledger.read_text()) == ("1", ROW)


def test_only_a_descriptor_open_for_writing_skips_the_supervisor(world, ledger):
    before = ledger.stat()
    result, report = world.report("run", "--", "python3", "-c", """if True:
        import contextlib, os, sys
        own, ledger = os.open("own", os.O_WRONLY | os.O_CREAT), os.open(sys.argv[1], os.O_RDONLY)
        for change in lambda fd: os.fchmod(fd, 0o600), lambda fd: os.utime(fd, (1, 1)):
            change(own)
            with contextlib.suppress(OSError):
                change(ledger)""", ledger)
    assert_caught(result, report, ledger)
    own, after = (world.project / "own").stat(), ledger.stat()
    assert (own.st_mode & 0o777, own.st_mtime) == (0o600, 1)
    assert (after.st_mode, after.st_mtime) == (before.st_mode, before.st_mtime)


@one_host
@pytest.mark.parametrize("command", [
    IS_LOADED, f"env -i /bin/{IS_LOADED}", f"belljar --no-policy -- {IS_LOADED}",
    f"perl -e 'system \"true; {IS_LOADED}\"'",
    f"python3 -c 'import os; os.system(\"{IS_LOADED}\")'",
    f"python3 -c 'import os; os.posix_spawnp(\"grep\", \"{IS_LOADED}\".split(), {{}}); os.wait()'"])
def test_it_follows_into_children(world, command):
    assert int(assert_passed(world.sh(command))) > 0


@one_host
def test_it_works_under_audit(world):
    assert assert_passed(world.run("audit", "--", "interrupted_calls", "quick", 100)) == ""


@pytest.mark.parametrize("flags", [
    [], ["--set", "LD_PRELOAD=libm.so.6", "--set", "ASAN_OPTIONS=detect_leaks=0"],
    ["--set", "LD_PRELOAD=", "--set", "ASAN_OPTIONS="]], ids=["plain", "own", "empty"])
def test_programs_see_the_same_environment(world, flags):
    assert "PATH=" in same_unwatched(
        world, "read_env --list; env -i env; bash -c 'compgen -e'; ldd /bin/sh | cut -d'(' -f1;"
        "python3 -c 'import os; os.system(\"echo $0; env | sort\")'", *flags)


@one_host
@pytest.mark.parametrize("compiler", [["gcc", "-static"], ["musl-gcc"], ["musl-gcc", "-static"]],
                         ids=" ".join)
def test_static_and_musl_programs_are_not_handed_it(world, compiler):
    source = world.write("list.c", """\
        #include <stdio.h>
        int main(int argc, char** argv, char** entry) { while (*entry) puts(*entry++); }
        """)
    build(*compiler, source, "-o", world.project / "program")
    assert "PATH=" in same_unwatched(world, "./program")
    first = world.run("--", "./program")
    assert "PATH=" in first.stdout and "LD_PRELOAD" not in first.stdout and first.stderr == ""


@one_host
@pytest.mark.parametrize("compiler, sanitizer", [
    ("gcc", "address,undefined"), ("gcc", "thread"), ("clang", "address"), ("clang", "memory")])
def test_sanitized_programs_run_and_see_none(world, compiler, sanitizer):
    build(compiler, f"-fsanitize={sanitizer}", SOURCE / "tests/programs/interrupted_calls.c",
          "-o", world.project / "program")
    # These runtimes cannot always place their shadow memory among randomised addresses.
    # ThreadSanitizer hangs under so quick a timer, with or without belljar.
    signals = 0 if sanitizer == "thread" else 30
    result = world.run("--", "setarch", "-R", "./program", "quick", signals)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@one_host
def test_gdb_stops_and_goes_on_as_before(world):
    need(shutil.which("gdb"), "gdb")
    assert "hit main\nexit 0" in same_unwatched(
        world, "gdb -q -batch -ex 'break main' -ex run -ex continue --args read_env --list 2>&1 |"
        "sed -n 's/^Breakpoint 1, .*main.*/hit main/p; s/.*exited normally.*/exit 0/p; /^LD_/p'")


@pytest.mark.users("root")
def test_a_child_that_cannot_reach_it_runs_quietly(world):
    world.write("jail/marker", "")
    for path in re.findall(r"/\S+", world.bare("ldd", "/bin/true").stdout) + ["/bin/true"]:
        shutil.copy(path, world.mkdir("jail" + os.path.dirname(path)))
    result = world.sh("chroot jail /bin/true && setpriv --reuid 65534 true && "
                      "setpriv --euid 65534 printenv", env={"PATH": "/usr/sbin:/usr/bin"})
    assert (result.returncode, result.stderr) == (0, "") and "ASAN" not in result.stdout


@one_host
def test_a_librarys_constructor_may_change_the_environment_or_wait_for_a_thread(world):
    world.write("early.c", """\
        #include <pthread.h>
        #include <stdlib.h>
        #include <sys/stat.h>
        static void* work(void* none) { mkdir("made", 0700); return none; }
        __attribute__((constructor)) static void start(void) {
            pthread_t thread;
            setenv("EARLY", "1", 1);
            pthread_create(&thread, 0, work, 0);
            pthread_join(thread, 0);
        }
        """)
    library = world.project / "early.so"
    build("gcc", "-shared", "-fPIC", world.project / "early.c", "-o", library)
    loaded_late = world.run("--timeout", "60s", "--", "python3", "-c",
                            f"import ctypes; ctypes.CDLL('{library}')")
    assert loaded_late.returncode == 0
    many = " ".join(f"V{number}=1" for number in range(200))
    assert "EARLY=1" in same_unwatched(world, f"LD_PRELOAD={library} env {many} env")


def symbols(*options):
    listing = subprocess.run(["nm", "-D", *options, BUILD / "src/retry/libretry_library.so"],
                             capture_output=True, text=True, check=True).stdout
    return {line.split()[-1] for line in listing.splitlines()}


def test_it_asks_for_no_version_of_glibc():
    assert "environ" in symbols("-u") and not any("@" in name for name in symbols("-u"))


def test_it_stands_in_for_every_trapped_call_that_libc_has():
    table = (SOURCE / "include/belljar/watch/calls.hpp").read_text()
    trapped = set(re.findall(r'\{"(\w+)", Kind::', table))
    libc = ctypes.CDLL("libc.so.6")
    assert len(trapped) > 50
    assert {name for name in trapped if hasattr(libc, name)} <= symbols("--defined-only")
