"""Every action is available by key, palette, mouse and MIDI learn."""

import re
from pathlib import Path

import pytest
from textual import events

from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import Command, MappingTarget
from livecomp.engine.commands.registry import ACTIONS
from livecomp.engine.commands.types import KNOB_NAMES
from livecomp.tui.dialogs.device_settings import build_mapping_options
from livecomp.tui.dialogs.factory import build_palette_options
from livecomp.tui.dialogs.help import list_help_entries
from livecomp.tui.key_bindings import (
    BINDINGS_BY_KEY,
    KEY_BINDINGS,
    format_key,
    get_mapping_target,
)
from livecomp.tui.line_view import RIGHT_MOUSE_BUTTON
from livecomp.tui.panels.knobs import KNOB_DESCRIPTIONS
from livecomp.tui.view_state import ViewState
from tests.tui.status_fixtures import ALL_MODES_ACTIVE, BASS_MODE, PLAYING, replace_snapshot

MANUAL_PATH = Path(__file__).parents[2] / "docs" / "playing.md"
ALL_TARGETS = {
    MappingTarget(action.name, value)
    for action in ACTIONS.values()
    for value in action.values or [None]
}
# The bindings that send their command without opening a dialog.
DIRECT_BINDINGS = [binding for binding in KEY_BINDINGS if isinstance(binding.command, Command)]


def test_no_key_is_bound_twice():
    assert len(BINDINGS_BY_KEY) == sum(len(binding.keys) for binding in KEY_BINDINGS)


def test_performance_actions_need_no_modifier_key():
    for binding in DIRECT_BINDINGS:
        if binding.group in ("Phrase", "Ratings", "Soloing"):
            key = binding.keys[0]
            assert key.islower() or not key.isalpha(), binding
            assert "+" not in key


def test_palette_lists_every_action():
    options = build_palette_options(ViewState(PLAYING))
    assert {get_mapping_target(option.result) for option in options} >= ALL_TARGETS


def test_midi_learn_lists_every_action():
    options = build_mapping_options(ViewState(replace_snapshot(PLAYING, mappings=())))
    assert {option.result.target for option in options} == ALL_TARGETS


def test_manual_table_has_every_key_and_its_label():
    table = MANUAL_PATH.read_text(encoding="utf-8").split("## Key bindings")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (\w*) ?\| (`.+`) \| (.+) \|$", table, re.MULTILINE)
    documented = [(set(re.findall("`(.+?)`", keys)), label) for _, keys, label in rows]
    expected = [
        ({format_key(key) for binding in entry.bindings for key in binding.keys}, entry.label)
        for entry in list_help_entries()
    ]
    assert documented == [(keys, label) for keys, label in expected if keys]
    assert {key for keys, _ in documented for key in keys} == set(map(format_key, BINDINGS_BY_KEY))


def test_manual_table_describes_every_knob():
    manual = MANUAL_PATH.read_text(encoding="utf-8")
    assert tuple(KNOB_DESCRIPTIONS) == KNOB_NAMES
    for name, description in KNOB_DESCRIPTIONS.items():
        assert f"| {name} | {description.capitalize()} |" in manual


async def test_each_key_sends_only_its_command(start_app):
    async with start_app() as driver:
        await driver.send_key_burst(*(key for binding in DIRECT_BINDINGS for key in binding.keys))
        expected = [binding.command for binding in DIRECT_BINDINGS for _ in binding.keys]
        assert driver.drain_commands() == expected
        assert driver.app.is_running
        assert not driver.is_dialog_open


async def test_each_action_is_clickable_in_help(start_app):
    async with start_app(size=(180, 60)) as driver:
        await driver.press_keys("?")
        text_block = driver.dialog.query_one("ScrollingText")
        width, height = text_block.size.width, text_block.virtual_size.height
        clickable = {text_block.get_command_at(x, y) for y in range(height) for x in range(width)}
        expected_targets = {target for target in ALL_TARGETS if target.action not in KNOB_NAMES}
        assert {get_mapping_target(command) for command in clickable} >= expected_targets
        await driver.click_text("Vary the melody a little")
        assert driver.drain_commands() == [commands.VaryPhrase()]


async def test_palette_finds_commands_by_words(start_app):
    async with start_app() as driver:
        for text in (":whole take\r", ":rate 10\r", ":preset jazz\r"):
            await driver.type_text(text)
        assert driver.drain_commands() == [
            commands.SaveTake(),
            commands.RatePhrase(10),
            commands.SelectPreset("jazz"),
        ]


async def test_click_in_palette_sends_the_command_and_closes_it(start_app):
    async with start_app() as driver:
        await driver.press_keys("ctrl+p")
        await driver.click_text("Tap the tempo", button=RIGHT_MOUSE_BUTTON)
        assert driver.drain_commands() == []
        await driver.click_text("Tap the tempo")
        assert driver.drain_commands() == [commands.TapTempo()]
        assert not driver.is_dialog_open


async def test_arrow_keys_select_and_adjust_each_knob(start_app):
    async with start_app() as driver:
        for knob_name in KNOB_NAMES:
            await driver.press_keys("up", "down", "right")
            assert driver.drain_commands() == [
                commands.AdjustKnob(knob_name, 0.05),
                commands.AdjustKnob(knob_name, -0.05),
            ]
        await driver.press_keys("left", "up")
        assert driver.drain_commands() == [commands.AdjustKnob(KNOB_NAMES[-1], 0.05)]


async def test_arrow_keys_do_not_adjust_the_hidden_knobs_of_bass_mode(start_app):
    async with start_app(BASS_MODE) as driver:
        await driver.press_keys("right", "up", "down")
        assert driver.drain_commands() == []


async def test_keys_are_matched_by_character_and_not_by_name(start_app):
    async with start_app() as driver:
        await driver.pilot.press("<", "space", "ctrl+b")
        expected = [commands.HalveTempo(), commands.TogglePlayback(), commands.ToggleBand()]
        assert driver.drain_commands() == expected


async def test_mouse_sets_selects_and_adjusts_knobs(start_app):
    async with start_app() as driver:
        await driver.click_text("swing", row_offset=1)
        await driver.click_text("range")
        await driver.press_keys("up")
        await driver.scroll_wheel(events.MouseScrollDown, *driver.find_text("dynamics"))
        assert driver.drain_commands() == [
            commands.SetSwing(0.0),
            commands.AdjustKnob("range", 0.05),
            commands.AdjustKnob("dynamics", -0.05),
        ]


async def test_palette_sets_a_knob(start_app):
    async with start_app() as driver:
        await driver.type_text(":tension\r80\r")
        assert driver.drain_commands() == [commands.SetTension(0.8)]


async def test_clicks_on_the_main_screen_send_commands(start_app):
    expected_commands = {
        "PLAYING": commands.TogglePlayback(),
        "FROZEN": commands.ToggleFreeze(),
        "TRADING": commands.CycleTrading(),
        "following": commands.ToggleTempoLock(),
        "locked": commands.ToggleKeyLock(),
        "♪ synth": commands.ToggleMute(),
        "v vary": commands.VaryPhrase(),
        "F2 redo": commands.RegenerateBar(2),
        "2 0.82": commands.AuditionCandidate(1),
    }
    async with start_app(ALL_MODES_ACTIVE, (160, 48)) as driver:
        await driver.press_keys("tab")
        for text, expected in expected_commands.items():
            await driver.click_text(text)
            assert driver.drain_commands() == [expected]


async def test_right_click_starts_midi_learn(start_app):
    async with start_app() as driver:
        await driver.click_text("f freeze", button=RIGHT_MOUSE_BUTTON)
        await driver.click_text("swing", button=RIGHT_MOUSE_BUTTON)
        await driver.click_text("swing", row_offset=1, button=RIGHT_MOUSE_BUTTON)
        await driver.click_text("BPM", button=RIGHT_MOUSE_BUTTON)
        await driver.click_text("? help", button=RIGHT_MOUSE_BUTTON)  # not an action
        assert driver.drain_commands() == [
            commands.LearnMapping(MappingTarget(action))
            for action in ("freeze", "swing", "swing", "tempo")
        ]


async def test_midi_learn_key_cancels_pending_learn(start_app):
    async with start_app(replace_snapshot(PLAYING, learn_target=MappingTarget("swing"))) as driver:
        assert "for “Swing”" in driver.text
        await driver.press_keys("A")
        assert driver.drain_commands() == [commands.LearnMapping(None)]


@pytest.mark.parametrize("key", ["ctrl+c", "ctrl+q"])
async def test_quit_keys_work_in_a_dialog(start_app, key):
    async with start_app() as driver:
        await driver.press_keys("c")
        await driver.pilot.press(key)
        assert driver.app.return_code == 0
