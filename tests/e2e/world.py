"""A made-up user, HOME, project and host for a test to run belljar in."""

import glob
import json
import os
import pwd
import shutil
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BELLJAR_BUILD", SOURCE / "build"))
PATIENCE = 300  # Seconds. Only a hang should ever reach this, on however busy a machine.

# The backend that belljar should choose on each host. All but the first are simulate_host's.
BACKENDS = {"namespaces": "namespaces", "docker": "landlock", "ubuntu": "landlock",
            "nothing": "none"}


def need(present, what):
    """Skips for a missing feature on a laptop, and fails for it in CI."""
    if not present:
        if os.environ.get("CI"):
            pytest.fail(f"CI must have {what}")
        pytest.skip(f"needs {what}")


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE / 5
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)


def remove_tree(path):
    subprocess.run(["chmod", "-R", "u+rwX", path], stderr=subprocess.DEVNULL, check=False)
    shutil.rmtree(path)


class World:
    def __init__(self, stage, host, user):
        self.host = host
        self.backend = BACKENDS[host]
        self.bin = stage / "bin"
        self.program = "belljar"
        self.root = Path(tempfile.mkdtemp(prefix="w", dir=stage))
        self.root.chmod(0o755)
        self.identity = {}
        if user == "user" and os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self.uid = self.identity.get("user", os.geteuid())
        self.started = []
        self.loose = False
        self.own(self.root)
        self.home = self.mkdir(self.root / "home")
        self.project = self.mkdir(self.root / "project")
        self.outside = self.mkdir(self.root / "outside")
        self.env = {"PATH": f"{self.bin}:/usr/bin:/bin", "HOME": str(self.home)}

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
        remove_tree(self.root)

    def own(self, path):
        """Gives a file, or a whole tree, to this world's user."""
        if self.identity:
            for entry in [path, *(path.rglob("*") if path.is_dir() else [])]:
                os.lchown(entry, self.identity["user"], self.identity["group"])

    def mkdir(self, path):
        """Makes a directory and its parents. A relative path is in the project."""
        path = Path(path) if os.path.isabs(path) else self.project / path
        if not path.is_dir():
            self.mkdir(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def write(self, path, text, mode=0o644):
        """Writes a file, dedenting text. A relative path is in the project."""
        path = self.project / path
        self.mkdir(path.parent)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        # Python would reuse the bytecode of a file of the same size from the same second.
        for bytecode in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc"):
            bytecode.unlink()
        path.chmod(mode)
        self.own(path)
        return path

    def loosen(self):
        """Says `strict = false` in each policy, and in one above the project for want of any."""
        self.loose = True
        self.write(self.root / "belljar.toml", "strict = false\n")

    def policy(self, text):
        if self.loose and isinstance(text, str) and "strict =" not in text:
            text = "strict = false\n" + textwrap.dedent(text).removeprefix("\n")
        return self.write("belljar.toml", text)

    def launcher(self):
        """The words that start belljar on this world's host."""
        host = [] if self.host == "namespaces" else [str(self.bin / "simulate_host"), self.host]
        return [*host, str(self.bin / self.program)]

    def spawn(self, *command, env=None, **options):
        """Starts any command as this world's user, in its project. `env` adds to the world's."""
        options = {"cwd": self.project, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True, "errors": "surrogateescape",
                   **self.identity, **options}
        process = subprocess.Popen([str(word) for word in command],
                                   env={**self.env, **(env or {})}, **options)
        self.started.append(process)
        return process

    def bare(self, *command, input=None, **options):
        """Runs a command to its end without belljar."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.spawn(*command, **options)
        out, err = process.communicate(input, timeout=PATIENCE)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def start(self, *arguments, **options):
        return self.spawn(*self.launcher(), *arguments, **options)

    def run(self, *arguments, **options):
        """Runs belljar with these arguments to its end."""
        return self.bare(*self.launcher(), *arguments, **options)

    def sh(self, script, *flags, **options):
        return self.run(*flags, "--", "sh", "-c", script, **options)

    def report(self, verb, *arguments, **options):
        """Runs a verb with --report. Returns the finished process and the report."""
        path = self.root / "report.json"
        path.unlink(missing_ok=True)
        result = self.run(verb, "--report", path, *arguments, **options)
        assert path.exists(), result.stderr
        return result, json.loads(path.read_text())
