"""The environment and the operating system, as the hooks need them."""

from __future__ import annotations

import os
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
    names = "PYTEST HOOKS SESSION LOADED SHARD SHARDS TEST TEST_FILE TEST_NUMBER".split()
    taken = {name: os.environ.pop(name) for name in (f"BELLJAR_{end}" for end in names)
             if name in os.environ}
    with suppress(KeyError, OSError):
        os.mkdir(taken["BELLJAR_LOADED"])
    return taken
