"""Reads the manual and the README, for the tests that hold them to the product."""

import re

from world import SOURCE

MAN = SOURCE / "man"
# The names of the man pages, such as belljar.1.
PAGES = sorted(path.name.removesuffix(".md") for path in MAN.iterdir())


def page(name):
    mdoc = MAN / name
    return (mdoc if mdoc.exists() else MAN / f"{name}.md").read_text()


def unescape(roff):
    for escape, text in (("\\&", ""), ("\\-", "-"), ("\\(dq", '"'), ("\\(aq", "'"),
                         ("\\(ti", "~"), ("\\(ha", "^"), ("\\e", "\\")):
        roff = roff.replace(escape, text)
    return roff


def displays(text, language=r"\w*"):
    """The code blocks of a page, as a reader would copy them."""
    if text.startswith(".Dd"):
        found = re.findall(r"^\.Bd -literal.*\n((?s:.*?))^\.Ed$", text, re.M)
        return [unescape(display) for display in found]
    blocks = re.findall(r"^```(\w*)\n((?s:.*?))^```$", text, re.M)
    return [block for named, block in blocks if re.fullmatch(language, named)]


def terms(text):
    """The code spans that head the items of lists and the rows of tables."""
    if text.startswith(".Dd"):
        heads = re.findall(r"^\.It (.*)", unescape(text), re.M)
        return [term for head in heads for term in (
            [f"-{flag}" for flag in re.findall(r"\bFl (\S+)", head)] if head.startswith("Fl ")
            else re.findall(r"^(?:Cm|Ic) (\S+)", head))]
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
