"""Holds the manual to --help, to the policy's keys and to the policy loader."""

import functools
import json
import re
import subprocess

import pytest

from manual import PAGES, displays, page, unescape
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
    items = " ".join(re.findall(r"^\.It Fl .*", unescape(page(name)), re.M))
    return {f"-{flag}" for flag in re.findall(r"\bFl (\S+)", items)}


def page_of(verb):
    own = f"belljar-{verb}.1"
    return own if (SOURCE / "man" / own).exists() else "belljar.1"


def examples():
    """Every display of the man pages and code block of the README, with its file's name."""
    readme = (SOURCE / "README.md").read_text()
    blocks = re.findall(r"^```\w*\n((?s:.*?))^```$", readme, re.M)
    return [("README.md", block) for block in blocks] + [
        (path.name, display) for path in PAGES for display in displays(path.read_text())]


def policy_keys():
    """Each table's keys, by the heading that belljar.toml(5) gives the table."""
    top = SCHEMA["properties"]
    tables = {f"[{name}]": set(definition["properties"])
              for name, definition in SCHEMA["definitions"].items()
              if name in top and "properties" in definition}
    plain = {name for name in top if f"[{name}]" not in tables and name != "profile"}
    return {"Top level": plain, **tables, "[profile.NAME]": set()}


def test_every_verb_is_in_the_help_and_the_manual():
    assert "run" in verbs()
    for verb in verbs():
        assert re.search(rf"^ +{verb} ", belljar("--help"), re.M)
        assert re.search(rf"^\.It (Cm|Ic) {verb}\b", page("belljar.1"), re.M), verb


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
    section = unescape(page("belljar.toml.5")).split("\n.Sh KEYS\n")[1].split("\n.Sh ")[0]
    parts = [part.split("\n", 1) for part in re.split(r"^\.Ss ", section, flags=re.M)[1:]]
    documented = {title: set(re.findall(r"^\.It Ic (\w+)", body, re.M)) for title, body in parts}
    assert documented == policy_keys()


def test_the_presets_page_has_every_preset():
    documented = re.findall(r"^\.It Cm (\S+)", page("belljar-presets.7"), re.M)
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


def test_the_pages_refer_to_pages_that_exist():
    named = {f"{title}.{section}" for path in PAGES
             for title, section in re.findall(r"\bXr (belljar\S*) (\d)", path.read_text())}
    assert named == {path.name for path in PAGES}


def test_the_readme_lists_every_page():
    readme = (SOURCE / "README.md").read_text()
    assert [path.name for path in PAGES if f"man/{path.name}" not in readme] == []
