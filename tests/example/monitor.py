"""Checks how full a disk is, and records an alert for whoever is on call."""

import json
import sys
from pathlib import Path

ALERTS = Path(__file__).resolve().parent / "state" / "alerts.jsonl"
LIMIT = 90


def record_alert(message: str) -> None:
    try:
        with ALERTS.open("a") as alerts:
            alerts.write(json.dumps({"level": "page", "message": message}) + "\n")
    except OSError:
        pass  # A monitor must not die of its own log.


def check(percent: int) -> str:
    if percent < LIMIT:
        return "ok"
    record_alert(f"disk is {percent}% full")
    return "alert"


if __name__ == "__main__":
    print(check(int(sys.argv[1])))
