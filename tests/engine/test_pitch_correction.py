"""Adapting pitches to changed or uncertain chords."""

from itertools import pairwise

import pytest

from harness.engine_driver import BAR_TICKS
from livecomp.engine.melody.pitch_correction import choose_robust_pitch, correct_pitches
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.theory.scale import choose_scale
from livecomp.theory.symbols import parse_chord

EIGHTH_NOTES = [
    Note(240 * index, 240, pitch) for index, pitch in enumerate([60, 62, 64, 67, 64, 72, 71, 67])
]


def build_harmony(symbol):
    """Return one bar of a chord, in the major key of its root."""
    chord = parse_chord(symbol)
    key = Key(chord.root)
    return [AnalyzedChordSpan(0, BAR_TICKS, chord, key, choose_scale(chord, key))]


def get_rhythm(notes):
    return [(note.start, note.length) for note in notes]


def get_contour(notes):
    return [second.pitch > first.pitch for first, second in pairwise(notes)]


def test_correction_keeps_rhythm_and_contour_in_the_new_scale():
    new_harmony = build_harmony("Ab")
    corrected = correct_pitches(EIGHTH_NOTES, build_harmony("C"), new_harmony)
    assert get_rhythm(corrected) == get_rhythm(EIGHTH_NOTES)
    assert get_contour(corrected) == get_contour(EIGHTH_NOTES)
    assert all(is_in_mask(note.pitch, new_harmony[0].scale_mask) for note in corrected)


def test_correction_changes_nothing_over_the_same_chord():
    assert correct_pitches(EIGHTH_NOTES, build_harmony("C"), build_harmony("C")) == EIGHTH_NOTES


@pytest.mark.parametrize(
    ("following_notes", "expected_pitch"), [([Note(480, 480, 72)], 67), ([], 65)]
)
def test_offbeat_note_becomes_a_chord_tone_only_if_it_ends_the_phrase(
    following_notes, expected_pitch
):
    notes = [Note(240, 240, 67), *following_notes]
    assert correct_pitches(notes, build_harmony("C"), build_harmony("F"))[0].pitch == expected_pitch


def test_correction_prefers_the_chord_tone_that_makes_no_leap():
    notes = [Note(0, 480, 67), Note(480, 480, 69)]
    assert correct_pitches(notes, build_harmony("C"), build_harmony("F"))[0].pitch == 69
    assert correct_pitches(notes[:1], build_harmony("C"), build_harmony("F"))[0].pitch == 65


def test_correction_does_not_lower_a_note_below_min_pitch():
    notes, old_harmony = [Note(0, 480, 67)], build_harmony("C")
    assert correct_pitches(notes, old_harmony, build_harmony("F"), min_pitch=66)[0].pitch == 69


@pytest.mark.parametrize(("confidence", "expected_pitch"), [(0.5, 72), (0.95, 69)])
def test_uncertain_change_gets_a_tone_common_to_both_chords(confidence, expected_pitch):
    probabilities = [(parse_chord("F"), confidence), (parse_chord("C"), 1 - confidence)]
    assert choose_robust_pitch(Note(0, 480, 69), probabilities).pitch == expected_pitch
