"""Summarises a job, and keeps the summary with the session that ran it."""

import os
from pathlib import Path


def finish(job: str, steps: int) -> str:
    summary = f"{job}: {steps} steps"
    session = os.environ.get("AGENT_SESSION_ID")
    if session:
        directory = Path.home() / ".local" / "state" / "example"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{session}.txt").write_text(summary + "\n")
    return summary
