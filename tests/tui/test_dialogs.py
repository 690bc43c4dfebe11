"""Behavior common to all dialogs, and the pickers and text dialogs."""

import pytest
from msgspec.structs import fields, replace
from textual import events

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.midi_mapping import MidiMapping
from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import MappingTarget
from livecomp.engine.commands.types import UpdateDeviceSettings
from livecomp.theory.key import Key
from livecomp.tui.dialogs.device_settings import SETTING_SPECS
from livecomp.tui.key_bindings import KEY_BINDINGS
from livecomp.tui.line_view import CommandRequested
from livecomp.tui.ui_commands import ChooseOption, OpenDialog
from tests.tui.status_fixtures import BASS_MODE, PLAYING, replace_snapshot

DIALOG_KEYS = [
    binding.keys[0] for binding in KEY_BINDINGS if isinstance(binding.command, OpenDialog)
]


@pytest.mark.parametrize("closing_key", ["tab", "escape"])
async def test_tab_and_escape_close_every_dialog(start_app, closing_key):
    async with start_app() as driver:
        for key in DIALOG_KEYS:
            await driver.press_keys(key)
            assert "esc close" in driver.text
            await driver.press_keys(closing_key)
            assert not driver.is_dialog_open
            assert driver.drain_commands() == []


async def test_help_closes_with_its_other_keys_and_by_click(start_app):
    async with start_app() as driver:
        for key in ("?", "q", "enter"):
            await driver.press_keys("?", key)
            assert not driver.is_dialog_open
        await driver.press_keys("?")
        await driver.click_text("esc close")
        assert not driver.is_dialog_open
        assert driver.drain_commands() == []


async def test_space_in_help_toggles_playback(start_app):
    async with start_app() as driver:
        await driver.press_keys("?", "space")
        assert driver.drain_commands() == [commands.TogglePlayback()]
        assert not driver.is_dialog_open


async def test_main_screen_stays_clickable_around_a_dialog(start_app):
    async with start_app() as driver:
        await driver.press_keys("p")
        await driver.click_text("PLAYING")
        await driver.type_text("late\r")
        expected = [commands.TogglePlayback(), commands.SelectPreset("late night")]
        assert driver.drain_commands() == expected


async def test_mouse_on_a_dialog_does_not_reach_the_knobs_underneath(start_app):
    async with start_app() as driver:
        x, y = driver.find_text("swing")
        await driver.press_keys("?", "end")
        await driver.pilot.click(offset=(x, y + 1))
        await driver.scroll_wheel(events.MouseScrollDown, x, y)
        assert driver.drain_commands() == []


async def test_rows_that_changed_under_a_dialog_are_current_when_it_closes(start_app):
    async with start_app(BASS_MODE) as driver:
        await driver.press_keys("?")
        await driver.set_status(PLAYING)
        await driver.press_keys("tab")
        assert "jazz" in driver.rows[0]
        assert "density" in driver.text


async def test_preset_picker_starts_at_the_current_preset(start_app):
    async with start_app() as driver:
        await driver.press_keys("p", "down", "enter")
        assert driver.drain_commands() == [commands.SelectPreset("late night")]


async def test_key_picker_locks_the_key(start_app):
    async with start_app() as driver:
        await driver.type_text("Lf# min\r")
        assert driver.drain_commands() == [commands.ToggleKeyLock(Key(6, True))]


async def test_picker_scrolls_to_the_current_option(start_app):
    async with start_app(replace_snapshot(PLAYING, key=Key(11, True))) as driver:
        await driver.press_keys("L")
        assert "▶● B minor" in driver.text


async def test_resetting_ratings_requires_confirmation(start_app):
    async with start_app(replace(PLAYING, rating_count=12)) as driver:
        await driver.press_keys("X", "enter")
        assert driver.drain_commands() == []
        await driver.press_keys("X")
        await driver.click_text("Forget 12 ratings")
        assert driver.drain_commands() == [commands.ResetRatings()]


async def test_port_picker_selects_an_output(start_app):
    async with start_app() as driver:
        await driver.type_text("Pout fluid\r")
        assert driver.drain_commands() == [UpdateDeviceSettings({"out_port": "FluidSynth"})]


async def test_port_picker_lists_a_port_connected_while_it_is_open(start_app):
    async with start_app() as driver:
        await driver.press_keys("P")
        await driver.set_status(replace(PLAYING, available_inputs=("Nord Stage",)))
        await driver.click_text("Nord Stage")
        assert driver.drain_commands() == [UpdateDeviceSettings({"in_port": "Nord Stage"})]


async def test_port_picker_marks_a_disconnected_port(start_app):
    status = replace_snapshot(PLAYING, device_settings=DeviceSettings(in_port="Nord"))
    async with start_app(replace(status, open_inputs=())) as driver:
        await driver.press_keys("P")
        _, y = driver.find_text("In   Nord")
        assert "unplugged" in driver.rows[y]


def test_every_device_setting_is_editable():
    fields_without_spec = {"in_port", "out_port", "clock_port", "offset_ms"}
    field_names = {field.name for field in fields(DeviceSettings)}
    assert field_names == SETTING_SPECS.keys() | fields_without_spec


@pytest.mark.parametrize(
    ("text", "expected_changes"),
    [
        ("send midi\r", {"send_clock": True}),
        ("output channel\r10\r", {"out_channel": 10}),
        ("offset\r-12\r", {"offset_ms": -12}),
        ("comes\riac\r", {"clock_port": "IAC Bus 1"}),
    ],
)
async def test_settings_dialog_sends_the_change_and_stays_open(start_app, text, expected_changes):
    async with start_app() as driver:
        await driver.type_text(f"O{text}")
        assert "Settings" in driver.text
        assert driver.drain_commands() == [UpdateDeviceSettings(expected_changes)]


async def test_status_update_keeps_the_highlighted_option(start_app):
    async with start_app() as driver:
        await driver.press_keys("O", "down", "down")
        settings = DeviceSettings(send_clock=True)
        await driver.set_status(replace_snapshot(PLAYING, device_settings=settings))
        await driver.press_keys("enter")
        assert driver.drain_commands() == [UpdateDeviceSettings({"send_clock": False})]


async def test_choosing_an_action_starts_midi_learn_and_closes_the_dialog(start_app):
    async with start_app() as driver:
        await driver.type_text("Aend the phrase\r")
        assert driver.drain_commands() == [commands.LearnMapping(MappingTarget("end_phrase"))]
        assert not driver.is_dialog_open


async def test_mappings_are_listed_and_removable(start_app):
    async with start_app() as driver:
        await driver.press_keys("A")
        assert "CC 21, channel 1: Density" in driver.text
        await driver.click_text("Note 36, channel 10: Rate the phrase: 10")
        await driver.click_text("Remove")
        assert driver.drain_commands() == [commands.RemoveMapping(MappingTarget("rate", 10))]


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [("[/b] [red]$x", "[/b] [red]$x"), ("\x1b[2J\udcff\n鍵盤", "?[2J? 鍵盤")],
)
async def test_user_text_is_never_markup_or_terminal_codes(start_app, name, expected_text):
    mappings = (MidiMapping("note", 1, 1, name),)
    status = replace(
        replace_snapshot(PLAYING, preset_name=name, chart_text=name, mappings=mappings),
        preset_entries=(PresetEntry(name, 1, Preset(description=name), ""),),
        available_inputs=(name,),
        open_inputs=(name,),
        device_errors=(name,),
        notifications=((1, name),),
    )
    async with start_app(status) as driver:
        assert driver.text.count(expected_text) == 4
        for keys in ("p", "P", "Z", "c", "A", "A\r", ":preset:", "Ocomes\r", "N"):
            await driver.type_text(keys)
            if keys == "N":
                await driver.paste_text(name)
            region = driver.dialog.region
            dialog_text = "".join(driver.rows[region.y : region.bottom])
            # The chart editor keeps line breaks.
            expected_lines = expected_text.split(" ", name.count("\n") if keys == "c" else 0)
            assert all(line in dialog_text for line in expected_lines), keys
            assert "\x1b" not in driver.text
            await driver.press_keys("escape")


async def test_text_dialog_scrolls_by_key_and_wheel(start_app):
    async with start_app() as driver:
        await driver.press_keys("?", "end")
        assert "may yet change" in driver.text
        await driver.press_keys("home", "down")
        assert "A capital needs shift" not in driver.text
        await driver.scroll_wheel(events.MouseScrollUp, 40, 12)
        assert "A capital needs shift" in driver.text


async def test_picker_navigation_wraps_around_and_pages(start_app):
    async with start_app() as driver:
        await driver.press_keys("L", "up")
        assert "▶  B minor" in driver.text
        await driver.press_keys("pageup", "pagedown", "down", "enter")
        assert driver.drain_commands() == [commands.ToggleKeyLock(Key(0, False))]


async def test_click_chooses_the_row_under_the_mouse_after_scrolling(start_app):
    async with start_app() as driver:
        await driver.press_keys("L")
        for _ in range(3):
            await driver.scroll_wheel(events.MouseScrollDown, 40, 12)
        await driver.set_status(replace_snapshot(PLAYING, tick=0))  # must not scroll back
        assert "● C major" not in driver.text
        await driver.click_text("B minor")
        assert driver.drain_commands() == [commands.ToggleKeyLock(Key(11, True))]


async def test_picker_pages_before_its_first_layout(start_app):
    async with start_app() as driver:
        await driver.send_key_burst("L", "pagedown", "pagedown", "enter")
        assert driver.drain_commands() == [commands.ToggleKeyLock(Key(11, True))]


async def test_click_on_a_row_removed_since_it_was_painted_is_ignored(start_app):
    async with start_app() as driver:
        await driver.press_keys("p")
        await driver.type_text("pop")
        driver.dialog.post_message(CommandRequested(ChooseOption(2)))
        await driver.redraw_screen()
        assert driver.is_dialog_open
        assert driver.drain_commands() == []


async def test_search_without_matches_selects_nothing(start_app):
    async with start_app() as driver:
        await driver.send_key_burst(*"pzzz", "down", "pagedown", "enter")
        await driver.click_text("Nothing matches.")
        assert driver.drain_commands() == []
