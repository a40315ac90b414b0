"""Reads the man pages and the README, for the tests that hold them to the product."""

import re

from world import SOURCE

PAGES = sorted((SOURCE / "man").glob("*.[1-8]"))


def page(name):
    return (SOURCE / "man" / name).read_text()


def unescape(roff):
    for escape, text in (("\\&", ""), ("\\-", "-"), ("\\(dq", '"'), ("\\(aq", "'"),
                         ("\\(ti", "~"), ("\\(ha", "^"), ("\\e", "\\")):
        roff = roff.replace(escape, text)
    return roff


def displays(roff):
    """The literal displays of a page, as a reader would copy them."""
    found = re.findall(r"^\.Bd -literal.*\n((?s:.*?))^\.Ed$", roff, re.M)
    return [unescape(display) for display in found]
