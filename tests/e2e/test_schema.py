"""The JSON Schema takes the keys and words that the loader takes, and no others."""

import json
import re

import jsonschema
import pytest

from world import SOURCE

try:
    import tomllib
except ImportError:  # Before Python 3.11, pytest brings this with it.
    import tomli as tomllib

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

SCHEMA = json.loads((SOURCE / "packaging/belljar.schema.json").read_text())
PARTS = SCHEMA["definitions"]
TABLES = {
    "": SCHEMA,
    "profile.ci.": SCHEMA["properties"]["profile"]["additionalProperties"],
    **{f"{name}.": part for name, part in PARTS.items() if "properties" in part},
}


def loader_choices(world, text):
    """What the loader offers in place of a word that it does not know."""
    world.policy(text)
    result = world.run("explain")
    assert result.returncode == 125
    return set(re.search(r"The choices are: (.*)\.", result.stderr)[1].split(", "))


def is_valid(text):
    return jsonschema.Draft7Validator(SCHEMA).is_valid(tomllib.loads(text))


def test_it_is_a_schema_that_the_presets_fit():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    presets = sorted((SOURCE / "policies").glob("*.toml"))
    assert [preset.stem for preset in presets] == PARTS["preset"]["enum"]
    for preset in presets:
        rules = tomllib.loads(preset.read_text())
        del rules["preset"]  # No other policy may have this table.
        jsonschema.Draft7Validator(SCHEMA).validate(rules)


def test_keys_and_words_are_the_loaders(world):
    assert loader_choices(world, "presets = ['zzz']") == set(PARTS["preset"]["enum"])
    for prefix, table in TABLES.items():
        assert loader_choices(world, f"{prefix}zzz = 1") == set(table["properties"])
        assert table["additionalProperties"] is False
        for key, value in table["properties"].items():
            if "enum" in value:
                assert loader_choices(world, f"{prefix}{key} = 'zzz'") == set(value["enum"])


@pytest.mark.parametrize("text, valid", [
    ("version = 1", True), ("version = 2", False),
    ("env.pass = 'A_*'", True), ("env.pass = ['A B']", False), ("env.require = ['A_*']", False),
    ("env.set.A = '1'", True), ("env.set.A = 1", False), ("env.set = ['A=1']", False),
    ("paths.protect = ['a b/']", True), ("paths.protect = ['']", False),
    ("run.timeout = 90", True), ("run.timeout = '1h30m'", True), ("run.timeout = 0", False),
    ("run.timeout = 'soon'", False),
    ("run.pytest_plugin = false", True), ("run.pytest_plugin = 'no'", False),
    ("profile.ci.audit.ignore = ['A']", True), ("profile.ci.version = 1", False),
])
def test_both_judge_values_alike(world, text, valid):
    world.policy(text)
    assert is_valid(text) == valid
    assert world.run("explain").returncode == (0 if valid else 125)
