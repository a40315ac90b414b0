"""Holds the manual to --help, to the policy's keys and to the policy loader."""

import functools
import json
import re
import subprocess

import pytest

from manual import MAN, PAGES, displays, follow_console, page, terms
from packages import copy_example
from world import BUILD, SOURCE

SCHEMA = json.loads((SOURCE / "packaging" / "belljar.schema.json").read_text())
OPTION = r"(?<![\w-])--?[a-z][a-z-]*"


@functools.cache
def belljar(*arguments):
    return subprocess.check_output([BUILD / "belljar", *arguments], text=True)


def verbs():
    return [line.split("\t")[0] for line in belljar("--complete", "").splitlines()[1:]]


def options_in_help(*verb):
    """Those that head a line of --help; a description may mention others."""
    heads = re.findall(r"^ {1,8}(-\S+(?: -\S+)?)", belljar(*verb, "--help"), re.M)
    return set(re.findall(OPTION, " ".join(heads)))


def options_in_page(name):
    """Those that head an item of a list."""
    return {option for term in terms(page(name)) for option in re.findall(f"^{OPTION}", term)}


def page_of(verb):
    own = f"belljar-{verb}.1"
    return own if own in PAGES else "belljar.1"


def examples():
    """Every code block of the manual and the README, with its file's name."""
    texts = {name: page(name) for name in PAGES} | {"README.md": (SOURCE / "README.md").read_text()}
    return [(name, block) for name, text in texts.items() for block in displays(text)]


def anchors(text):
    """What a repository's web page makes of the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", text, re.M)}


def policy_keys():
    """Each table's keys, by the heading that belljar.toml(5) gives the table."""
    top = SCHEMA["properties"]
    tables = {f"`[{name}]`": set(definition["properties"])
              for name, definition in SCHEMA["definitions"].items()
              if name in top and "properties" in definition}
    plain = {name for name in top if f"`[{name}]`" not in tables and name != "profile"}
    return {"Top level": plain, **tables, "`[profile.NAME]`": set()}


def test_every_verb_is_in_the_help_and_the_manual():
    assert "run" in verbs()
    for verb in verbs():
        assert re.search(rf"^ +{verb} ", belljar("--help"), re.M)
        assert verb in terms(page("belljar.1"))


def test_every_option_in_the_help_is_in_the_manual():
    for verb in verbs():
        documented = options_in_page("belljar.1") | options_in_page(page_of(verb))
        assert options_in_help(verb) and options_in_help(verb) - documented == set(), verb


def test_every_option_in_the_manual_is_in_the_help():
    for name in {page_of(verb) for verb in verbs()}:
        real = set().union(*(options_in_help(verb) for verb in verbs() if page_of(verb) == name))
        assert options_in_page(name) and options_in_page(name) - real == set(), name


def test_the_examples_use_only_options_that_exist():
    checked = 0
    for name, text in examples():
        for verb, flags in re.findall(r"(?<![\w./-])belljar( [a-z]+)?( -.*?) -- ", text):
            used = set(re.findall(OPTION, flags))
            assert used <= options_in_help(verb.strip() or "run"), (name, flags)
            checked += len(used)
    assert checked > 0


def test_the_policy_page_has_the_keys_of_the_schema():
    section = page("belljar.toml.5").split("\n## Keys\n")[1].split("\n## ")[0]
    parts = [part.split("\n", 1) for part in re.split(r"^### ", section, flags=re.M)[1:]]
    documented = {title: {term for term in terms(body) if term.isidentifier()}
                  for title, body in parts}
    assert documented == policy_keys()


def test_the_presets_page_has_every_preset():
    documented = terms(page("belljar-presets.7"))
    assert sorted(documented) == sorted(belljar("--complete", "--preset", "").split()[1:])


@pytest.mark.hosts("namespaces")
@pytest.mark.users("user")
def test_every_policy_example_loads(world):
    names = "|".join(SCHEMA["properties"])
    policies = [(name, text) for name, text in examples()
                if re.match(rf"(\s*#.*\n)*\s*(\[({names})[].]|({names})(\.\w+)? = )", text)]
    assert {"README.md", "belljar.toml.5"} <= {name for name, _ in policies}
    for name, text in policies:
        world.policy(text)
        required = re.findall(r'"(\w+)"', " ".join(re.findall(r"require = .*", text)))
        result = world.run("explain", env=dict.fromkeys(required, "set"))
        assert result.returncode == 0, f"{name}:\n{text}\n{result.stderr}"


@pytest.mark.parametrize("path", ["README.md", "man/belljar.1.md", "man/belljar-hook.1.md"])
def test_the_console_examples_print_what_they_show(world, path):
    copy_example(world)
    if "hook" in path:
        world.policy("")
    blocks = displays((SOURCE / path).read_text(), "console")
    assert blocks
    for block in blocks:
        follow_console(world, block)


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(path, link) for path in [*SOURCE.glob("*.md"), *MAN.glob("*.md")]
             for link in re.findall(r"\]\(([^)\s]+)\)", path.read_text())]
    assert links
    for path, link in links:
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists(), (path.name, link)
        assert not anchor or anchor in anchors(target.read_text()), (path.name, link)


def test_the_readme_lists_every_page():
    readme = (SOURCE / "README.md").read_text()
    assert [name for name in PAGES if f"man/{name}" not in readme] == []


def test_a_man_page_keeps_its_summary_and_its_examples():
    for source in MAN.glob("*.md"):
        text = source.read_text()
        shown = subprocess.check_output(["mandoc", "-Tutf8", BUILD / "man" / source.stem]).decode()
        words = " ".join(re.sub(".\b", "", shown).split())
        name, summary = re.match(r"# (\S+)\(\d\): (.*)", text).groups()
        assert f"NAME {name} - {summary} DESCRIPTION" in words
        for block in displays(text):
            assert " ".join(block.split()) in words, source.name
