"""What the screen shows. After an intended change, UPDATE_SNAPSHOTS=1 records the snapshots."""

import subprocess
import sys

import pytest
from msgspec.structs import replace
from rich.color import Color

from livecomp.config.device_settings import DeviceSettings
from livecomp.tui.theme import BACKGROUND_COLORS, SURFACE_COLORS
from tests.tui.status_fixtures import (
    ALL_MODES_ACTIVE,
    AUDITION,
    BASS_MODE,
    IN_SECTION,
    LISTENING,
    NO_DEVICES,
    PLAYING,
    READY,
    replace_snapshot,
)

LONG_CHART = " | ".join(f"{root}m7 {root}7" for root in "CDEFGAB" * 4)
WAITING_FOR_CLOCK = replace_snapshot(
    READY, playback_status="waiting", device_settings=DeviceSettings(clock="external")
)
# Snapshot name -> (status, the key that opens the view or None).
VIEWS = {
    "first_run": (NO_DEVICES, None),
    "chart_waiting": (replace_snapshot(READY, chart_text=LONG_CHART), None),
    "clock_waiting": (WAITING_FOR_CLOCK, None),
    "listening": (LISTENING, None),
    "playing": (PLAYING, None),
    "all_modes": (ALL_MODES_ACTIVE, None),
    "sections": (IN_SECTION, None),
    "evolution": (PLAYING, "tab"),
    "audition": (AUDITION, None),
    "bass": (BASS_MODE, None),
    "voices": (BASS_MODE, "tab"),
    "help": (PLAYING, "?"),
    "presets": (PLAYING, "p"),
    "settings": (PLAYING, "O"),
    "midi_learn": (PLAYING, "A"),
    "chart": (replace_snapshot(PLAYING, chart_text=LONG_CHART), "c"),
}


@pytest.mark.parametrize(("width", "height"), [(80, 24), (160, 48)])
async def test_views_match_snapshots(start_app, width, height):
    async with start_app(READY, (width, height)) as driver:
        for name, (status, key) in VIEWS.items():
            await driver.set_status(status)
            if key:
                await driver.press_keys(key)
            await driver.advance_clock(1)
            driver.assert_matches_snapshot(f"{name}_{width}x{height}")
            if key:
                await driver.press_keys("tab")


async def test_no_color_mode_distinguishes_notes_by_shape(start_app, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with start_app() as driver:
        driver.assert_matches_snapshot("no_color_80x24")


@pytest.mark.parametrize("dialog_key", ["p", "?", "c", "M", ":"])
async def test_no_color_mode_uses_only_default_colors(start_app, monkeypatch, dialog_key):
    monkeypatch.setenv("NO_COLOR", "1")
    async with start_app(ALL_MODES_ACTIVE) as driver:
        await driver.press_keys(dialog_key)
        styles = {segment.style for strip in driver.strips for segment in strip if segment.style}
        colors = {color for style in styles for color in (style.color, style.bgcolor)}
        assert colors <= {None, Color.default()}


async def test_theme_follows_the_setting(start_app):
    async with start_app() as driver:
        settings = DeviceSettings(theme="light")
        await driver.set_status(replace_snapshot(PLAYING, device_settings=settings))
        await driver.pilot.pause()
        segments = [segment for strip in driver.strips for segment in strip]
        backgrounds = {segment.style.bgcolor.get_truecolor().hex for segment in segments}
        assert backgrounds == {BACKGROUND_COLORS["light"], SURFACE_COLORS["light"]}


async def test_any_terminal_size_renders_and_sends_no_command(start_app):
    async with start_app(READY, (20, 5)) as driver:
        for size in ((1, 1), (200, 3), (7, 40), (80, 24)):
            await driver.pilot.resize_terminal(*size)
            for status in (NO_DEVICES, ALL_MODES_ACTIVE, AUDITION, BASS_MODE):
                await driver.set_status(status)
            for dialog_key in "?pcM":
                await driver.press_keys(dialog_key)
                await driver.send_key_burst("down", "pagedown", "tab")
        await driver.set_status(ALL_MODES_ACTIVE)
        await driver.advance_clock(1)
        driver.assert_matches_snapshot("resized_80x24")
        assert driver.drain_commands() == []


async def test_open_dialog_follows_a_resize(start_app):
    async with start_app(size=(160, 48)) as driver:
        await driver.press_keys("?")
        await driver.pilot.resize_terminal(80, 24)
        await driver.pilot.pause()
        driver.assert_matches_snapshot("help_80x24")


async def test_notification_expires_and_stays_in_the_message_log(start_app):
    notification = "Saved the last 8 bars as /home/" + "someone/" * 12 + "take.mid"
    async with start_app() as driver:
        await driver.set_status(replace(PLAYING, notifications=((1, notification),)))
        assert notification.replace(" ", "") in "".join(driver.text.split())
        await driver.advance_clock(30)
        driver.assert_matches_snapshot("playing_80x24")
        await driver.press_keys("Z")
        assert "Saved the last 8 bars" in driver.text


async def test_activity_indicator_lights_and_expires(start_app):
    async with start_app() as driver:
        await driver.set_status(replace_snapshot(PLAYING, input_message_count=3))
        assert "● in" in driver.text
        assert "○ out" in driver.text
        await driver.advance_clock(1)
        assert "○ in" in driver.text


async def test_long_chart_scrolls_to_the_current_bar(start_app):
    status = replace_snapshot(PLAYING, chart_text=f"{LONG_CHART} | Gb9", chart_bar_index=28)
    async with start_app(status) as driver:
        assert "bar 29 of 29" in driver.text
        assert "│ Gb9" in driver.text


async def test_app_exits_when_the_session_finishes(start_app):
    async with start_app() as driver:
        driver.session.status = replace(PLAYING, is_finished=True)
        driver.session.on_change()
        await driver.pilot.pause()
        assert driver.app.return_code == 0


def test_importing_the_app_defers_the_slow_modules():
    slow_modules = {"numpy", "livecomp.tui.dialogs.factory", "textual.widgets._text_area"}
    code = f"import sys, livecomp.tui.app; assert not {slow_modules} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
