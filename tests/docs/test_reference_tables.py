"""The reference tables list exactly the keys, defaults, values and actions that the code has."""

import re
import tomllib
from typing import get_args

import msgspec
import pytest
from msgspec.inspect import CollectionType, FloatType, IntType, LiteralType, StructType, UnionType

from livecomp.config.band import BandStyle
from livecomp.config.device_settings import DeviceSettings
from livecomp.config.midi_mapping import ControlMode
from livecomp.config.preset import Preset
from livecomp.engine.commands.registry import ACTIONS
from tests.docs.markdown_pages import get_text, list_code_spans, read_table

# Keys whose valid values are a subset of their type's, because another check restricts them.
RESTRICTED_KEYS = {"lowest", "highest", "number"}


def get_fields(schema):
    return {field.encode_name: field for field in msgspec.inspect.type_info(schema).fields}


# (page, anchor, schema) of each table with the columns Key, Default, Values and Meaning.
KEY_TABLES = [
    ("docs/settings.md", "settings", DeviceSettings),
    ("docs/presets.md", "keys", Preset),
    *(
        ("docs/presets.md", name, field.type.cls)
        for name, field in get_fields(Preset).items()
        if isinstance(field.type, StructType)
    ),
]


def read_rows_by_key(name, anchor):
    return {key: row for row in read_table(name, anchor) for key in list_code_spans(row[0])}


def list_value_descriptions(type_info):
    """Return the texts that must describe a type: each enumeration value, or the range."""
    match type_info:
        case LiteralType():
            return [msgspec.json.encode(value).decode() for value in type_info.values]
        case IntType() | FloatType():
            return [f"{type_info.ge:g} to {type_info.le:g}"]
        case CollectionType():
            return list_value_descriptions(type_info.item_type)
        case UnionType():
            return [text for member in type_info.types for text in list_value_descriptions(member)]
    return []


@pytest.mark.parametrize(("name", "anchor", "schema"), KEY_TABLES)
def test_key_table_matches_schema(name, anchor, schema):
    rows = read_rows_by_key(name, anchor)
    fields = get_fields(schema).items()
    types = {key: field.type for key, field in fields if not isinstance(field.type, StructType)}
    assert rows.keys() == types.keys()
    defaults = msgspec.json.decode(msgspec.json.encode(schema()))
    for key, row in rows.items():
        default_text, values_text = get_text(row[1]), get_text(row[2])
        default = None if default_text == "none" else tomllib.loads(f"x = {default_text}")["x"]
        assert default == defaults[key], key
        if key not in RESTRICTED_KEYS:
            documented = {values_text, *re.findall(r'"[^"]+"', default_text + values_text)}
            assert set(list_value_descriptions(types[key])) <= documented, key


def test_band_style_table_lists_every_key():
    assert read_rows_by_key("docs/band.md", "your-own-style").keys() == get_fields(BandStyle).keys()


def test_control_mode_table_lists_every_mode():
    expected = {f'"{mode}"' for mode in get_args(ControlMode)}
    assert read_rows_by_key("docs/settings.md", "mappings").keys() == expected


def describe_action_values(action):
    if action.values:
        conjunction = "or" if len(action.values) == 2 else "to"
        return f"{action.values[0]} {conjunction} {action.values[-1]}"
    return "Optional" if action.has_optional_value else ""


def test_action_table_lists_every_action_with_its_values():
    rows = read_rows_by_key("docs/settings.md", "actions")
    expected = {name: describe_action_values(action) for name, action in ACTIONS.items()}
    assert {name: get_text(row[1]) for name, row in rows.items()} == expected
