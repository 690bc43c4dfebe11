"""Continuing a performance in a new engine."""

import msgspec
import pytest

from harness.engine_driver import BAR_TICKS, EngineDriver
from harness.engine_fuzzer import run_random_session
from livecomp.engine.commands import types as commands
from livecomp.engine.resume_state import ResumeState
from livecomp.midi_protocol import CLOCK_CONTINUE, CLOCK_START, CLOCK_STOP, SONG_POSITION
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chord import format_chord
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter
from tests.engine.builders import play_chart


def get_resume_state(driver):
    return driver.engine.get_resume_state(driver.now_s)


def restart_engine(driver):
    """Return a new driver that resumes from the serialized state of `driver`."""
    encoded = msgspec.msgpack.encode(get_resume_state(driver))
    restarted = EngineDriver(config={"device_settings": driver.engine.device_settings})
    restarted.engine.restore_state(
        restarted.now_s, msgspec.msgpack.decode(encoded, type=ResumeState)
    )
    return restarted


def test_settings_are_restored_without_starting_a_stopped_engine():
    driver = EngineDriver("C | G")
    for command in (
        commands.SelectPreset("two"),
        commands.SetDensity(0.9),
        commands.SetTempo(77),
        commands.SetMeter(Meter(3, 4)),
        commands.ToggleKeyLock(Key(3)),
        commands.TransposeUp(),
        commands.ToggleMode(),
        commands.CycleTrading(),
    ):
        driver.execute_command(command)
    snapshot = restart_engine(driver).snapshot
    assert snapshot.playback_status == "ready"
    assert (snapshot.preset_name, snapshot.mode, snapshot.knobs.density) == ("two", "bass", 0.9)
    assert (snapshot.bpm, snapshot.meter, snapshot.transposition) == (77, Meter(3, 4), 1)
    assert (snapshot.key, snapshot.is_key_locked) == (Key(3), True)
    assert (snapshot.chart_text, snapshot.trading_turn_bars) == ("C | G", 4)


def test_chart_continues_from_the_interrupted_bar():
    driver = play_chart(1, "D")
    driver.execute_command(commands.SetChart(parse_chart("C | G | Am | F")))  # from bar index 1
    driver.run_until(7)
    restarted = restart_engine(driver)
    assert (restarted.snapshot.tick, restarted.snapshot.chart_bar_index) == (3 * BAR_TICKS, 2)
    restarted.run_for(5)
    assert [symbol for _, symbol in restarted.captured_score.markers] == ["Am", "F", "C"]
    assert restarted.get_note_ons()


def test_chord_loop_continues():
    driver = EngineDriver()
    driver.play_chords("C G Am")
    driver.play_chords("F", 1.7)
    driver.send_action("looper")
    driver.run_for(3)
    snapshot = restart_engine(driver).snapshot
    assert (snapshot.chord_source, snapshot.chart_text) == ("loop", "C | G | Am | F")
    assert format_chord(snapshot.chord) == "G"


def test_frozen_phrase_continues_with_the_same_notes():
    driver = play_chart(7.9)
    driver.send_action("freeze")
    driver.run_until(10.5)
    restarted = restart_engine(driver)
    restarted.run_for(8)
    driver.run_until(18)
    assert restarted.get_melody_in_bars(0, 4) == driver.get_melody_in_bars(5, 4) != []


def test_trading_continues_with_the_same_turns():
    driver = play_chart(1, split=60)
    driver.send_action("trade")  # the performer has bar indices 4 to 7
    driver.run_until(13)
    restarted = restart_engine(driver)  # at bar index 6
    restarted.run_for(8)
    assert {note.start // BAR_TICKS for note in restarted.get_captured_notes()} == {2, 3}


def resume_after_outage(driver, outage_s):
    """Return a new driver on the same time base, which resumes `outage_s` from now."""
    restarted = EngineDriver(config={"device_settings": driver.engine.device_settings})
    restarted.simulate_stall(driver.now_s + outage_s)
    restarted.engine.restore_state(restarted.now_s, get_resume_state(driver))
    return restarted


@pytest.mark.parametrize("outage_s", [0.07, 1.3, 5.0])
def test_playback_resumes_on_the_grid_of_the_previous_engine(outage_s):
    driver = play_chart(7.9)
    driver.send_action("freeze")
    driver.run_until(10.6)
    restarted = resume_after_outage(driver, outage_s)
    for each in (driver, restarted):
        each.run_until(22)
    expected = [note for note in driver.get_note_ons() if note[0] > 10.6 + outage_s]
    assert [pitch for _, pitch in restarted.get_note_ons()] == [pitch for _, pitch in expected]
    assert [time_s for time_s, _ in restarted.get_note_ons()] == pytest.approx(
        [time_s for time_s, _ in expected]
    )


def test_clock_receiver_is_stopped_and_continued_at_the_new_position():
    restarted = resume_after_outage(play_chart(4.9, send_clock=True), 0.1)
    restarted.run_for(0.2)
    system_messages = [each for each in restarted.get_port_messages() if each[0] >= SONG_POSITION]
    assert system_messages[:3] == [(CLOCK_STOP,), (SONG_POSITION, 40, 0), (CLOCK_CONTINUE,)]


def start_external_clock(pulse_count):
    driver = EngineDriver("D", clock="external")
    driver.handle_midi((CLOCK_START,))
    driver.send_clock_pulses(30, bpm=90)
    driver.execute_command(commands.SetChart(parse_chart("C | G | Am | F")))  # from bar index 1
    driver.send_clock_pulses(pulse_count - 30, bpm=90)
    return driver


@pytest.mark.parametrize("missed_pulse_count", [0, 5, 71])
def test_running_external_clock_is_rejoined_at_its_position(missed_pulse_count):
    driver = start_external_clock(200)
    restarted = resume_after_outage(driver, missed_pulse_count * 60 / 90 / 24)
    driver.send_clock_pulses(missed_pulse_count + 96, bpm=90)
    restarted.send_clock_pulses(96, bpm=90)
    assert restarted.snapshot.tick == pytest.approx(driver.snapshot.tick, abs=1)
    assert restarted.snapshot.chart_bar_index == driver.snapshot.chart_bar_index
    assert restarted.get_note_ons()


def test_external_clock_that_stopped_during_the_restart_is_not_rejoined():
    restarted = resume_after_outage(start_external_clock(200), 0.1)
    restarted.handle_midi((CLOCK_STOP,))
    restarted.send_clock_pulses(48, bpm=90)
    assert restarted.snapshot.playback_status == "waiting"


def test_song_position_during_the_restart_overrides_the_saved_position():
    restarted = resume_after_outage(start_external_clock(200), 0.1)
    restarted.handle_midi((SONG_POSITION, 16, 0))
    restarted.send_clock_pulses(24, bpm=90)
    assert restarted.snapshot.tick == pytest.approx(BAR_TICKS + 480, abs=1)


def test_state_does_not_change_within_a_bar_of_a_chart():
    driver = play_chart(2.1)
    state = get_resume_state(driver)
    driver.run_for(1.8)
    assert get_resume_state(driver) == state


@pytest.mark.parametrize("seed", range(2))
def test_any_state_can_be_resumed(seed):
    def check_restart(driver):
        restarted = restart_engine(driver)
        assert restarted.snapshot.chart_text == driver.snapshot.chart_text
        assert restarted.snapshot.frozen_bar_count == driver.snapshot.frozen_bar_count
        restarted.run_for(2)
        restarted.release_all_notes()
        assert not restarted.find_stuck_notes()

    run_random_session(seed, on_step=check_restart)
