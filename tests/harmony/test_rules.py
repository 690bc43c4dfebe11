"""Roman numerals, voicing enumeration, rule tables and the paper's chord selection."""

import pytest

from livecomp.harmony import classic
from livecomp.harmony.bach import BachCostModel
from livecomp.harmony.figures import FIGURES, ChordFigure, figure_to_chord, format_roman_numeral
from livecomp.harmony.voicing import (
    FIGURE_BY_TEMPLATE,
    HAS_DISTINCT_UPPER_VOICES,
    IS_COMPLETE,
    list_voicings,
)
from livecomp.theory.chord import Chord
from livecomp.theory.key import C_MAJOR, Key
from tests.harmony.builders import compute_table_five_cost, is_in_range_and_uncrossed

A_MINOR = Key(9, True)


@pytest.mark.parametrize(
    ("chord", "key", "expected"),
    [
        (Chord.from_root(0), C_MAJOR, "I"),
        (Chord.from_root(0, "", 7), C_MAJOR, "I64"),
        (Chord.from_root(2, "m7", 5), C_MAJOR, "ii65"),
        (Chord.from_root(7, "7", 5), C_MAJOR, "V42"),
        (Chord.from_root(11, "dim", 2), C_MAJOR, "vii°6"),
        (Chord.from_root(5, "maj7"), C_MAJOR, "IVM7"),
        (Chord.from_root(2, "7", 6), C_MAJOR, "V65/V"),
        (Chord.from_root(4), C_MAJOR, "V/vi"),
        (Chord.from_root(0, "7", 10), C_MAJOR, "V42/IV"),
        (Chord.from_root(10), C_MAJOR, "bVII"),
        (Chord.from_root(4), A_MINOR, "V"),
        (Chord.from_root(9), A_MINOR, "I"),
        (Chord.from_root(7), A_MINOR, "VII"),
        (Chord.from_root(11, "m7b5", 2), A_MINOR, "iiø65"),
        (Chord.from_root(10, "", 2), A_MINOR, "bII6"),
        (Chord.from_root(3, "dim7"), A_MINOR, "vii°7/V"),
    ],
)
def test_format_roman_numeral(chord, key, expected):
    assert format_roman_numeral(chord, key) == expected


def test_root_of_diminished_seventh_is_leading_tone():
    chord = figure_to_chord(FIGURES.index(ChordFigure("dim7", 0)), 2, A_MINOR)
    assert (chord.root, format_roman_numeral(chord, A_MINOR)) == (8, "vii°43")


@pytest.mark.parametrize("figure_index", range(len(FIGURES)))
def test_every_figure_has_voicing_over_every_bass(figure_index):
    figure = FIGURES[figure_index]
    is_allowed = IS_COMPLETE & HAS_DISTINCT_UPPER_VOICES & (figure_index == FIGURE_BY_TEMPLATE)
    max_bass_in_range = 64 if len(figure.intervals_above_bass) == 3 else 63
    for bass in range(128):
        pitches = list_voicings(bass, is_allowed, C_MAJOR).pitches
        assert pitches.size
        assert pitches.max() <= 127
        for chord in pitches.T.tolist():
            assert {pitch % 12 for pitch in chord} == set(figure.build_chord(bass).pitch_classes)
            assert is_in_range_and_uncrossed(chord) or bass > max_bass_in_range
            assert chord == sorted(chord) or bass > 96


@pytest.mark.parametrize("bass_pitches", [(48, 50), (55, 48), (43, 60), (52, 52)])
def test_classic_transition_costs_match_table_five(bass_pitches):
    is_allowed = IS_COMPLETE & (FIGURE_BY_TEMPLATE < 4)
    before, after = (list_voicings(bass, is_allowed, C_MAJOR) for bass in bass_pitches)
    expected = [
        [compute_table_five_cost(chord, next_chord) for next_chord in after.pitches.T.tolist()]
        for chord in before.pitches.T.tolist()
    ]
    assert classic.get_rule_set().compute_transition_costs(before, after).tolist() == expected


def find_voicing(pitches):
    voicings = list_voicings(pitches[0], FIGURE_BY_TEMPLATE >= 0, C_MAJOR)
    return voicings.select_one(voicings.pitches.T.tolist().index(list(pitches)))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((48, 64, 67, 72), (53, 65, 69, 72), set()),
        ((48, 55, 64, 72), (50, 57, 65, 74), {"parallel fifths", "parallel octaves"}),
        ((55, 62, 67, 71), (48, 64, 67, 72), set()),
        ((55, 62, 67, 71), (48, 60, 64, 67), {"unresolved leading note", "hidden fifths"}),
        ((55, 59, 65, 74), (48, 60, 67, 76), {"unresolved seventh"}),
        ((48, 60, 64, 67), (47, 62, 67, 71), {"doubled leading note"}),
    ],
)
def test_find_violations_names_violated_rules(model, before, after, expected):
    rules = BachCostModel(model).rules
    assert set(rules.find_violations(find_voicing(before), [], find_voicing(after))) == expected


def test_chord_selector_prefers_two_five_one():
    chords = classic.get_chord_selector().interpret_line([50, 55, 48], None)
    expected = [(C_MAJOR, 1), (C_MAJOR, 4), (C_MAJOR, 0)]
    assert [(chord.key, chord.degree) for chord in chords] == expected


def test_chord_selector_leaves_locked_key_only_for_chromatic_note():
    chords = classic.get_chord_selector().interpret_line([48, 53, 54, 55, 48], C_MAJOR)
    assert [chord.key == C_MAJOR for chord in chords] == [True, True, False, True, True]
    for chord in chords:
        assert FIGURES[chord.figure_index].chord_type in classic.ALLOWED_CHORD_TYPES
