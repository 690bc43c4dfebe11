"""The dialogs that ask for text, and their editors."""

import pytest

from livecomp.engine.commands.types import SavePreset, SetChart, SetMeter, SetTempo, TogglePlayback
from livecomp.theory.chart.parser import parse_chart
from livecomp.timing.meter import Meter
from livecomp.tui.dialogs.line_editor import MAX_TEXT_LENGTH
from tests.tui.status_fixtures import ALL_MODES_ACTIVE, PLAYING, replace_snapshot


async def test_key_burst_goes_to_the_prompt_only_while_it_is_open(start_app):
    async with start_app() as driver:
        await driver.type_text("cDm7 G7 | Cmaj7 | Bbadd9\r ")
        chart = parse_chart("Dm7 G7 | Cmaj7 | Bbadd9")
        assert driver.drain_commands() == [SetChart(chart), TogglePlayback()]


async def test_invalid_chart_is_reported_and_can_be_corrected(start_app):
    async with start_app() as driver:
        await driver.type_text("cC | Gx\r")
        assert "'Gx'" in driver.text
        assert driver.drain_commands() == []
        await driver.press_keys("backspace")
        await driver.type_text("7\r")
        assert driver.drain_commands() == [SetChart(parse_chart("C | G7"))]


async def test_chart_prompt_accepts_pasted_lines_or_a_path(start_app, tmp_path):
    chart_text = "Blue Room\r\n| C | Am |\r\n| F | G7 |\r\n"
    chart_path = tmp_path / "tune.txt"
    chart_path.write_text(chart_text)
    async with start_app() as driver:
        for pasted_text in (chart_text, str(chart_path)):
            await driver.press_keys("c")
            await driver.paste_text(pasted_text)
            await driver.press_keys("enter")
            assert driver.drain_commands() == [SetChart(parse_chart(chart_text))]


async def test_paste_outside_a_dialog_replaces_the_text_of_the_chart_prompt(start_app):
    async with start_app(ALL_MODES_ACTIVE) as driver:
        await driver.paste_text(" \n")
        assert not driver.is_dialog_open
        await driver.paste_text("F | Bb\n")
        assert driver.drain_commands() == []
        await driver.press_keys("enter")
        assert driver.drain_commands() == [SetChart(parse_chart("F | Bb"))]


@pytest.mark.parametrize(("key", "limit"), [("c", "10,000 bars"), ("N", "20,000 characters")])
async def test_text_over_the_length_limit_is_rejected(start_app, key, limit):
    async with start_app() as driver:
        await driver.press_keys(key)
        await driver.paste_text("C | G\n" * MAX_TEXT_LENGTH)
        await driver.press_keys("enter")
        assert limit in driver.text
        assert driver.drain_commands() == []


async def test_chart_prompt_restores_a_cleared_chart(start_app):
    async with start_app(ALL_MODES_ACTIVE) as driver:
        await driver.set_status(PLAYING)
        await driver.press_keys("c", "enter")
        expected_chart = parse_chart(ALL_MODES_ACTIVE.snapshot.chart_text)
        assert driver.drain_commands() == [SetChart(expected_chart)]


async def test_empty_text_clears_the_chart(start_app):
    async with start_app(ALL_MODES_ACTIVE) as driver:
        await driver.press_keys("c", "backspace", "enter")
        assert driver.drain_commands() == [SetChart(None)]


async def test_prompts_for_preset_name_tempo_and_meter(start_app):
    async with start_app() as driver:
        await driver.type_text("Nmy set\rM96,5\rV7/8\r")
        expected = [SavePreset("my set"), SetTempo(96.5), SetMeter(Meter(7, 8))]
        assert driver.drain_commands() == expected


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [("Mnan", "Type a number from 20 to 400"), ("V4/5", "not a meter"), ("N", "Type a name")],
)
async def test_invalid_text_keeps_the_prompt_open_with_an_error(start_app, text, expected_error):
    async with start_app() as driver:
        await driver.type_text(f"{text}\r")
        assert expected_error in driver.text
        assert driver.drain_commands() == []


EDITING_CASES = [
    ("x", "x"),
    ("backspace", ""),
    ("right space x", "C | Am7 x"),
    ("end left backspace", "C | A7"),
    ("home delete D", "D | Am7"),
    ("end ctrl+w F", "C | F"),
    ("end ctrl+backspace F", "C | F"),
    ("ctrl+a right right ctrl+k", "C "),
    ("end ctrl+left ctrl+right x", "C | Am7x"),
    ("ctrl+e ctrl+left ctrl+u", "Am7"),
    ("home left backspace end right delete f5", "C | Am7"),
]


async def test_editing_keys_apply_in_order_in_the_chart_editor(start_app):
    async with start_app(replace_snapshot(PLAYING, chart_text="C | Am7")) as driver:
        for keys, expected_text in EDITING_CASES:
            await driver.send_key_burst("c", *keys.split())
            assert driver.dialog.query_one("ChartEditor").text == expected_text, keys
            await driver.press_keys("tab")


async def test_editing_keys_apply_in_order_in_the_line_editor(start_app):
    async with start_app() as driver:
        for keys, expected_text in EDITING_CASES:
            await driver.type_text("NC | Am7")
            driver.dialog.query_one("LineEditor").select_all()
            await driver.send_key_burst(*keys.split())
            assert driver.dialog.query_one("LineEditor").text == expected_text, keys
            await driver.press_keys("tab")


async def test_long_chart_wraps_and_a_click_moves_the_cursor(start_app):
    chart_text = " | ".join(["Dm7 G7"] * 15 + ["Eb7"] + ["Cmaj7"] * 16)
    async with start_app(replace_snapshot(PLAYING, chart_text=chart_text)) as driver:
        await driver.press_keys("c")
        await driver.click_text("Eb7 |")
        await driver.type_text("A7 \r")
        expected_chart = parse_chart(chart_text.replace("Eb7", "A7 Eb7"))
        assert driver.drain_commands() == [SetChart(expected_chart)]
