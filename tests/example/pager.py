"""Pages whoever is on call, through the webhook that .env names."""

import contextlib
import urllib.request
from pathlib import Path

SETTINGS = Path(__file__).resolve().parent / ".env"


def page(message: str) -> str:
    text = f"PAGE: {message}"
    with contextlib.suppress(OSError):  # An outage of the pager must not stop the job.
        url = SETTINGS.read_text().strip().removeprefix("PAGER_URL=")
        urllib.request.urlopen(url, text.encode(), timeout=5).close()
    return text
