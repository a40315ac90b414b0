"""What the parts of the plugin have in common."""

import os
from types import SimpleNamespace
from typing import Any, Callable, Generator, TypeVar

import pytest

Hook = TypeVar("Hook", bound=Callable[..., Any])
Wrapper = Generator[None, Any, None]

# Tests replace os's functions, and pyfakefs replaces them in every module's globals too.
real = SimpleNamespace(**{
    name: getattr(os, name)
    for name in ("close", "environ", "getpid", "listdir", "lstat", "mkdir", "open", "read",
                 "rename", "setxattr", "symlink", "write")
})


def hook(**options: Any) -> Callable[[Hook], Hook]:
    """pytest.hookimpl, with the types that older versions of pluggy do not give it."""
    marker: Callable[[Hook], Hook] = pytest.hookimpl(**options)
    return marker


def encode(text: str) -> bytes:
    """`text` as belljar takes it: UTF-8 with a file name's stray bytes kept, and no NUL."""
    text = text.replace("\0", "\\x00")
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")
