"""Logs the tests that pytest collects, and the arguments with which to run one of them alone.

logging_runners.cpp describes the records.
"""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Callable, Iterable

import pytest

from .common import Wrapper, hook

SETTINGS_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml",
                  "tox.ini", "setup.cfg", "setup.py")


class Word(str):
    """An argument that can be told from an equal one, as in `-k slow slow`."""


def options_among(config: pytest.Config, arguments: Iterable[str]) -> list[str]:
    """`arguments`, less those that say where the tests are."""
    words: list[str] = []
    for argument in arguments:
        from_file = argument.startswith("@") and os.path.isfile(argument[1:])
        words += map(Word, Path(argument[1:]).read_text().splitlines() if from_file else [argument])
    paths = {id(word) for word in config._parser.parse_known_args(words).file_or_dir}
    return [word for word in words if id(word) not in paths and word != "--"]


def pinned_settings(config: pytest.Config, files: set[Path]) -> list[str]:
    """Arguments that keep a lone test from finding other settings than the whole suite did."""
    pins = []
    between = {parent for file in files for parent in file.parents
               if config.rootpath in parent.parents}
    if any((folder / name).exists() for folder in between for name in SETTINGS_FILES):
        pins += [f"--rootdir={config.rootpath}", "-c", str(config.inipath or os.devnull)]
    addopts = config.getini("addopts")
    if (options := options_among(config, addopts)) != addopts:
        pins += ["-o", f"addopts={shlex.join(options)}"]
    return pins


def as_argument(path: Path, directory: Path) -> str:
    relative = os.path.relpath(path, directory)
    return f"./{relative}" if relative.startswith(("-", "@")) else relative


class Listing:
    def __init__(self, log: Callable[..., None]) -> None:
        self.log = log

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        config.option.collectonly = True
        config.option.verbose = -2  # A line for each file, so that an error is easy to find.
        yield

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        config = session.config
        given = [str(word) for word in config.invocation_params.args]
        kept = options_among(config, given)
        kept += pinned_settings(config, {item.path for item in session.items})
        entries = ["A" + word for word in given] + ["K" + word for word in kept]
        if any("::" in word for word in config.args):
            entries.append("N")
        path = None
        for item in session.items:
            if item.path != path:
                path = item.path
                entries.append("P" + as_argument(path, config.invocation_params.dir))
            entries.append("T" + item.nodeid)
        self.log("L", *entries)
