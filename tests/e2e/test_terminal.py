"""belljar under an interactive shell on a terminal: keys, job control and hang-ups."""

import fcntl
import os
import select
import shlex
import signal
import struct
import termios

import pytest

from judge import ALL_HOSTS, is_stopped, pid_of, processes, wait_until_empty
from world import PATIENCE, wait_for

pytestmark = [pytest.mark.hosts(*ALL_HOSTS), pytest.mark.loose]
PROMPT = "prompt>"
CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"


class Terminal:
    def __init__(self, world):
        self.world = world
        self.fd, follower = os.openpty()
        os.fchown(follower, world.uid, -1)
        modes = termios.tcgetattr(follower)
        modes[3] = modes[3] & ~termios.ECHO | termios.NOFLSH
        termios.tcsetattr(follower, termios.TCSANOW, modes)
        self.unread = ""
        world.spawn("env", "--default-signal", "setsid", "--ctty", "bash", "--norc", "--noediting",
                    "-i", env={"PS1": PROMPT, "TERM": "vt100", "HISTFILE": ""},
                    stdin=follower, stdout=follower, stderr=follower)
        os.close(follower)
        self.expect(PROMPT)

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        """Returns what was shown before `text`."""
        while text not in self.unread:
            assert select.select([self.fd], [], [], PATIENCE / 5)[0], (text, self.unread)
            self.unread += os.read(self.fd, 4096).decode().replace("\r", "")
        before, _, self.unread = self.unread.partition(text)
        return before

    def start(self, script, after=""):
        words = [*self.world.launcher(), "--protect", "ledger", "--quiet", "--", "sh", "-c", script]
        self.type(f"{shlex.join(words)} {after}\n")

    def status(self):
        """Waits for the prompt, and asks for the last command's status."""
        self.expect(PROMPT)
        self.type("echo status=$?\n")
        return int(self.expect(PROMPT).split("status=")[1].split()[0])

    def hang_up(self):
        if self.fd is not None:
            os.close(self.fd)
        self.fd = None


@pytest.fixture
def terminal(world):
    made = Terminal(world)
    yield made
    made.hang_up()
    wait_until_empty(world)


def test_the_command_has_the_terminal(terminal):
    terminal.start("test -t 0 -a -t 1 -a -t 2 && stty sane -echo && echo $TERM > /dev/tty && "
                   "read line < /dev/tty && echo got $line > $(tty)")
    terminal.expect("vt100\n")
    terminal.type("hello\n")
    terminal.expect("got hello\n")
    assert terminal.status() == 0


def test_term_is_withheld_when_output_is_piped(terminal):
    terminal.start("echo term=${TERM-none}", "2>&1 | cat")
    assert terminal.expect(PROMPT) == "term=none\n"


def test_ctrl_c_ends_everything(world, terminal):
    terminal.start("setsid sleep 999 & echo ready; wait")
    terminal.expect("ready\n")
    terminal.type(CTRL_C)
    assert terminal.status() == 130
    assert list(processes(world).values()) == ["bash"]


def test_keys_and_resizes_arrive_exactly_once(terminal):
    terminal.start("exec print_signals")
    terminal.expect("ready\n")
    for _ in range(3):
        terminal.type(CTRL_C)
        assert int(terminal.expect("\n")) == signal.SIGINT
    fcntl.ioctl(terminal.fd, termios.TIOCSWINSZ, struct.pack("4H", 30, 90, 0, 0))
    assert int(terminal.expect("\n")) == signal.SIGWINCH
    terminal.type(CTRL_D)
    assert terminal.expect(PROMPT) == ""


def resume_after(number, terminal, command):
    """Types nothing until the command has stopped, as it could still read the line."""
    wait_for(lambda: is_stopped(command), "the command to stop")
    assert terminal.status() == 128 + number
    job = [command, os.getpgid(command)]
    terminal.type("fg\n")
    wait_for(lambda: not any(map(is_stopped, job)), "the job to go on")


def assert_head_finishes(terminal):
    terminal.type("hello\n")
    terminal.expect("hello\n")
    assert terminal.status() == 0


def test_ctrl_z_stops_the_job_and_fg_resumes_it(world, terminal):
    terminal.start("exec head -n1")
    command = pid_of(world, "head")
    for _ in range(10):
        terminal.type(CTRL_Z)
        resume_after(signal.SIGTSTP, terminal, command)
    assert_head_finishes(terminal)


def test_a_background_job_that_reads_stops_until_fg(world, terminal):
    terminal.start("exec head -n1", "& wait $!")
    resume_after(signal.SIGTTIN, terminal, pid_of(world, "head"))
    assert_head_finishes(terminal)


def test_an_interactive_shell_inside_has_job_control(world, terminal):
    terminal.start("PS1=inner: exec bash --norc --noediting -i")
    assert terminal.expect("inner:") == ""
    terminal.type("sleep 999\n")
    pid_of(world, "sleep")
    terminal.type(CTRL_C)
    terminal.expect("inner:")
    terminal.type("exit 4\n")
    assert terminal.status() == 4


def test_a_hang_up_ends_everything(world, terminal):
    terminal.start("setsid sleep 999 & echo ready; wait")
    terminal.expect("ready\n")
    terminal.hang_up()
    wait_until_empty(world)
