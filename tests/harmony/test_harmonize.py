from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from livecomp.errors import UserError
from livecomp.harmony.harmonize import harmonize_bass_line
from livecomp.harmony.model import HarmonyModel
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER
from tests.harmony.builders import (
    HYMN,
    build_line,
    find_parallels,
    get_four_voices,
    is_in_range_and_uncrossed,
)

BPM = 72
BOTH_RULE_SETS = pytest.mark.parametrize("rules", ["bach", "classic"])


def harmonize_in_common_time(model, bass, **options):
    return harmonize_bass_line(bass, COMMON_TIME, BPM, model, **options)


def get_sounding_chords(result, bass, ticks):
    notes = [*bass, *result.tenor, *result.alto, *result.soprano]
    return [tuple(note.pitch for note in notes if note.start <= tick < note.end) for tick in ticks]


def get_chords_at_onsets(result, bass):
    return get_sounding_chords(result, bass, [note.start for note in bass])


def get_chords_on_beats(result, bass):
    return get_sounding_chords(result, bass, range(0, bass[-1].end, TICKS_PER_QUARTER))


@pytest.fixture(scope="module")
def hymn_chords(model):
    return [chord for _, chord in harmonize_in_common_time(model, build_line(*HYMN)).chords]


def test_hymn_starts_and_ends_in_its_key(hymn_chords):
    assert hymn_chords[0].key == hymn_chords[-1].key == Key(7)


def test_hymn_ends_with_perfect_authentic_cadence(hymn_chords):
    dominant, tonic = hymn_chords[-2:]
    assert dominant.numeral in ("V", "V7")
    assert (tonic.numeral, tonic.upper_pitches[0] % 12) == ("I", 7)


def test_hymn_has_inversions(hymn_chords):
    assert sum(result.chord.bass != result.chord.root for result in hymn_chords) >= 2


@pytest.mark.parametrize("semitones", range(-2, 10))
def test_transposed_hymn_has_no_parallels_or_crossings(model, semitones):
    bass = build_line(*((pitch + semitones, beats) for pitch, beats in HYMN))
    result = harmonize_in_common_time(model, bass)
    assert all(map(is_in_range_and_uncrossed, get_chords_at_onsets(result, bass)))
    assert not find_parallels(get_chords_at_onsets(result, bass))
    assert not find_parallels(get_chords_on_beats(result, bass))


@BOTH_RULE_SETS
def test_upper_voices_follow_bass_timing_and_velocity_except_for_passing_notes(model, rules):
    bass = [
        Note(0, 230, 48, 60),
        Note(240, 240, 50, 70),  # passing
        Note(480, 200, 52, 90),
        Note(1920, 900, 53, 30),
    ]
    result = harmonize_in_common_time(model, bass, rules=rules)
    for voice in (result.soprano, result.alto, result.tenor):
        actual = [(note.start, note.length, note.velocity) for note in voice]
        assert actual == [(0, 480, 60), (480, 200, 90), (1920, 900, 30)]


def test_upper_voices_rest_between_detached_passing_notes(model):
    bass = [note._replace(length=100) for note in build_line((48, 0.5), (50, 0.5), 52)]
    result = harmonize_in_common_time(model, bass)
    assert [(note.start, note.length) for note in result.alto] == [(0, 100), (240, 100), (480, 100)]
    assert [tick for tick, _ in result.chords] == [0, 480]


def test_octave_doublings_and_overlaps_do_not_change_chords(model):
    line = build_line(*HYMN)
    overlapping = [note._replace(length=note.length + 50) for note in line]
    octaves = [note._replace(start=note.start + 20, pitch=note.pitch + 12) for note in line]
    result = harmonize_in_common_time(model, overlapping + octaves)
    assert result.chords == harmonize_in_common_time(model, line).chords
    assert all(note.end <= next_note.start for note, next_note in pairwise(result.alto))


@pytest.mark.parametrize(("key", "expected"), [(Key(9, True), ["i", "iv"]), (Key(9), ["I", "IV"])])
def test_key_argument_determines_mode(model, key, expected):
    result = harmonize_in_common_time(model, build_line(45, 50, 45, 52, 45), key=key)
    assert [chord.numeral for _, chord in result.chords[:2]] == expected


def test_chord_positions_follow_meter_change(model):
    bass = build_line(*((pitch, 0.5) for pitch in (48, 50, 52, 53, 55, 53, 52, 50, 48, 47)), 48)
    meters = [(0, Meter(2, 4)), (960, Meter(6, 8))]
    result = harmonize_bass_line(bass, meters, BPM, model, rules="classic")
    assert [tick for tick, _ in result.chords] == [0, 480, 960, 1680, 2400]


@pytest.mark.parametrize("seed", range(8))
def test_syncopated_line_has_no_parallels_between_beats_or_onsets(model, seed):
    rng = np.random.default_rng(seed)
    pitches = rng.choice([43, 45, 47, 48, 50, 52, 53, 55], 60).tolist()
    beats = rng.choice([0.25, 0.25, 0.5, 0.75], 60).tolist()
    bass = build_line(*zip(pitches, beats, strict=True))
    result = harmonize_in_common_time(model, bass)
    assert not find_parallels(get_chords_on_beats(result, bass))
    assert not find_parallels(get_chords_at_onsets(result, bass))


def test_empty_bass_raises_user_error(model):
    with pytest.raises(UserError, match="no notes"):
        harmonize_in_common_time(model, [])


def test_too_many_notes_raise_user_error(model):
    with pytest.raises(UserError, match="limit is 50,000"):
        harmonize_in_common_time(model, build_line(*[48] * 50_001))


NOTES = st.builds(Note, st.integers(0, 6000), st.integers(1, 2000), st.integers(0, 127))


@BOTH_RULE_SETS
@settings(max_examples=40)
@given(bass=st.lists(NOTES, min_size=1, max_size=20), numerator=st.integers(1, 12))
def test_arbitrary_bass_gets_valid_chord_tones(model, rules, bass, numerator):
    result = harmonize_bass_line(bass, Meter(numerator, 8), 100, model, rules=rules)
    assert result.soprano[0].start == min(note.start for note in bass)
    assert result.soprano[-1].end == max(note.end for note in bass)
    for _, harmonized in result.chords:
        pitches = get_four_voices(harmonized)
        assert all(0 <= pitch < 128 for pitch in pitches)
        assert all(pitch % 12 in harmonized.chord.pitch_classes for pitch in pitches)
        assert is_in_range_and_uncrossed(pitches) or harmonized.bass > 64


def test_model_gives_same_result_after_array_round_trip(model):
    restored, bass = HarmonyModel.from_arrays(model.to_arrays()), build_line(*HYMN)
    assert harmonize_in_common_time(restored, bass) == harmonize_in_common_time(model, bass)


def test_model_rejects_wrong_shape_or_nan_in_any_array(model):
    arrays = model.to_arrays()
    for name, array in arrays.items():
        with pytest.raises(ValueError, match="has shape"):
            HarmonyModel.from_arrays({**arrays, name: array[:-1]})
        with pytest.raises(ValueError, match=f"'{name}' contains NaN"):
            HarmonyModel.from_arrays({**arrays, name: np.full(array.shape, np.nan)})
