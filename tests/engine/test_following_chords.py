"""The register of the melody and the chord history while the performer is followed."""

from itertools import pairwise

import pytest

from harness.engine_driver import BAR_TICKS, EngineDriver
from livecomp.loading.generator_cache import GeneratorCache
from livecomp.storage.presets import PresetLibrary
from tests.engine.test_following import BEAT_S, build_driver, play_bars

RISING_VOICINGS = ((48, 60, 64, 67), (45, 64, 69, 72), (41, 65, 69, 72), (43, 67, 71, 74))


def test_held_tone_stays_above_each_chord():
    driver = build_driver()
    for pitches in RISING_VOICINGS[:2]:
        driver.press_keys(*pitches)
        driver.run_for(1.5)
        assert driver.snapshot.follow_status == "listening"
        _, held_pitch = driver.get_note_ons()[-1]
        assert held_pitch > max(pitches)
        assert held_pitch % 12 in {pitch % 12 for pitch in pitches}


@pytest.mark.parametrize("latency_s", [0.02, 1.0, 60.0])
def test_first_notes_after_the_lock_stay_above_the_chord(latency_s):
    config = {"follow": None, "preset_entry": PresetLibrary("pop").get_requested_entry()}
    driver = EngineDriver(None, latency_s, GeneratorCache(seed=0), config, generations=1)
    pitches = RISING_VOICINGS[-1]
    for beat in range(12):
        driver.press_keys(*pitches[bool(beat % 4) :], velocity=70 if beat % 4 else 95)
        driver.run_for(BEAT_S)
    melody_pitches = [pitch for _, pitch in driver.get_note_ons()]
    assert len(melody_pitches) > 3
    assert min(melody_pitches) > max(pitches)


@pytest.mark.parametrize("beat_count", [1, 2, 3])
@pytest.mark.parametrize(("action", "factor"), [("half_time", 0.5), ("double_time", 2)])
def test_half_and_double_time_rescale_the_chord_history(action, factor, beat_count):
    driver = build_driver()
    play_bars(driver, "C Am F G C Am F G")
    play_bars(driver, "Em", beat_count=beat_count)
    driver.send_action(action)
    for _ in range(4 - beat_count):
        driver.press_keys(64, 67, 71, velocity=70)
        driver.run_for(BEAT_S)
    play_bars(driver, "Dm", beat_count=1)
    snapshot = driver.snapshot
    starts = [chord.start for chord in snapshot.timeline_chords if chord.start < snapshot.tick]
    lengths = [end - start for start, end in pairwise(starts[-3:])]
    assert lengths == pytest.approx([factor * BAR_TICKS] * 2, abs=BAR_TICKS / 8)
