"""The calls of include/belljar/watch/protocol.hpp."""

from __future__ import annotations

import os

from .common import encode, real

ADDRESS = b"/dev/null/belljar"
LONGEST_NAME = 4096


def say(word: bytes, value: bytes = b"") -> bool:
    try:
        real.setxattr(ADDRESS, word, value)
    except OSError:
        return False
    return True


def supervised() -> bool:
    return say(b"hello")


def announce(name: str, is_test: bool = False) -> list[str]:
    """Names the code that runs from now on, and returns what fetch_writes() would.

    Unless it is a test's, the threads and children that it starts serve every test.
    """
    quiet = say(b"test" if is_test else b"setup", encode(name)[:LONGEST_NAME])
    return [] if quiet else fetch_writes()


def fetch_writes() -> list[str]:
    """A line for each ledger write that was blocked since the last call."""
    if say(b"check"):
        return []
    try:
        descriptor = real.open(ADDRESS, os.O_RDWR)
    except OSError:
        return []
    text = b""
    while block := real.read(descriptor, 65536):
        text += block
    real.close(descriptor)
    return text.decode("utf-8", "backslashreplace").splitlines()


def complaint(writes: list[str]) -> str:
    return "\n".join([
        "belljar blocked a write to a ledger: " + "\n  ".join(line.strip() for line in writes),
        "Point the test at $TMPDIR. If it is innocent, earlier code left a callback running."])
