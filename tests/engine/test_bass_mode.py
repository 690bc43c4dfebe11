"""Three voices over the performer's bass line."""

import pytest

from harness.engine_driver import EngineDriver
from livecomp.engine.commands.types import SelectPreset, SetMeter
from livecomp.engine.parts.voices import VOICE_TRACKS
from livecomp.timing.meter import Meter

C_MAJOR_PITCH_CLASSES = {0, 2, 4, 5, 7, 9, 11}


def test_voices_copy_the_onset_length_and_velocity_of_each_bass_note():
    driver = EngineDriver(config={"mode": "bass"})
    for pitch in (48, 53, 55, 48):
        driver.press_keys(pitch, velocity=66)
        driver.run_for(0.5)
    driver.release_keys()
    driver.run_for(0.1)
    for track in VOICE_TRACKS:
        assert [time_s for time_s, _ in driver.get_note_ons(track)] == [0, 0.5, 1.0, 1.5]
        notes = driver.get_captured_notes(track)
        assert {(note.length, note.velocity) for note in notes} == {(480, 66)}
    assert not driver.find_stuck_notes()
    assert not driver.get_note_ons("Lead")


@pytest.mark.parametrize("early_s", [0.1, 0.02, -0.02])
def test_first_bass_note_after_a_preset_switch_is_harmonized_in_the_current_key(early_s):
    driver = EngineDriver()
    driver.play_chords("C F G")
    driver.play_chords("C", 1)
    driver.execute_command(SelectPreset("voices"))
    start_s, _ = driver.get_note_ons()[0]
    driver.run_until(start_s + 8 - early_s)
    driver.press_keys(45)
    driver.run_for(1)
    pitches = [pitch for track in VOICE_TRACKS for _, pitch in driver.get_note_ons(track)]
    assert len(pitches) == 3
    assert {pitch % 12 for pitch in pitches} <= C_MAJOR_PITCH_CLASSES


def test_chord_held_into_bass_mode_is_not_harmonized():
    driver = EngineDriver()
    driver.play_chords("C", 1)
    driver.execute_command(SelectPreset("voices"))
    driver.run_for(2)
    assert (driver.snapshot.mode, driver.get_note_ons("Soprano")) == ("bass", [])


def test_change_of_meter_releases_the_voices():
    driver = EngineDriver(config={"mode": "bass"})
    driver.press_keys(48)
    driver.run_for(0.5)
    assert {note[0] for note in driver.find_stuck_notes()} >= set(VOICE_TRACKS)
    driver.execute_command(SetMeter(Meter(3, 4)))
    driver.run_for(0.01)
    assert {note[0] for note in driver.find_stuck_notes()} == {"Keys"}


def test_voices_follow_a_chart_over_a_held_note_and_end_after_it():
    driver = EngineDriver("Cm7 | F7", config={"mode": "bass"})
    driver.press_keys(36)
    driver.run_for(3)
    driver.release_keys()
    driver.run_for(4)
    first, second = zip(*(driver.get_note_ons(track) for track in VOICE_TRACKS), strict=True)
    assert {pitch % 12 for _, pitch in first} == {3, 7, 10}
    assert {pitch % 12 for _, pitch in second} == {9, 0, 3}
    assert not driver.find_stuck_notes()
