import subprocess
import sys
from pathlib import Path

MONITOR = Path(__file__).resolve().parents[1] / "monitor.py"


def monitor(percent):
    return subprocess.check_output([sys.executable, MONITOR, str(percent)], text=True).strip()


def test_quiet():
    assert monitor(40) == "ok"


def test_alert():
    assert monitor(97) == "alert"
