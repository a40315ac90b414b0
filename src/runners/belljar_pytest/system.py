"""The system calls that the plugin makes while tests run."""

import os
from types import SimpleNamespace

# Tests replace os's functions, and pyfakefs replaces them in every module's globals too.
real = SimpleNamespace(**{
    name: getattr(os, name)
    for name in ("close", "environ", "getpid", "listdir", "mkdir", "open", "read", "setxattr",
                 "symlink", "write")
})


def encode(text: str) -> bytes:
    """`text` as belljar takes it: UTF-8 with a file name's stray bytes kept, and no NUL."""
    text = text.replace("\0", "\\x00")
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")
