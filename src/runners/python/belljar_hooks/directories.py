"""Gives each test a temporary and a state directory of its own.

Imports and shared set-up run in the sandbox's shared directories. A test's own hold links to what
is there. They are {tmp}/.tPID/NUMBER/t and s, side by side so that one rename moves both. Their
paths work until the run ends, since a library may keep one that it first saw.
"""

from __future__ import annotations

import re
import stat
import tempfile
from contextlib import suppress

from .common import real
from .fork_server import ForkServer

# What is found by a path that its maker kept, never by name: pytest's, tempfile's, and our own.
NEVER_LINKED = re.compile(r"pytest-of-.*|(tmp|pymp-)[a-z0-9_]{8}(\..*)?|\.t\d+(-\d+)?")
# With a prefix, tempfile's names show only as a family: private, and alike but for this part.
RANDOM_PART = re.compile(r"[a-z0-9_]{8}(?=(\.\w+)*$)")
LARGEST_LINKED_FAMILY = 2
CLOCK_TICK = 0.02


class Place:
    """One shared directory, and the running test's own."""

    def __init__(self, shared: str, name: str) -> None:
        self.shared = shared
        self.name = name
        self.own = shared
        self.links: set[str] = set()
        self.from_imports: list[str] | None = None
        self.families: dict[str, str] = {}
        self.named: list[str] = []
        self.changed = self.scanned = 0.0

    def is_as_new(self) -> bool:
        if real.lstat(self.own).st_mode != stat.S_IFDIR | 0o700:
            return False
        self.links = set(real.listdir(self.own))
        return all(real.readlink(f"{self.own}/{name}") == f"{self.shared}/{name}"
                   for name in self.links)

    def family_of(self, name: str) -> str:
        if name not in self.families:
            self.families[name] = name
            with suppress(OSError):
                if not real.lstat(f"{self.shared}/{name}").st_mode & 0o077:
                    self.families[name] = RANDOM_PART.sub("/", name)
        return self.families[name]

    def named_entries(self) -> list[str]:
        """What tests may look for by name in the shared directory."""
        try:
            changed = real.lstat(self.shared).st_mtime
            if changed != self.changed or self.scanned < changed + CLOCK_TICK:
                self.changed, self.scanned = changed, real.time()
                families: dict[str, list[str]] = {}
                for name in real.listdir(self.shared):
                    families.setdefault(self.family_of(name), []).append(name)
                self.named = [name for names in families.values()
                              if len(names) <= LARGEST_LINKED_FAMILY
                              for name in names if not NEVER_LINKED.fullmatch(name)]
        except OSError:
            return []
        return self.named

    def link(self, names: list[str]) -> None:
        """Lets the test find these shared files, and no others, under their own names."""
        for name in self.links.symmetric_difference(names):
            with suppress(OSError):
                if name not in self.links:
                    real.symlink(f"{self.shared}/{name}", f"{self.own}/{name}")
                elif real.readlink(f"{self.own}/{name}") == f"{self.shared}/{name}":
                    real.unlink(f"{self.own}/{name}")
        self.links = set(names)


class Directories:
    def __init__(self, settings: str) -> None:
        """`settings` holds, between tabs, {tmp}, {state}, and NAME=VALUE for each variable that
        points into them."""
        tmp, state, *variables = settings.split("\t")
        self.places = self.tmp, self.state = Place(tmp, "t"), Place(state, "s")
        self.pair = ""  # The directory that holds the running test's two.
        self.count = 0
        self.shared_values = dict(entry.partition("=")[::2] for entry in variables)
        # Any other value of a variable is the suite's own, and is left alone.
        self.our_values = {tmp, *self.shared_values.values()}
        ForkServer(self.shared_values).install()

    def renew(self, link_all: bool) -> None:
        """Makes the next test's. They link to what imports made, or to all that is shared."""
        parent = f"{self.tmp.shared}/.t{real.getpid()}"
        if not (self.pair.startswith(parent + "/") and self.recycle(parent)):
            self.create(parent)
        for place in self.places:
            place.own = f"{self.pair}/{place.name}"
            if place.from_imports is None:
                place.from_imports = place.named_entries()
            place.link(place.named_entries() if link_all else place.from_imports)

    def next_path(self, parent: str) -> str:
        self.count += 1
        return f"{parent}/{self.count}"

    def recycle(self, parent: str) -> bool:
        """Renames the last test's pair if it is as new, and makes its paths lead to the shared one.

        That costs less than making directories and removing them at the end.
        """
        last = self.pair
        with suppress(OSError):
            if self.tmp.is_as_new() and self.state.is_as_new():
                path = self.next_path(parent)
                real.rename(last, path)
                self.pair = path
                real.symlink(".", last)
        return self.pair != last

    def create(self, parent: str) -> None:
        while True:
            self.pair = self.next_path(parent)
            try:
                real.mkdir(self.pair, 0o700)
                break
            except FileExistsError:
                pass
            except FileNotFoundError:
                with suppress(FileExistsError):
                    real.mkdir(self.tmp.shared, 0o700)
                real.mkdir(parent, 0o700)
                for place in self.places:
                    real.symlink(place.shared, f"{parent}/{place.name}")
        for place in self.places:
            real.mkdir(f"{self.pair}/{place.name}", 0o700)
            place.links = set()

    def link_all(self) -> None:
        for place in self.places:
            place.link(place.named_entries())

    def point_variables(self, own: bool) -> None:
        for name, value in self.shared_values.items():
            if real.environ.get(name) in self.our_values:
                if own:
                    value = value.replace(self.tmp.shared, self.tmp.own)
                    value = value.replace(self.state.shared, self.state.own)
                    self.our_values.add(value)
                real.environ[name] = value
        if isinstance(tempfile.tempdir, str) and tempfile.tempdir in self.our_values:
            tempfile.tempdir = self.tmp.own if own else self.tmp.shared
            self.our_values.add(tempfile.tempdir)
