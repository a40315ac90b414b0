"""belljar's pytest plugin.

Whatever pytest the command starts imports this file, so it holds nothing that an older Python
cannot parse. Where Python or pytest is too old, the suite runs without the plugin.
"""

import sys

import pytest

if sys.version_info >= (3, 8) and getattr(pytest, "version_tuple", (0,)) >= (7,):
    from .loading import pytest_load_initial_conftests  # noqa: F401
