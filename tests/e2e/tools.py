"""The tools that tests/install_tools.sh installs."""

import os
import shutil
import subprocess
from pathlib import Path

from world import SOURCE, need

TOOLS = Path(os.environ.get("BELLJAR_TOOLS", SOURCE / "build-tools"))


def tool(path):
    need((TOOLS / path).exists(), f"{path}; run tests/install_tools.sh")
    return TOOLS / path


def staged_tool(world, folder):
    """A folder of the tools where this world's user can read it, which the source may not be."""
    copy = world.bin.parent / "tools" / folder
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        if subprocess.run(["cp", "-al", tool(folder), copy], stderr=subprocess.DEVNULL).returncode:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(tool(folder), copy, symlinks=True)
    return copy
