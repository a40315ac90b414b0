"""Has belljar_unittest start when unittest is imported, then runs the sitecustomize that it hides.

Whatever Python the command starts imports this file, so it holds nothing that an older one cannot
parse. Where Python is too old, the suite runs without the hooks.
"""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any

ARCHIVE = os.path.dirname(__file__)


class Finder:
    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> None
        if name == "unittest.main":  # The other parts of unittest are there by now.
            sys.meta_path.remove(self)
            sys.path.append(ARCHIVE)
            __import__("belljar_unittest").install()
            sys.path.remove(ARCHIVE)


def step_aside():
    # type: () -> None
    sys.path.remove(ARCHIVE)
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if sys.version_info >= (3, 8):
    sys.meta_path.insert(0, Finder())
step_aside()
