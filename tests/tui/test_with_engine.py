"""The user interface connected to a real engine, on a simulated clock."""

import pytest

from livecomp.engine.commands.base import Command
from livecomp.engine.commands.types import PlayDemo, SavePreset, SetMeter, TapTempo
from livecomp.engine.events import RatingAdded
from livecomp.midi_protocol import CONTROL_CHANGE
from livecomp.storage.presets import PresetLibrary, save_preset
from livecomp.theory.chord import format_chord
from livecomp.timing.meter import Meter
from livecomp.tui.key_bindings import BINDINGS_BY_TARGET
from tests.tui.virtual_session import VirtualSession

SOFT_PEDAL = 67


@pytest.fixture
def session():
    return VirtualSession()


async def test_chord_key_starts_the_melody_and_panic_stops_it(start_app, session):
    async with start_app(session=session) as driver:
        await driver.press_keys("y")
        assert format_chord(session.status.snapshot.chord) == "Am"
        assert "PLAYING" in driver.text
        session.run_for(8)
        await driver.press_keys("escape")
        assert session.drain_melody_note_ons()
        session.run_for(4)
        assert not session.drain_melody_note_ons()
        assert "READY" in driver.text


async def test_keys_freeze_rate_and_change_the_preset(start_app, session):
    async with start_app(session=session) as driver:
        await driver.press_keys("y")
        session.run_for(8)
        await driver.press_keys("f", "7", "up", "]")
        assert "FROZEN" in driver.text
        assert "pop → " in driver.text
        assert [event.rating.score for event in session.get_events(RatingAdded)] == [7]


async def test_entered_chart_is_displayed_and_waits_for_space(start_app, session):
    async with start_app(session=session) as driver:
        await driver.type_text("cDm7 G7 | Cmaj7 | % | A7b9\r")
        session.run_for(4)
        assert "Dm7 G7 | Cmaj7 | % | A7b9" in driver.text
        assert not session.drain_melody_note_ons()
        await driver.press_keys("space")
        session.run_for(8)
        assert session.drain_melody_note_ons()


async def test_learned_pedal_executes_its_action(start_app, session):
    async with start_app(session=session) as driver:
        await driver.type_text("dAfreeze\r")
        for delay_s, value in ((3, 127), (0.2, 0), (5, 127)):
            session.run_for(delay_s)
            session.runner.handle_midi((CONTROL_CHANGE, SOFT_PEDAL, value))
        session.run_for(0.1)
        await driver.redraw_screen()
        assert "FROZEN" in driver.text
        await driver.press_keys("A")
        assert "CC 67, channel 1: Freeze" in driver.text


def test_engine_executes_the_command_of_every_key(session):
    """A command without a handler raises an exception, which fails the test."""
    for target, binding in BINDINGS_BY_TARGET.items():
        if isinstance(binding.command, Command) and target.value in (None, 1):
            snapshot = session.status.snapshot
            if snapshot.playback_status != "playing" or snapshot.mode == "bass":
                session.send(PlayDemo())
            session.run_for(0.25)
            session.send(binding.command)
    assert session.drain_melody_note_ons()


async def test_playback_without_a_chord_prompts_for_one(start_app, session):
    async with start_app(session=session) as driver:
        await driver.press_keys("space")
        assert "waits for a chord" in driver.text
        await driver.press_keys("q")
        assert "waits for a chord" not in driver.text


async def test_trading_badge_shows_whose_turn_it_is(start_app, session):
    async with start_app(session=session) as driver:
        await driver.type_text("cC | G\rIj")
        assert "YOU START" in driver.text
        await driver.press_keys("space")
        assert "COUNT-IN" in driver.text
        assert "YOU START" in driver.text
        session.run_for(3)
        await driver.redraw_screen()
        assert "YOUR TURN" in driver.text


async def test_typed_and_tapped_tempo_agree_in_the_beat_unit_of_six_eight(start_app, session):
    async with start_app(session=session) as driver:
        session.send(SetMeter(Meter(6, 8)))
        await driver.redraw_screen()
        await driver.press_keys("M")
        assert "Dotted quarter notes a minute" in driver.text
        await driver.press_keys("ctrl+u")
        await driver.type_text("50\r")
        assert session.status.snapshot.bpm == 75
        assert " 50 BPM (dotted quarter)" in driver.text
        for _ in range(4):
            session.send(TapTempo())
            session.run_for(60 / 40 - 0.01)
        await driver.redraw_screen()
        assert " 40 BPM (dotted quarter)" in driver.text


async def test_preset_saved_from_the_screen_keeps_the_song(start_app, session):
    async with start_app(session=session) as driver:
        await driver.press_keys("c")
        await driver.paste_text("Title: Night <&> Day\nKey: Gb\nTime: 3/4\n[A]\nGb | Db7\n[B]\nEbm")
        await driver.type_text("\rNmy song\r")
    chart = session.commands[0].chart
    (request,) = session.get_events(SavePreset)
    save_preset(request.name, session.runner.engine.get_current_preset())
    song = PresetLibrary("my song").get_requested_entry().song
    assert song.effective_meter == Meter(3, 4)
    assert (song.chart.title, song.chart.key_name) == ("Night <&> Day", "Gb")
    assert [section.label for section in song.chart.sections] == ["A", "B"]
    assert [bar.symbols for bar in song.chart.bars] == [bar.symbols for bar in chart.bars]
