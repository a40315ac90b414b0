"""The calls of include/belljar/watch/protocol.hpp."""

from __future__ import annotations

import os
from typing import Callable, NamedTuple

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


class Label(NamedTuple):
    """include/belljar/watch/test.hpp says what the fields mean."""

    name: str
    file: str = ""
    line: int = 0
    former: str = ""
    is_test: bool = False  # If not, the threads and children that it starts serve every test.


present = Label("")


def message_of(label: Label) -> bytes:
    name, file, line, former = (
        encode(str(field).replace("\x1f", "\\x1f"))[:LONGEST_NAME] for field in label[:4])
    return b"\x1f".join([name, file, line, b"", former]) if name else name


def tell(label: Label) -> bool:
    """False if there are writes to fetch."""
    global present
    present = label
    return say(b"test" if label.is_test else b"setup", message_of(label))


def tell_skipped(label: Label) -> None:
    say(b"skip", message_of(label))


def announce(label: Label | str) -> list[str]:
    """Names the code that runs from now on, and returns what fetch_writes() would."""
    quiet = tell(Label(label, former=label) if isinstance(label, str) else label)
    return [] if quiet else fetch_writes()


def start_shared(start: Callable[[], None]) -> None:
    """What `start` starts belongs to whichever test runs."""
    label = present
    if not label.is_test:
        return start()
    tell(label._replace(is_test=False))
    try:
        return start()
    finally:
        tell(label)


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
        "Point the test at $TMPDIR."])
