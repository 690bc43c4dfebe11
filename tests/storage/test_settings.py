import pytest

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.midi_mapping import MidiMapping
from livecomp.engine.commands.registry import ACTIONS
from livecomp.errors import UserError
from livecomp.storage.settings import (
    Settings,
    load_mappings,
    load_settings,
    save_mappings,
    save_settings,
)

MAPPING_WITHOUT_ACTION = '[[mapping]]\nkind = "note"\nchannel = 10\nnumber = 36\n'


def test_missing_files_give_defaults():
    assert (load_settings(), load_mappings()) == (Settings(), ())


def test_settings_round_trip():
    device_settings = DeviceSettings(in_port='Clé "88" [1]', split=0, offset_ms=-12.5)
    settings = Settings(preset_name="jazz", device_settings=device_settings)
    save_settings(settings)
    assert load_settings() == settings


def test_mappings_round_trip_for_every_action_and_can_be_cleared():
    mappings = tuple(
        MidiMapping("control", 1, number, action.name, max(action.values, default=None))
        for number, action in enumerate(ACTIONS.values())
    )
    save_mappings(mappings)
    assert load_mappings() == mappings
    save_mappings(())
    assert load_mappings() == ()


def assert_load_and_save_reject(path, content, expected_message, load, save):
    path.parent.mkdir()
    path.write_text(content)
    for operation in (load, save):
        with pytest.raises(UserError) as raised:
            operation()
        assert expected_message in str(raised.value)
    assert path.read_text() == content


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("[rig]\nout_channel = 0", "Expected `int` >= 1 - at `$.rig.out_channel`"),
        ("[rig]\noffset_ms = nan", "Expected `float` >= -250.0 - at `$.rig.offset_ms`"),
        ("[rig]\nin_prot = 'x'", "Did you mean in_port"),
        ("version = 7", "reads version 1"),
    ],
)
def test_invalid_settings_file_is_reported_and_not_overwritten(home, content, expected_message):
    assert_load_and_save_reject(
        home / "settings.toml",
        content,
        expected_message,
        load_settings,
        lambda: save_settings(Settings()),
    )


@pytest.mark.parametrize(
    ("extra_lines", "expected_message"),
    [
        ('action = "freese"', "Did you mean freeze"),
        ('action = "rate"\nvalue = 11', "from 1 to 10"),
        ('action = "like"\nvalue = 1', "must be omitted"),
        ('action = "like"\n' + MAPPING_WITHOUT_ACTION, "field `action` - at `$.mapping[1]`"),
    ],
)
def test_invalid_mappings_file_is_reported_and_not_overwritten(home, extra_lines, expected_message):
    content = MAPPING_WITHOUT_ACTION + extra_lines
    assert_load_and_save_reject(
        home / "mappings.toml", content, expected_message, load_mappings, lambda: save_mappings(())
    )


def test_save_settings_rejects_out_of_range_value(home):
    with pytest.raises(UserError, match="out_channel"):
        save_settings(Settings(device_settings=DeviceSettings(out_channel=17)))
    assert not home.exists()
