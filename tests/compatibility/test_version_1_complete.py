"""`v1_complete/` holds version 1 files that use every preset key, setting and mapping action.

The first release wrote them, and no value is a default. Never regenerate them.
"""

import shutil
import tomllib
from pathlib import Path

import msgspec
import pytest

from livecomp.config.preset import Preset
from livecomp.storage.presets import PresetLibrary
from livecomp.storage.settings import Settings, load_mappings, load_settings
from tests.compatibility.test_stored_names import MAPPING_ACTIONS


@pytest.fixture(autouse=True)
def install_samples(home):
    shutil.copytree(Path(__file__).parent / "v1_complete", home)


def read_toml(path):
    return tomllib.loads(path.read_text("utf-8"))


def convert_to_stored_form(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def test_preset_loads_every_key(home):
    library = PresetLibrary("every key")
    entry = library.get_requested_entry()
    expected = convert_to_stored_form(Preset())  # for the later keys
    for key, value in read_toml(home / "presets" / "Every key.toml").items():
        expected[key] = expected[key] | value if isinstance(value, dict) else value
    assert convert_to_stored_form(entry.preset) == expected
    assert (entry.number, library.errors) == (42, ())


def test_settings_load_every_key(home):
    expected = read_toml(home / "settings.toml")
    expected["rig"] = convert_to_stored_form(Settings())["rig"] | expected["rig"]  # later keys
    assert convert_to_stored_form(load_settings()) == expected


def test_mappings_load_every_action(home):
    stored = read_toml(home / "mappings.toml")["mapping"]
    assert {mapping["action"] for mapping in stored} <= set(MAPPING_ACTIONS.split())
    expected = [{"value": None, "mode": None} | mapping for mapping in stored]
    assert convert_to_stored_form(load_mappings()) == expected
