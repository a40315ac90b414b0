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
