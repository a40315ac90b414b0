"""What the tests of `belljar audit` share. Their made-up variables all start with M_."""

import shutil
import subprocess
import textwrap

from world import need


def audit(world, *arguments, status=0, **options):
    """Runs an audit that should end with `status`. Returns the process and the report."""
    result, report = world.report("audit", *arguments, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result, report


def canaries(*names):
    return {f"M_{name}": f"canary-{name.lower()}" for name in names}


def reads(report, *fields):
    """The reads of made-up variables, as tuples of the name and these fields."""
    return {(read["name"], *(read[field] for field in fields))
            for read in report["reads"] if read["name"].startswith("M_")}


def names(report):
    return {name[2:] for name, in reads(report)}


def unobserved(report):
    return {process["program"]: process["reason"] for process in report["unobserved"]}


def tool(name):
    """The distribution's program, or else the one on PATH."""
    path = shutil.which(name, path="/usr/bin:/bin") or shutil.which(name)
    need(path, name)
    return path


def build(compiler, *arguments, **options):
    result = subprocess.run([tool(compiler), *map(str, arguments)], capture_output=True, text=True,
                            check=False, **options)
    assert result.returncode == 0, result.stderr


def pasted(result):
    return textwrap.dedent(result.stderr.split("lines to paste")[1].split("\n", 1)[1]
                           .split("belljar: ")[0])
