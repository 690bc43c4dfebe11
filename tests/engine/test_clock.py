"""Sending and following MIDI clock, tempo, stalls, and the planning margin."""

import math
from random import Random

import pytest

from harness.engine_driver import BAR_TICKS, EngineDriver, is_note_on
from livecomp.engine.chord_timeline import ChordTimeline
from livecomp.engine.commands.types import SetChart
from livecomp.midi_protocol import (
    CLOCK_CONTINUE,
    CLOCK_PULSE,
    CLOCK_START,
    CLOCK_STOP,
    SONG_POSITION,
)
from livecomp.recognition.recognizer import ChordRecognizer
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.symbols import parse_chord
from livecomp.timing.clock_follower import PULSES_PER_QUARTER
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

PULSE, START, CONTINUE, STOP = (CLOCK_PULSE,), (CLOCK_START,), (CLOCK_CONTINUE,), (CLOCK_STOP,)
POSITION_ZERO = (SONG_POSITION, 0, 0)
PULSES_PER_BAR = 4 * PULSES_PER_QUARTER
BEAT_S = 0.5  # at the driver's 120 BPM


def start_on_external_clock():
    driver = EngineDriver("C | Eb | Gb | A", clock="external")
    driver.send_clock_pulses(10)
    driver.handle_midi(START)
    return driver


def assert_on_beats(times_s, tolerance_beats):
    beats = [time_s / BEAT_S for time_s in times_s]
    assert beats == pytest.approx([round(beat) for beat in beats], abs=tolerance_beats)


def test_ten_minutes_of_clock_output_have_no_drift_and_no_missing_pulse():
    driver = EngineDriver("C", send_clock=True)
    driver.send_action("play")
    driver.run_for(600)
    pulse_times_s = driver.get_send_times(PULSE)
    assert len(pulse_times_s) == 1200 * PULSES_PER_QUARTER
    expected_beat_times_s = [beat * BEAT_S for beat in range(1200)]
    assert pulse_times_s[::PULSES_PER_QUARTER] == pytest.approx(expected_beat_times_s, abs=1e-6)


def test_clock_output_begins_with_position_and_start_and_ends_with_stop():
    driver = EngineDriver("C", send_clock=True)
    for _ in range(2):
        driver.send_action("play")
        driver.run_for(1)
    assert driver.get_port_messages()[:3] == [POSITION_ZERO, START, PULSE]
    assert driver.get_port_messages()[-1] == STOP


def test_notes_are_on_the_grid_of_a_clock_that_ran_before_start():
    driver = start_on_external_clock()
    start_s = driver.now_s
    driver.send_clock_pulses(4 * PULSES_PER_BAR)
    note_times_s = [time_s - start_s for time_s, _ in driver.get_note_ons()]
    assert note_times_s[0] == pytest.approx(0, abs=5e-7)
    assert_on_beats(note_times_s, tolerance_beats=1e-3)


def test_no_note_starts_after_stop_while_pulses_continue():
    driver = start_on_external_clock()
    driver.send_clock_pulses(47)
    driver.handle_midi(STOP)
    note_count = len(driver.get_note_ons())
    driver.send_clock_pulses(200)
    assert len(driver.get_note_ons()) == note_count
    assert not driver.find_stuck_notes()


@pytest.mark.parametrize(
    "loop_pulses", [102, 2 * PULSES_PER_BAR, 3 * PULSES_PER_BAR, 7 * PULSES_PER_QUARTER]
)
@pytest.mark.parametrize("loop_messages", [[POSITION_ZERO], [STOP, POSITION_ZERO, CONTINUE]])
def test_daw_loop_of_any_length_returns_to_bar_one(loop_pulses, loop_messages):
    driver = start_on_external_clock()
    for _ in range(4):
        loop_start_s = driver.now_s
        driver.send_clock_pulses(1)
        assert driver.snapshot.tick <= 20
        assert driver.snapshot.chord.root == 0
        driver.send_clock_pulses(loop_pulses - 1)
        time_s, pitch = next(
            (time_s, pitch)
            for time_s, pitch in driver.get_note_ons()
            if time_s > loop_start_s - 0.01
        )
        assert time_s == pytest.approx(loop_start_s, abs=0.002)
        assert pitch % 12 in (0, 4, 7)
        for message in loop_messages:
            driver.handle_midi(message)
    assert all(note.start % TICKS_PER_QUARTER == 0 for note in driver.get_captured_notes())


def test_continue_from_a_song_position_plays_that_bar_of_the_chart():
    driver = EngineDriver("C | Eb | Gb | A", clock="external")
    driver.handle_midi((SONG_POSITION, 6 * 16, 0))
    driver.handle_midi(CONTINUE)
    driver.send_clock_pulses(48)
    assert driver.snapshot.chord.root == 6
    assert driver.snapshot.tick // BAR_TICKS == 6
    assert driver.get_note_ons()


def test_clock_timeout_stops_playback_and_notifies_the_user():
    driver = start_on_external_clock()
    driver.send_clock_pulses(50)
    driver.run_for(2)
    assert not driver.find_stuck_notes()
    assert driver.snapshot.playback_status == "waiting"
    assert "external clock" in driver.notifications[-1]


@pytest.mark.parametrize("offset_ms", [-40, 25])
def test_output_offset_moves_notes_but_not_the_clock_or_the_capture(offset_ms):
    driver = EngineDriver("C", offset_ms=offset_ms, send_clock=True)
    driver.send_action("play")
    driver.run_for(8)
    note_times_s = [time_s - offset_ms / 1000 for time_s, _ in driver.get_note_ons()[1:]]
    assert_on_beats(note_times_s, tolerance_beats=1e-4)
    assert driver.get_send_times(PULSE)[PULSES_PER_QUARTER] == pytest.approx(BEAT_S)
    assert driver.get_captured_notes()[0].start == 0


@pytest.mark.parametrize("stall_s", [1.3, 8 * 3600.1])
def test_overdue_notes_and_pulses_are_dropped_after_a_stall(stall_s):
    driver = EngineDriver("C | F", send_clock=True, click=True)
    driver.send_action("play")
    driver.run_for(1)
    driver.simulate_stall(stall_s)
    stall_end_s = driver.now_s
    driver.run_for(4)
    first_messages = [
        output.message
        for time_s, output in driver.sent_messages
        if time_s == stall_end_s and output.to_port
    ]
    assert not any(is_note_on(message) or message == PULSE for message in first_messages)
    last_note_s, _ = driver.get_note_ons()[-1]
    assert last_note_s > stall_end_s + 2


def test_count_in_is_one_bar_of_clicks():
    driver = EngineDriver("C", count_in=True)
    driver.send_action("play")
    driver.run_for(4)
    assert [time_s for time_s, _ in driver.get_note_ons("Click")] == [0, 0.5, 1, 1.5]
    first_note_s, _ = driver.get_note_ons()[0]
    assert first_note_s == 2


def test_taps_set_the_tempo():
    driver = EngineDriver()
    for _ in range(4):
        driver.send_action("tap")
        driver.run_for(0.75)
    assert driver.snapshot.bpm == 80


def test_capture_keeps_its_bar_lines_through_stops_and_tempo_changes():
    driver = EngineDriver()
    driver.play_chords("C F", 1.3)
    driver.send_action("tempo", 77)
    driver.run_for(1)
    driver.send_action("play")
    driver.release_keys()
    driver.run_for(3.21)
    driver.play_chords("Eb", 3)
    score = driver.captured_score
    marker_tick, marker_symbol = score.markers[-1]
    assert marker_symbol == "Eb"
    assert marker_tick % BAR_TICKS == 0
    assert abs(driver.get_captured_notes("Keys")[-1].start - marker_tick) < 30
    assert all(note.start % TICKS_PER_EIGHTH == 0 for note in driver.get_captured_notes())
    assert [bpm for _, bpm in score.tempos] == [120, 77]


def test_capture_records_an_external_tempo_from_the_start_without_jitter():
    driver, rng = EngineDriver("C", clock="external"), Random(1)
    driver.handle_midi(START)
    for pulse_index in range(8 * PULSES_PER_BAR):
        jitter_s = rng.uniform(-0.001, 0.001)
        driver.run_until(0.01 + pulse_index * 60 / 110 / PULSES_PER_QUARTER + jitter_s)
        driver.handle_midi(PULSE)
    assert driver.captured_score.tempos == ((0, 110),)


def test_capture_records_sustained_external_tempo_changes_only():
    driver = EngineDriver("C", clock="external")
    driver.handle_midi(START)
    for beat_count, bpm in ((8, 140), (1, 130), (1, 152), (6, 140), (12, 100)):
        driver.send_clock_pulses(beat_count * PULSES_PER_QUARTER, bpm)
    (_, first_bpm), (change_tick, second_bpm) = driver.captured_score.tempos
    assert (first_bpm, second_bpm) == (140, 100)
    assert 4 * BAR_TICKS <= change_tick <= 4 * BAR_TICKS + TICKS_PER_QUARTER


def test_chart_sets_its_meter_and_tempo():
    driver = EngineDriver()
    driver.execute_command(SetChart(parse_chart("Tempo: 150\n3/4\nC | G")))
    assert (str(driver.snapshot.meter), driver.snapshot.bpm) == ("3/4", 150)


@pytest.mark.parametrize("bpm", [120, 400])
@pytest.mark.parametrize("early_s", [0.002, 0.005, 0.009, 0.010, 0.011])
def test_no_planning_starts_within_the_margin_before_a_send(monkeypatch, bpm, early_s):
    driver = EngineDriver(latency_s=math.inf, config={"bpm": bpm}, send_clock=True)
    driver.engine.planning_margin_s = 0.003
    driver.play_chords("C", 0.1)
    start_s, _ = driver.get_note_ons()[0]
    planning_times_s = []

    def record_calls(owner, method_name):
        method = getattr(owner, method_name)

        def record_call(*args, **kwargs):
            planning_times_s.append(driver.now_s)
            return method(*args, **kwargs)

        monkeypatch.setattr(owner, method_name, record_call)

    record_calls(ChordRecognizer, "update_chord")
    record_calls(ChordTimeline, "update_spans")
    for bar, symbol in enumerate(["F", "G7", "Eb", "Am"] * 2, 1):
        driver.run_until(start_s + 4 * bar * 60 / bpm - early_s)
        driver.play_chords(symbol, 0.1)
        assert driver.snapshot.chord == parse_chord(symbol)
    send_times_s = [time_s for time_s, output in driver.sent_messages if output.track != "Keys"]
    assert planning_times_s
    assert not any(
        0 < send_s - planning_s < 0.0029
        for send_s in send_times_s
        for planning_s in planning_times_s
    )
