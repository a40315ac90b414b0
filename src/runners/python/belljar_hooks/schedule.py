"""Which tests a verb chose, in what order, and the log of what became of them.

logging_runners.cpp describes the files.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Callable, Iterable, TypeVar

from .common import encode, real

Test = TypeVar("Test")


def records(path: Path) -> list[bytes]:
    return path.read_bytes().split(b"\0")[:-1]


class Schedule:
    def __init__(self, exchange: str) -> None:
        keys = dict(record.decode().split("=") for record in records(Path(exchange, "schedule")))
        self.listing = keys["order"] == "list"
        self.order = keys["order"]
        self.seed = keys["seed"]
        self.workers = int(keys["workers"])
        self.share_directories = keys["share_directories"] == "1"
        only = Path(exchange, "only")
        self.only = records(only) if only.exists() else None
        self.log_path = f"{exchange}/log"

    def log(self, *entries: str) -> None:
        # Opened each time, because a test may close every descriptor.
        descriptor = real.open(self.log_path, os.O_WRONLY | os.O_APPEND)
        data = b"".join(encode(entry) + b"\0" for entry in entries)
        while data:
            data = data[real.write(descriptor, data):]
        real.close(descriptor)

    def arrange(self, tests: list[Test], name: Callable[[Test], str],
                lineage: Callable[[Test], Iterable[str]]) -> list[Test]:
        """`lineage` names a test's module, class and self. A shuffle keeps each of them together,
        so that their fixtures are still set up once."""
        if self.only is not None:
            places = {chosen: place for place, chosen in enumerate(self.only)}
            tests = [test for test in tests if encode(name(test)) in places]
            if self.order == "as_selected":
                return sorted(tests, key=lambda test: places[encode(name(test))])
        if self.order == "shuffled":
            return sorted(tests, key=lambda test: [
                hashlib.sha256(encode(f"{self.seed} {part}")).digest() for part in lineage(test)])
        return tests[::-1] if self.order == "reversed" else tests
