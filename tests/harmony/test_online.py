import gc
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp.config.harmony import HarmonySettings
from livecomp.harmony.online import OnlineHarmonizer
from livecomp.theory.key import C_MAJOR, MODES, Key
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER
from tests.harmony.builders import (
    HYMN,
    build_line,
    find_parallels,
    get_four_voices,
    is_in_range_and_uncrossed,
)

A_MINOR = Key(9, True)
BOTH_RULE_SETS = pytest.mark.parametrize("rules", ["bach", "classic"])


@pytest.fixture
def harmonizer(model):
    return OnlineHarmonizer(model, HarmonySettings())


def play_note(harmonizer, pitch, now_s, locked_key=None):
    """Harmonize one note in 4/4 at 60 BPM, where a second is a beat."""
    tick = round(TICKS_PER_QUARTER * now_s)
    return harmonizer.harmonize_note(pitch, now_s, tick, COMMON_TIME, 60, locked_key)


def test_committing_in_advance_changes_no_result(harmonizer):
    pitches = (48, 50, 52, 53, 55, 43, 45, 47, 48)
    expected = [play_note(harmonizer, pitch, beat) for beat, pitch in enumerate(pitches)]
    harmonizer.reset_line()
    for beat, pitch in enumerate(pitches):
        assert play_note(harmonizer, pitch, beat) == expected[beat]
        assert beat < harmonizer.commit_due_s < beat + 0.1
        harmonizer.commit_pending_note()


def play_line(harmonizer, *items, locked_key=None, beat_s=1.0):
    """Reset `harmonizer`, play `build_line(*items)` with beats of `beat_s`, and return results."""
    harmonizer.reset_line()
    return [
        play_note(harmonizer, note.pitch, note.start / TICKS_PER_QUARTER * beat_s, locked_key)
        for note in build_line(*items)
    ]


@pytest.mark.parametrize("tonic", range(41, 53))
def test_cadence_is_harmonized_without_violations_in_every_key(harmonizer, tonic):
    results = play_line(harmonizer, tonic, tonic + 5, tonic + 7, tonic)
    assert [results[0].numeral, results[3].numeral] == ["I", "I"]
    assert results[2].numeral in ("V", "V7")
    assert {result.key for result in results} == {Key(tonic % 12)}
    assert not find_parallels(map(get_four_voices, results))
    assert not any(result.violated_rules for result in results)


def test_common_tone_is_held(harmonizer):
    tonic, subdominant = play_line(harmonizer, 48, 53)
    motions = zip(tonic.upper_pitches, subdominant.upper_pitches, strict=True)
    assert any(before == after and before % 12 == 0 for before, after in motions)


def test_leading_tone_rises_by_semitone(harmonizer):
    *_, dominant, tonic = play_line(harmonizer, 48, 53, 55, 48)
    motions = zip(dominant.upper_pitches, tonic.upper_pitches, strict=True)
    assert [after - before for before, after in motions if before % 12 == 11] == [1]


def test_minor_key_is_estimated_and_has_major_dominant(harmonizer):
    dominant = play_line(harmonizer, 45, 47, 48, 50, 52, 53, 50, 52, 44, 45, 48, 50, 52)[-1]
    assert (dominant.key, dominant.chord.third) == (A_MINOR, 4)


def test_locked_key_applies_to_every_chord(harmonizer):
    results = play_line(harmonizer, 45, 50, 52, 45, locked_key=A_MINOR)
    assert {result.key for result in results} == {A_MINOR}
    assert results[0].numeral == "i"


def test_off_beat_steps_pass_under_held_voices(harmonizer):
    results = play_line(
        harmonizer, *((pitch, 0.5) for pitch in (48, 50, 52, 53, 55, 53, 52, 50, 48))
    )
    on_beat, off_beat = results[::2], results[1::2]
    assert [result.is_passing for result in results] == [False, True] * 4 + [False]
    for chord, passing in zip(on_beat, off_beat, strict=False):
        assert chord.upper_pitches == passing.upper_pitches
    assert not find_parallels(map(get_four_voices, results))
    assert not find_parallels(map(get_four_voices, on_beat))


@pytest.mark.parametrize("beats", [1.5, 1.3, 1])
def test_note_at_least_one_beat_after_previous_gets_chord(harmonizer, beats):
    assert not play_line(harmonizer, (47, 0.5), (48, beats), 50)[2].is_passing


@pytest.mark.parametrize("pitch", [54, 49], ids=["leap to non-chord tone", "raised root"])
def test_off_beat_note_that_clashes_gets_chord(harmonizer, pitch):
    result = play_line(harmonizer, (48, 0.5), pitch, locked_key=C_MAJOR)[1]
    assert not result.is_passing
    assert pitch % 12 in result.chord.pitch_classes


def test_passing_note_never_crosses_tenor(harmonizer):
    results = play_line(harmonizer, *((pitch, 0.25) for pitch in (48, 55, 60, 64, 52, 60, 62, 64)))
    assert all(is_in_range_and_uncrossed(get_four_voices(result)) for result in results)


def test_timing_jitter_does_not_change_which_notes_pass(harmonizer):
    expected = [result.is_passing for result in play_line(harmonizer, *HYMN)]
    harmonizer.reset_line()
    results = [
        play_note(harmonizer, note.pitch, note.start / TICKS_PER_QUARTER + 0.06 * (-1) ** index)
        for index, note in enumerate(build_line(*HYMN))
    ]
    assert [result.is_passing for result in results] == expected


@pytest.mark.parametrize("beat_s", [0.62, 0.72, 0.81, 1.3])
def test_steady_line_in_another_tempo_gets_chord_on_every_note(harmonizer, beat_s):
    pitches = (48, 50, 52, 53, 55, 57, 55, 53, 52, 50, 48, 47, 48)
    results = play_line(harmonizer, *pitches, beat_s=beat_s)
    assert not any(result.is_passing for result in results[2:])


@pytest.mark.parametrize(("first_offset", "second_offset"), [(0, 12), (12, 0)])
def test_octave_counts_as_one_bass_note(harmonizer, first_offset, second_offset):
    expected_results = play_line(harmonizer, *HYMN)
    harmonizer.reset_line()
    for note, expected in zip(build_line(*HYMN), expected_results, strict=True):
        now_s = note.start / TICKS_PER_QUARTER
        first = play_note(harmonizer, note.pitch + first_offset, now_s)
        second = play_note(harmonizer, note.pitch + second_offset, now_s + 0.05)
        assert first.is_passing == expected.is_passing
        assert second == first._replace(bass=note.pitch, is_passing=True, suspended_pitches=None)


def test_lowest_of_simultaneous_notes_is_bass(harmonizer):
    (expected,) = play_line(harmonizer, 48)
    harmonizer.reset_line()
    play_note(harmonizer, 55, 0)
    assert play_note(harmonizer, 48, 0.01) == expected
    assert play_note(harmonizer, 52, 0.02) == expected._replace(is_passing=True)


def test_chromatic_line_has_no_parallels_or_crossings(harmonizer):
    results = play_line(harmonizer, *range(45, 58), *range(56, 44, -1))
    chords = [get_four_voices(result) for result in results]
    assert not find_parallels(chords)
    assert all(map(is_in_range_and_uncrossed, chords))


def test_bass_above_voice_ranges_reports_crossed_voices(harmonizer):
    assert "crossed voices" in play_line(harmonizer, 110)[0].violated_rules


def test_long_gap_resets_key_estimate(harmonizer):
    play_line(harmonizer, *HYMN)
    assert play_note(harmonizer, 51, now_s=60).key.tonic == 3


@BOTH_RULE_SETS
def test_reset_line_is_equivalent_to_new_harmonizer(model, rules):
    used, new = (OnlineHarmonizer(model, HarmonySettings(rules)) for _ in range(2))
    play_line(used, 49, 54, 56, 61)
    assert play_line(used, *HYMN) == play_line(new, *HYMN)


NOTE_EVENTS = st.tuples(
    st.integers(0, 127),  # pitch
    st.sampled_from([0, 0.01, 0.05, 0.2, 0.5, 1, 30]),  # seconds since the previous note
    st.integers(-2000, 10**7),  # tick
    st.none()
    | st.builds(Key, st.integers(0, 11), st.booleans(), st.just(""))
    | st.builds(Key.from_mode, st.integers(0, 11), st.sampled_from(MODES)),
)


@BOTH_RULE_SETS
@given(events=st.lists(NOTE_EVENTS, max_size=25))
def test_arbitrary_input_gets_chord_tones_that_are_held_over_passing_notes(model, rules, events):
    harmonizer, now_s, previous_pitches = OnlineHarmonizer(model, HarmonySettings(rules)), 0.0, None
    for bass, delay_s, tick, locked_key in events:
        now_s += delay_s
        result = harmonizer.harmonize_note(bass, now_s, tick, COMMON_TIME, 90, locked_key)
        assert all(0 <= pitch < 128 for pitch in result.upper_pitches)
        assert all(pitch % 12 in result.chord.pitch_classes for pitch in result.upper_pitches)
        assert not result.is_passing or result.upper_pitches == previous_pitches
        previous_pitches = result.upper_pitches


def test_memory_use_is_bounded(harmonizer):
    def play_beats(beats):
        for beat in beats:
            play_note(harmonizer, HYMN[beat % len(HYMN)][0], beat)

    play_beats(range(200))
    tracemalloc.start()
    play_beats(range(200, 800))
    gc.collect()  # also clears the interpreter's free lists of tuples
    retained_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert retained_bytes < 100_000


def test_settings_and_result_modules_do_not_import_numpy():
    code = "import sys, livecomp.config.harmony, livecomp.harmony.result; print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
