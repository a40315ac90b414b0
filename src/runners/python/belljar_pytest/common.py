"""What the parts of the plugin have in common."""

from typing import Any, Callable, Generator, TypeVar

import pytest

Hook = TypeVar("Hook", bound=Callable[..., Any])
Wrapper = Generator[None, Any, None]


def hook(**options: Any) -> Callable[[Hook], Hook]:
    """pytest.hookimpl, with the types that older versions of pluggy do not give it."""
    marker: Callable[[Hook], Hook] = pytest.hookimpl(**options)
    return marker
