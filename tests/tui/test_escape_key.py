"""`esc` is panic whatever follows it, but in a dialog it only closes the dialog."""

import string

import pytest
from textual import constants
from textual._xterm_parser import XTermParser

from livecomp.engine.commands.types import Panic
from livecomp.tui.escape_key import install_escape_parser


@pytest.fixture
def parse_keys(monkeypatch):
    monkeypatch.setattr(XTermParser, "_sequence_to_key_events", XTermParser._sequence_to_key_events)
    monkeypatch.setattr(constants, "ESCAPE_DELAY", 0.0)
    install_escape_parser()

    def parse_text(text):
        parser = XTermParser()
        return [*parser.feed(text), *parser.tick()]

    return parse_text


def test_escape_survives_any_following_key(parse_keys):
    for character in set(string.printable) - set("bf"):
        keys = [event.key for event in parse_keys("\x1b" + character)]
        assert keys == ["escape", parse_keys(character)[0].key], character


@pytest.mark.parametrize("text", ["\x1b[A", "\x1bOP", "\x1b[15~", "\x1b[?999x"])
def test_control_sequence_is_not_escape(parse_keys, text):
    assert "escape" not in [event.key for event in parse_keys(text)]


@pytest.mark.parametrize("text", ["\x1bq", "\x1b ", "\x1bf", "\x1bb", "\x1b\x7f"])
async def test_escape_and_a_key_is_panic(start_app, parse_keys, text):
    async with start_app() as driver:
        for event in parse_keys(text):
            driver.app.post_message(event)
        await driver.redraw_screen()
        assert driver.drain_commands()[0] == Panic()


async def test_word_movement_keeps_a_dialog_open_and_second_escape_is_panic(start_app, parse_keys):
    async with start_app() as driver:
        await driver.press_keys("c")
        driver.app.post_message(*parse_keys("\x1bb"))
        await driver.redraw_screen()
        assert driver.is_dialog_open
        await driver.press_keys("escape")
        assert (driver.is_dialog_open, driver.drain_commands()) == (False, [])
        await driver.press_keys("escape")
        assert driver.drain_commands() == [Panic()]
