import contextlib
import os

import pytest

open("state/at import", "a").close()


@pytest.mark.parametrize("name", ["a\tb", "[c]"])
def test_append(name):
    open("state/alerts.jsonl", "a").close()


class TestOld:
    def test_mkdir(self):
        with contextlib.suppress(OSError):
            os.mkdir("media")


def test_dated():
    open(f"state/run-{os.getpid()}.log", "w").close()
