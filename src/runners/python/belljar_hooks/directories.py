"""Gives each test a temporary and a state directory of its own.

Imports and shared set-up run in the sandbox's shared directories. A test's directories lie beneath
those, and hold links to what is there. Their paths work until the run ends, since a library may
keep one that it first saw.
"""

from __future__ import annotations

import re
import stat
import tempfile
from contextlib import suppress

from .common import real

# What is found by a path that its maker kept, never by name: pytest's, tempfile's, and our own.
NEVER_LINKED = re.compile(r"pytest-of-.*|(tmp|pymp-)[a-z0-9_]{8}(\..*)?|\.t\d+(-\d+)?")
# With a prefix, tempfile's names show only as a family: private, and alike but for this part.
RANDOM_PART = re.compile(r"[a-z0-9_]{8}(?=(\.\w+)*$)")
LARGEST_LINKED_FAMILY = 2
CLOCK_TICK = 0.02


class Place:
    """One shared directory, and the running test's own."""

    def __init__(self, shared: str) -> None:
        self.shared = shared
        self.own = shared
        self.count = 0
        self.links: set[str] = set()
        self.from_imports: list[str] | None = None
        self.families: dict[str, str] = {}
        self.named: list[str] = []
        self.changed = self.scanned = 0.0

    def renew(self, link_all: bool) -> None:
        if self.from_imports is None:
            self.from_imports = self.named_entries()
        parent = f"{self.shared}/.t{real.getpid()}"
        if not (self.own.startswith(parent + "/") and self.recycle(parent)):
            self.create(parent)
        self.link(self.named_entries() if link_all else self.from_imports)

    def next_path(self, parent: str) -> str:
        self.count += 1
        return f"{parent}/{self.count}"

    def recycle(self, parent: str) -> bool:
        """Renames the last test's directory if it is as new, and leaves a link to the shared one.

        On a disk that costs a third of making a directory and removing it at the end.
        """
        last = self.own
        with suppress(OSError):
            if real.lstat(last).st_mode == stat.S_IFDIR | 0o700:
                names = real.listdir(last)
                if all(real.readlink(f"{last}/{name}") == f"{self.shared}/{name}"
                       for name in names):
                    path = self.next_path(parent)
                    real.rename(last, path)
                    self.own, self.links = path, set(names)
                    real.symlink("..", last)
        return self.own != last

    def create(self, parent: str) -> None:
        self.links = set()
        while True:
            self.own = self.next_path(parent)
            try:
                real.mkdir(self.own, 0o700)
                return
            except FileExistsError:
                pass
            except FileNotFoundError:
                with suppress(FileExistsError):
                    real.mkdir(self.shared, 0o700)
                real.mkdir(parent, 0o700)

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
        self.tmp = Place(tmp)
        self.state = Place(state)
        self.shared_values = dict(entry.partition("=")[::2] for entry in variables)
        # Any other value of a variable is the suite's own, and is left alone.
        self.our_values = {tmp, *self.shared_values.values()}

    def renew(self, link_all: bool) -> None:
        """Makes the next test's. They link to what imports made, or to all that is shared."""
        for place in self.tmp, self.state:
            place.renew(link_all)

    def link_all(self) -> None:
        for place in self.tmp, self.state:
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
