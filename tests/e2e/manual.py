"""Reads the manual and the README, for the tests that hold them to the product."""

import re

from world import SOURCE

MAN = SOURCE / "man"
# The names of the man pages, such as belljar.1.
PAGES = sorted(path.stem for path in MAN.glob("*.md"))


def page(name):
    return (MAN / f"{name}.md").read_text()


def displays(text, language=r"\w*"):
    """The code blocks of a page, as a reader would copy them."""
    blocks = re.findall(r"^```(\w*)\n((?s:.*?))^```$", text, re.M)
    return [block for named, block in blocks if re.fullmatch(language, named)]


def terms(text):
    """The code spans that head the items of lists and the rows of tables."""
    heads = re.findall(r"^[-|] (`[^`]+`(?:, `[^`]+`)*)(?::| \|)", text, re.M)
    return re.findall(r"`([^`]+)`", " ".join(heads))


def follow_console(world, block):
    """Runs each `$ ` line of a console example in the project, and checks the output beneath it.

    A line of dots stands for any lines, and durations may differ."""
    status = 0
    for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, *shown = step.splitlines()
        result = world.bare(*world.launcher()[:-1], "sh", "-c",
                            f"exec 2>&1; (exit {status}); {command}")
        status = result.returncode
        lines = [r"(?:.*\n)*" if line.strip() == "..." else
                 re.sub(r"\d+\\\.\d+s", r"[\\d.]+s", re.escape(line)) + r"\n" for line in shown]
        assert re.fullmatch("".join(lines), result.stdout), f"$ {command}\n{result.stdout}"
