"""Makes a child of multiprocessing's fork server the running test's.

The server, which is the default from Python 3.14, starts during the first test that needs it, and
would hand that test's variables to every later child.
"""

from __future__ import annotations

import functools
import sys
from typing import Any, Iterable

from .common import real
from .supervisor import start_shared

SET_VARIABLES = "import os, tempfile; os.environ.update(values); tempfile.tempdir = None"


class ForkServer:
    """An import hook that waits for the server's first use. Unpickled, it sets the variables."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)

    def __reduce__(self) -> tuple[Any, ...]:
        values = {name: real.environ[name] for name in self.names if name in real.environ}
        return exec, (SET_VARIABLES, {"values": values})

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name != "multiprocessing.popen_forkserver":
            return
        from multiprocessing import forkserver, spawn
        server: Any = vars(forkserver)["_forkserver"]
        server.ensure_running = functools.partial(start_shared, server.ensure_running)
        prepare = spawn.get_preparation_data
        vars(spawn)["get_preparation_data"] = lambda name: {**prepare(name), "belljar": self}

    def install(self) -> None:
        sys.meta_path.insert(0, self)
