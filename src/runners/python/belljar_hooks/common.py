"""The environment and the operating system, as the hooks need them."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

# Tests replace os's functions, and pyfakefs replaces them in every module's globals too.
real = SimpleNamespace(time=time.time, **{
    name: getattr(os, name)
    for name in ("close", "environ", "getpid", "listdir", "lstat", "mkdir", "open", "read",
                 "readlink", "rename", "setxattr", "symlink", "unlink", "write")
})


def encode(text: str) -> bytes:
    """`text` as belljar takes it: UTF-8 with a file name's stray bytes kept, and no NUL."""
    text = text.replace("\0", "\\x00")
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")


def take_entry(name: str, entry: str, separator: str) -> dict[str, str]:
    """Takes `entry` out of a variable that lists things. Returns what undoes that."""
    value = os.environ.get(name, "")
    entries = value.split(separator)
    if entry not in entries:
        return {}
    entries.remove(entry)
    if entries:
        os.environ[name] = separator.join(entries)
    else:
        del os.environ[name]
    return {name: value}


def take_variables() -> dict[str, str]:
    """Takes belljar's words to the hooks out of the environment, and says that they arrived."""
    names = "PYTEST HOOKS SESSION LOADED PROJECT TREES SHARD SHARDS TEST TEST_FILE TEST_NUMBER"
    taken = {name: os.environ.pop(name) for name in (f"BELLJAR_{end}" for end in names.split())
             if name in os.environ}
    with suppress(KeyError, OSError):
        os.mkdir(taken["BELLJAR_LOADED"])
    return taken


def note_foreign_modules(variables: dict[str, str]) -> None:
    """Lists the modules that came from the repository's other worktrees, for worktrees.cpp."""
    log, *trees = variables.get("BELLJAR_TREES", "").split("\t")
    files = set()
    for module in list(sys.modules.values()) if trees else []:
        with suppress(Exception):  # Asking a lazy module in the usual way would load it.
            files.add(os.path.realpath(object.__getattribute__(module, "__dict__")["__file__"]))
    if foreign := [file + "\0" for file in files if file.startswith(tuple(trees))]:
        with open(log, "ab") as out:
            out.write(os.fsencode("".join(foreign)))
