"""Chords from the performer, a latch, a chart or the chord loop, and the melody over them."""

import math

import pytest

from harness.engine_driver import BAR_TICKS, EngineDriver, StubGenerator, build_block_chord
from livecomp.engine.commands.types import ToggleKeyLock
from livecomp.melody.request import Phrase
from livecomp.midi_protocol import CONTROL_CHANGE, NOTE_ON, SUSTAIN
from livecomp.theory.chord import format_chord
from livecomp.theory.key import C_MAJOR, Key
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import Meter

TICKS_PER_S = 960  # at the driver's 120 BPM


class SustainedNoteGenerator(StubGenerator):
    """Returns one long E for every window."""

    def generate_phrase(self, job, generations):
        return Phrase(job.request.phrase_id, job.request.window, (Note(0, 2 * BAR_TICKS, 76),))


def get_last_note_time_s(driver):
    time_s, _ = driver.get_note_ons()[-1]
    return time_s


def test_first_chord_starts_playback_on_beat_one():
    driver = EngineDriver()
    driver.run_for(5)
    assert not driver.get_port_messages()
    driver.play_chords("Ebmaj7")
    first_note_s, pitch = driver.get_note_ons()[0]
    assert 5 <= first_note_s < 5.03
    assert is_in_mask(pitch, parse_chord("Ebmaj7").mask)
    assert driver.get_captured_notes()[0].start == 0
    assert {note.start for note in driver.get_captured_notes("Keys")} == {0}


def test_only_the_melody_is_sent_to_the_port():
    driver = EngineDriver()
    driver.play_chords("C F G C")
    assert driver.count_notes_by_channel() == {0: len(driver.get_note_ons())}


def test_last_chord_stays_active_after_its_keys_are_released():
    driver = EngineDriver()
    driver.play_chords("Am", 0.5)
    driver.release_keys()
    driver.run_for(20)
    assert format_chord(driver.snapshot.chord) == "Am"
    assert get_last_note_time_s(driver) > 18


@pytest.mark.parametrize("latency_s", [0.02, math.inf])
def test_chord_change_affects_the_next_note(latency_s):
    driver = EngineDriver(latency_s=latency_s)
    driver.play_chords("C", 1.95)
    driver.play_chords("F#", 1.0)
    pitch = next(pitch for time_s, pitch in driver.get_note_ons() if time_s > 1.95)
    assert is_in_mask(pitch, parse_chord("F#").mask)


def test_fallback_melody_fits_the_chords_if_the_generator_never_responds():
    driver = EngineDriver("C | Eb | Gb | A", latency_s=math.inf)
    driver.send_action("play")
    driver.run_for(32)
    chords = [parse_chord(symbol) for symbol in ["C", "Eb", "Gb", "A"]]
    downbeat_notes = [note for note in driver.get_captured_notes() if note.start % BAR_TICKS == 0]
    assert len(downbeat_notes) == 16
    for note in downbeat_notes:
        assert is_in_mask(note.pitch, chords[note.start // BAR_TICKS % 4].mask)


def test_held_note_that_clashes_with_a_new_chord_resolves_by_step():
    driver = EngineDriver(phrase_source=SustainedNoteGenerator())
    driver.play_chords("C", 1.0)
    driver.latency_s = math.inf
    driver.play_chords("Cm", 1.0)
    (_, held_pitch), (resolution_s, resolved_pitch) = driver.get_note_ons()[:2]
    assert (held_pitch, resolved_pitch) == (76, 75)
    assert resolution_s < 1.3


def test_repeating_progression_is_predicted_after_one_iteration():
    driver = EngineDriver()
    driver.play_chords("C Ab Eb Bb C Ab")
    predicted = [span for span in driver.snapshot.timeline_chords if span.start >= 6 * BAR_TICKS]
    assert [format_chord(span.chord) for span in predicted[:3]] == ["Eb", "Bb", "C"]


def test_chart_waits_for_play_then_loops_and_rests_on_no_chord():
    driver = EngineDriver("C | N.C.")
    driver.play_chords("F")
    assert not driver.get_note_ons()
    start_s = driver.now_s
    driver.send_action("play")
    driver.run_for(8)
    bars_with_notes = {int(time_s - start_s) // 2 for time_s, _ in driver.get_note_ons()}
    assert bars_with_notes == {0, 2}
    assert set(driver.count_notes_by_channel()) == {0}


@pytest.mark.parametrize(
    ("out_channel", "backing_channel", "expected_channel"),
    [(1, None, 2), (2, None, 3), (9, None, 11), (16, None, 1), (1, 5, 5)],
)
def test_backing_chords_use_their_own_channel(out_channel, backing_channel, expected_channel):
    driver = EngineDriver(
        "C | G", backing=True, out_channel=out_channel, backing_channel=backing_channel
    )
    driver.send_action("play")
    driver.run_for(1)
    status = NOTE_ON | (expected_channel - 1)
    pitches = [message[1] for message in driver.get_port_messages() if message[0] == status]
    assert {pitch % 12 for pitch in pitches} == {0, 4, 7}


def test_latched_chord_starts_playback():
    driver = EngineDriver()
    driver.send_action("latch_seventh", 2)
    driver.run_for(2)
    assert format_chord(driver.snapshot.chord) == "Dm7"
    assert driver.snapshot.playback_status == "playing"


def test_played_chord_replaces_a_latched_chord_and_ends_its_backing():
    driver = EngineDriver()
    driver.send_action("latch_seventh", 2)
    driver.run_for(2)
    driver.play_chords("G")
    assert (format_chord(driver.snapshot.chord), driver.snapshot.chord_source) == ("G", "hands")
    assert "Chords" not in {destination for destination, _, _ in driver.find_stuck_notes()}


@pytest.mark.parametrize(
    ("symbols", "early_s", "expected_text"),
    [
        ("C G Am F", 0.3, "C | G | Am | F"),
        ("C G Am F", 1.4, "C | G | Am | F"),
        ("C G Am F C", 1.7, "C | G | Am | F"),
        ("C G Am F C G Am F C G", 0.3, "C | G | Am | F"),
        ("C G C G Am F Am F", 0.3, "C | G | C | G | Am | F | Am | F"),
    ],
)
def test_chord_loop_repeats_the_progression_on_channel_two(symbols, early_s, expected_text):
    driver = EngineDriver()
    *earlier_symbols, last_symbol = symbols.split()
    driver.play_chords(" ".join(earlier_symbols))
    driver.play_chords(last_symbol, 2 - early_s)
    driver.send_action("looper")
    driver.release_keys()
    driver.run_for(early_s + 1)
    assert driver.snapshot.chart_text == expected_text
    loop_symbols, first_bar = expected_text.split(" | "), len(earlier_symbols) + 1
    for bar in range(first_bar, first_bar + 8):
        assert format_chord(driver.snapshot.chord) == loop_symbols[bar % len(loop_symbols)]
        driver.play_chords("F#m")  # input no longer changes the chord
    assert driver.count_notes_by_channel()[1] >= 32


def test_chord_loop_finds_the_cycle_when_requested_late():
    driver = EngineDriver()
    driver.play_chords("Am F C G Am F C G")
    driver.play_chords("Am", 3)
    driver.send_action("looper")
    assert driver.snapshot.chart_text == "Am | F | C | G"


def test_locked_key_overrides_the_estimated_key_until_it_is_unlocked():
    locked_key, driver = Key(3), EngineDriver()
    driver.execute_command(ToggleKeyLock(locked_key))
    driver.play_chords("C F G7 C")
    _, recognized_key, _ = driver.engine.get_recognized_chord(driver.now_s)
    assert driver.snapshot.key == recognized_key == locked_key
    driver.execute_command(ToggleKeyLock())
    driver.play_chords("G7 C")
    assert driver.snapshot.key == C_MAJOR


def test_split_is_set_by_the_next_key_and_excludes_solo_notes_from_the_chord():
    driver = EngineDriver()
    driver.send_action("split")
    driver.press_keys(72)
    driver.play_chords("C", 1)
    for pitch in (73, 78, 82):
        driver.handle_midi((NOTE_ON, pitch, 90))
    driver.run_for(1)
    assert driver.snapshot.device_settings.split == 72
    assert format_chord(driver.snapshot.chord) == "C"


def test_input_channel_filter_ignores_other_channels():
    driver = EngineDriver(in_channel=2)
    driver.play_chords("C")
    assert driver.snapshot.chord is None
    for pitch in build_block_chord("G"):
        driver.handle_midi((NOTE_ON | 1, pitch, 80))
    driver.run_for(0.1)
    assert format_chord(driver.snapshot.chord) == "G"


@pytest.mark.parametrize(("is_inverted", "down_value"), [(False, 127), (True, 0)])
def test_rest_on_lift_waits_for_both_keys_and_pedal(is_inverted, down_value):
    driver = EngineDriver(rest_on_lift=True, pedal_inverted=is_inverted)
    driver.handle_midi((CONTROL_CHANGE, SUSTAIN, down_value))
    driver.play_chords("C", 1)
    driver.release_keys()
    driver.run_for(3)
    driver.handle_midi((CONTROL_CHANGE, SUSTAIN, 127 - down_value))
    driver.run_for(6)
    assert 2 < get_last_note_time_s(driver) < 4.3


def test_melody_velocity_follows_the_input_velocity():
    def get_melody_velocities(input_velocity):
        driver = EngineDriver()
        driver.play_chords("C F G C F G", velocity=input_velocity)
        return [note.velocity for note in driver.get_captured_notes()[-8:]]

    assert max(get_melody_velocities(35)) < min(get_melody_velocities(120))


def test_requested_register_is_above_the_played_chords():
    driver = EngineDriver()
    driver.play_chords("C F G C F G")
    assert driver.phrase_source.jobs[-1].request.min_pitch > max(build_block_chord("C"))


def test_requested_register_ignores_solo_notes_over_a_chart():
    driver = EngineDriver("C")
    driver.send_action("play")
    for pitches in [(55, 62, 67), (90,)] * 6:
        driver.press_keys(*pitches)
        driver.run_for(1)
    assert driver.phrase_source.jobs[-1].request.min_pitch == 68


@pytest.mark.parametrize("meter_text", ["3/4", "6/8", "5/4", "7/8", "2/2"])
def test_chords_and_melody_follow_the_bars_of_any_meter(meter_text):
    meter = Meter.parse(meter_text)
    driver = EngineDriver("C | G", config={"meter": meter})
    driver.send_action("play")
    driver.run_for(8 * meter.bar_ticks / TICKS_PER_S)
    marker_ticks = [tick for tick, _ in driver.captured_score.markers]
    assert marker_ticks == [bar * meter.bar_ticks for bar in range(8)]
    assert {note.start // meter.bar_ticks for note in driver.get_captured_notes()} == set(range(8))
