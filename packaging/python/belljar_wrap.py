"""The wheel's pytest plugin, which starts pytest again inside belljar if run.wrap_pytest asks.

Every pytest in the environment imports this, whatever its project, so it does next to nothing
until it has found a policy that names the key.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, Callable, Generator, NoReturn

import pytest

Wrapper = Callable[..., Generator[None, Any, None]]

# What editors tell their pytest plugins through the environment.
VS_CODE_VARIABLES = ("PYTHONPATH", "TEST_RUN_PIPE", "PROJECT_ROOT_PATH", "COVERAGE_ENABLED")
PYCHARM_VARIABLES = ("PYTHONPATH", "PYCHARM_*", "_JB_*", "JB_*", "TEAMCITY_*")


def find_policy(start: Path) -> Path | None:
    """Searches as belljar does: upwards, as far as the top of the checkout."""
    start = Path(os.path.realpath(start))
    for directory in (start, *start.parents):
        if os.path.lexists(directory / "belljar.toml"):
            return directory / "belljar.toml"
        if os.path.lexists(directory / ".git"):
            break
    return None


def asks_for_wrapping(policy: Path) -> bool:
    """A broken policy that names the key counts, so that belljar says what is wrong with it."""
    try:
        data = policy.read_bytes() if policy.is_file() else b""
    except OSError:
        return False
    if b"wrap_pytest" not in data.replace(b"\0", b""):
        return False
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        settings = tomllib.loads(data.decode("utf-8-sig"))
        misplaced = settings.get("wrap_pytest", False)
        return settings.get("run", {}).get("wrap_pytest", misplaced) is not False
    except (ValueError, AttributeError):
        return True


def is_inside() -> bool:
    """A wrapper such as tox may have dropped the variable, but belljar's keeper is an ancestor."""
    process = "self"
    try:
        while process != "0":
            name, _, rest = Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")
            if name.endswith((b" (belljar", b" (jar-keeper")):
                return True
            process = rest.split()[1].decode()
    except OSError:
        pass
    return os.environ.get("BELLJAR") == "1"


def find_belljar() -> str:
    """The wheel's own: an editor starts the virtualenv's Python without putting it on PATH."""
    from importlib.metadata import files
    for file in files("belljar") or []:
        if file.name == "belljar" and os.path.exists(file.locate()):
            return os.path.normpath(file.locate())
    return "belljar"


def own_command() -> list[str]:
    """This process's command line. Goes back to where it started, if a script has moved since."""
    if hasattr(sys, "ps1") or sys.argv[0] in ("", "-"):
        raise pytest.UsageError("belljar: run.wrap_pytest cannot start an interactive Python "
                                "again in the sandbox. Start it as `belljar -- python`.")
    words = [os.fsdecode(word) for word in Path("/proc/self/cmdline").read_bytes().split(b"\0")]
    # Python makes a script's __file__ by putting the first working directory before its name.
    script = getattr(sys.modules["__main__"], "__file__", None) or ""
    if script.endswith("/" + sys.argv[0]):
        os.chdir(script[:-len(sys.argv[0])])
    return [sys.executable, *words[1:-1]]


def start_again(policy: Path, arguments: list[str]) -> NoReturn:
    flags = ["--set", "BELLJAR=1"]
    if "vscode_pytest" in arguments and "TEST_RUN_PIPE" in os.environ:
        # VS Code's script has read the tests' names from a file in /tmp, and would now remove it.
        command = [sys.executable, "-m", "pytest", *arguments]
        if os.path.isfile(os.environ.get("RUN_TEST_IDS_PIPE", "")):
            os.unlink(os.environ["RUN_TEST_IDS_PIPE"])
        flags += ["--write", os.environ["TEST_RUN_PIPE"]]
        flags += [f"--pass={name}" for name in VS_CODE_VARIABLES]
    else:
        command = own_command()
        if "_jb_runner_tools" in sys.modules:
            flags += [f"--pass={name}" for name in PYCHARM_VARIABLES]
    if find_policy(Path.cwd()) != policy:
        flags += ["--policy", str(policy)]
    sys.stdout.flush()
    sys.stderr.flush()
    belljar = find_belljar()
    try:
        os.execvp(belljar, [belljar, *flags, "--", *command])
    except OSError as error:
        raise pytest.UsageError(
            f"belljar: {policy} sets run.wrap_pytest, but {belljar} cannot be started: "
            f"{error.strerror}. Install the wheel again.") from None


outermost: Callable[[Wrapper], Wrapper] = pytest.hookimpl(hookwrapper=True, tryfirst=True)
come_upon: list[Path] = []


@outermost
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    """Comes before pytest captures output or imports a conftest.py."""
    named = [word.partition("::")[0] for word in early_config.known_args_namespace.file_or_dir]
    places = [Path.cwd(), *(Path(name) for name in named if os.path.exists(name))]
    # pytest is about to import the conftest.py of these too.
    places += [inner for place in places for inner in place.glob("test*/")]
    root, settings = (getattr(early_config, name, None) for name in ("rootpath", "inipath"))
    places += [root / path for path in ["", *early_config.getini("testpaths")] if root]
    places += [settings.parent] if settings else []
    for policy in dict.fromkeys(map(find_policy, dict.fromkeys(places))):
        if policy and asks_for_wrapping(policy) and not is_inside():
            start_again(policy, [str(word) for word in early_config.invocation_params.args])
    yield


@outermost
def pytest_ignore_collect(collection_path: Path) -> Generator[None, Any, None]:
    """A project that pytest comes upon by itself is left out, and the run is refused."""
    outcome = yield
    policy = collection_path / "belljar.toml"
    if not outcome.get_result() and asks_for_wrapping(policy) and not is_inside():
        outcome.force_result(True)
        come_upon.append(policy)


def pytest_collection_modifyitems() -> None:
    if come_upon:
        policy = come_upon.pop()
        raise pytest.UsageError(f"belljar: {policy} sets run.wrap_pytest. Start pytest in "
                                f"{policy.parent}, or give it that folder as an argument.")


if getattr(pytest, "version_tuple", (0,)) < (7,):  # It knows no collection_path.
    del pytest_ignore_collect
