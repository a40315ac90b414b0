"""The wrapped command feels unwrapped, and nothing outlives it."""

import os
import resource
import signal
import socket
import subprocess

import pytest

from judge import (ALL_HOSTS, assert_passed, assert_refused, is_stopped, make_ledger, pid_of,
                   processes, start_paused)
from world import PATIENCE, need, wait_for

pytestmark = [pytest.mark.hosts(*ALL_HOSTS), pytest.mark.loose]
on_each_backend = pytest.mark.hosts("namespaces", "docker")
watched_or_not = pytest.mark.parametrize("flags", [[], ["--protect", "ledger"]],
                                         ids=["unwatched", "watched"])
FORWARDED = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2,
             signal.SIGTERM]


@watched_or_not
def test_the_exit_status_is_the_commands(world, flags):
    for status in [0, 1, 42, 125, 130, 255]:
        assert world.sh(f"exit {status}", *flags).returncode == status


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, signal.SIGINT,
                                    signal.SIGPIPE, signal.SIGRTMIN + 1])
def test_death_by_a_signal_is_passed_on(world, number):
    result, report = world.report("run", "--", "sh", "-c", f"ulimit -c 0; kill -{number:d} $$")
    assert result.returncode == -number
    assert (report["outcome"], report["command_status"]) == ("failed", 128 + number)
    assert os.listdir(world.project) == []


def test_a_command_that_cannot_start_is_126_or_127(world):
    world.write("plain", "")
    world.write("orphan", "#!/no/such/interpreter\n", 0o755)
    for command, status in [("no-such-command", 127), ("./absent", 127), ("./plain", 126),
                            ("/usr", 126), ("./orphan", 127), ("", 127)]:
        result, report = world.report("run", "--quiet", "--", command)
        assert result.returncode == report["exit_code"] == status, command
        assert result.stderr.startswith("belljar:") and command in result.stderr


def test_a_script_with_no_interpreter_line_runs_as_in_a_shell(world):
    world.write("script", "echo $1\n", 0o755)
    assert assert_passed(world.run("--", "./script", "hello")) == "hello\n"


def test_arguments_arrive_untouched(world):
    words = ["--help", "--", "", "a b", "$HOME", "*", "\udcff\n", "--report", "[a,b]"]
    for lead in [["--"], ["run"], ["run", "--quiet", "--"]]:
        assert assert_passed(world.run(*lead, "printf", "%s|", *words)) == "|".join([*words, ""])


def test_user_groups_and_directory_are_the_callers(world):
    assert assert_passed(world.sh("id -u; id -g; pwd -P")) == world.bare(
        "sh", "-c", "id -u; id -g; pwd -P").stdout


def test_umask_and_signals_are_reset(world):
    def meddle():
        os.umask(0o777)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM, signal.SIGCHLD])
        for number in signal.SIGINT, signal.SIGPIPE, signal.SIGCHLD, signal.SIGHUP:
            signal.signal(number, signal.SIG_IGN)

    result = world.run("--", "grep", "-E", "Umask|SigBlk|SigIgn", "/proc/self/status",
                       preexec_fn=meddle)
    assert assert_passed(result).split()[1::2] == ["0022", "0" * 16, "0" * 16]


def test_limits_are_the_callers(world):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))

    assert assert_passed(world.sh("ulimit -Sn; ulimit -Hn", preexec_fn=limit)) == "100\n200\n"


@watched_or_not
def test_only_kept_descriptors_are_open(world, flags):
    with world.write(world.outside / "log", "").open("w") as log, open(os.devnull) as other:
        fd = log.fileno()
        result = world.run(*flags, "--keep-fd", fd, "--", "bash", "-c",
                           f"echo x >&{fd}; ls /proc/$$/fd; true", pass_fds=[fd, other.fileno()])
    assert sorted(map(int, assert_passed(result).split())) == [0, 1, 2, fd]
    assert (world.outside / "log").read_text() == "x\n"


def test_keeping_a_closed_descriptor_is_refused(world):
    for fd in [3, 4, 99]:
        assert_refused(world.sh("echo started", "--keep-fd", fd), str(fd))


@watched_or_not
def test_closed_standard_descriptors_do_no_harm(world, flags):
    result = world.bare("sh", "-c", '"$@" <&- >&- 2>&-', "sh", *world.launcher(), *flags,
                        "--report", "report", "--", "sh", "-c", "echo x; echo y >&2; exit 3")
    assert result.returncode == 3
    assert (world.project / "report").read_text().startswith("{")


@watched_or_not
def test_pipes_carry_everything(world, flags):
    text = "0123456789\n" * 100_000
    result = world.sh("cat; echo aside >&2", "--no-policy", *flags, input=text)
    assert (assert_passed(result) == text, result.stderr) == (True, "aside\n")


def test_a_closed_pipe_ends_the_writer(world):
    process = world.start("--no-policy", "--", "yes")
    assert process.stdout.readline() == "y\n"
    process.stdout.close()
    assert process.wait(PATIENCE) == -signal.SIGPIPE
    assert process.stderr.read() == ""


@watched_or_not
def test_ordinary_ipc_works(world, flags):
    world.write("ipc.py", """
        import multiprocessing, os
        with multiprocessing.Lock(), multiprocessing.Pool(2) as pool:
            print(sum(pool.map(abs, [-1, -2])))
        leader, follower = os.openpty()
        open(os.ttyname(follower), "w").write("pty")
        print(os.read(leader, 3).decode())
    """)
    script = """set -e; echo x > /dev/null; cat <(echo substituted) > /dev/stdout
        mkfifo $TMPDIR/f; echo fifo > $TMPDIR/f & cat $TMPDIR/f; head -c1 /dev/urandom > /dev/zero
        echo named > /proc/self/comm; python3 ipc.py"""
    result = world.bare("bash", "-c", 'set -o pipefail; "$@" | cat', "bash", *world.launcher(),
                        *flags, "--", "bash", "-c", script)
    assert assert_passed(result).split() == ["substituted", "fifo", "3", "pty"]


@watched_or_not
def test_output_redirected_outside_the_project_can_be_reopened(world, flags):
    log = world.write(world.outside / "log", "")
    with log.open("a") as file:
        assert_passed(world.sh("echo a; echo b >> /dev/stdout", *flags, stdout=file))
    assert log.read_text() == "a\nb\n"


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to-belljar", "to-its-group"])
def test_each_signal_arrives_exactly_once(world, send):
    process = world.start("--", "print_signals", stdin=subprocess.PIPE, start_new_session=True)
    assert process.stdout.readline() == "ready\n"
    for number in FORWARDED:
        send(process.pid, number)
        assert int(process.stdout.readline()) == number
    # This one takes the longest way, so any second copy of another would arrive before it.
    process.send_signal(signal.SIGWINCH)
    assert int(process.stdout.readline()) == signal.SIGWINCH
    assert process.communicate(timeout=PATIENCE)[0] == "" and process.returncode == 0


def test_the_command_decides_what_a_signal_means(world):
    process = world.start("--", "sh", "-c", "trap 'exit 9' TERM; sleep 999 & echo ready; wait")
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert process.wait(PATIENCE) == 9


@watched_or_not
def test_nothing_outlives_the_command(world, flags):
    result = world.sh("""mkfifo up; (setsid sh -c 'trap "" TERM HUP; echo > up; sleep 999' &)
        sleep 999 & kill -STOP $!; cat up""", *flags, stdout=subprocess.DEVNULL,
                      stderr=subprocess.DEVNULL)
    assert result.returncode == 0 and processes(world) == {}


def test_a_chain_of_forks_does_not_outrun_the_end(world):
    world.write("hop", "#!/bin/sh\n[ -e stop ] || setsid ./hop &\n", 0o755)
    try:
        assert_passed(world.sh("./hop; ./hop; sleep 0.05"))
        assert processes(world) == {}
    finally:
        world.write("stop", "")


def test_an_interrupt_leaves_no_orphan(world):
    process = world.start("--", "sh", "-c", "setsid sleep 999 & echo ready; wait",
                          start_new_session=True)
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(PATIENCE) == -signal.SIGINT
    assert processes(world) == {}


def test_orphans_are_reaped_while_it_runs(world):
    assert_passed(world.sh("orphan=$(true & echo $!); while kill -0 $orphan; do sleep 0.01; done",
                           "--timeout", "60s"))


def test_a_command_that_is_stopped_and_continued_goes_on(world):
    process = start_paused(world, "exit 5", start_new_session=True)
    command = pid_of(world, "sh")
    os.kill(command, signal.SIGSTOP)
    wait_for(lambda: is_stopped(command), "the command to stop")
    os.kill(command, signal.SIGCONT)
    process.communicate("\n", timeout=PATIENCE)
    assert process.returncode == 5


def test_a_timeout_ends_everything(world):
    result, report = world.report("run", "--timeout", "100ms", "--", "sh", "-c",
                                  "setsid sleep 999 & sleep 999")
    assert (result.returncode, report["outcome"], report["exit_code"]) == (124, "timeout", 124)
    assert "100ms" in result.stderr and processes(world) == {}


@on_each_backend
@pytest.mark.users("user")
def test_a_timeout_cannot_be_ignored(world):
    world.policy('[run]\ntimeout = "300ms"\n')
    assert world.sh("trap '' TERM; sleep 999").returncode == 124
    assert world.sh("exit 3", "--timeout", "1h").returncode == 3


@pytest.mark.hosts("namespaces")
def test_a_private_network_has_its_own_loopback_and_ports(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        world.write("serve.py", f"""
            import socket
            server = socket.create_server({taken.getsockname()})
            socket.create_connection(server.getsockname())
            print("bound", flush=True)
            input()
        """)
        assert "in use" in world.run("--", "python3", "serve.py").stderr
        both = [world.start("--network", "private", "--", "python3", "serve.py",
                            stdin=subprocess.PIPE) for _ in range(2)]
        assert [process.stdout.readline() for process in both] == ["bound\n"] * 2
        for process in both:
            process.communicate("\n", timeout=PATIENCE)
            assert process.returncode == 0


@pytest.mark.hosts("docker", "ubuntu")
def test_a_private_network_that_cannot_be_had_is_refused(world):
    assert_refused(world.sh("echo started", "--network", "private"), "network")


@on_each_backend
@pytest.mark.users("user")
def test_make_stays_parallel(world):
    os.mkfifo(world.project / "meet")
    world.own(world.project)
    world.write("Makefile", f"""
        all: ; +@{" ".join(world.launcher())} --preset make --timeout 60s -- $(MAKE) -s one two
        one: ; echo met > meet
        two: ; cat meet
    """)
    result = world.bare("make", "-s", "-j2")
    assert assert_passed(result) == "met\n" and "jobserver" not in result.stderr


@on_each_backend
@pytest.mark.users("user")
def test_gdb_works(world):
    need(os.path.exists("/usr/bin/gdb"), "gdb")
    make_ledger(world)
    result = world.run("--", "gdb", "-nx", "-batch", "-readnever", "-ex", "break main", "-ex",
                       "run", "-ex", "continue", "--args", "raw_call", "mkdirat", "fd:.", "made",
                       "0755")
    assert "Breakpoint 1, " in assert_passed(result) and "exited normally" in result.stdout
    assert (world.project / "made").is_dir()


@on_each_backend
@pytest.mark.users("user")
def test_sanitizers_work(world):
    make_ledger(world)
    world.write("leak.c", """
        #include <stdlib.h>
        int main(int argc, char** argv) { while (--argc) { *argv = malloc(7); } *argv = 0; }
    """)
    assert_passed(world.run("--", "cc", "-fsanitize=address,undefined", "leak.c"))
    assert assert_passed(world.run("--", "./a.out")) == ""
    assert "detected memory leaks" in world.run("--", "./a.out", *"123456789").stderr
