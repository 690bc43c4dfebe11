from itertools import product

import pytest

from livecomp.theory.chord import CHORD_TYPES, Chord, ChordSpan
from livecomp.theory.key import C_MAJOR, Key
from livecomp.theory.pitch import build_mask, parse_pitch_class
from livecomp.theory.scale import analyze_spans, choose_scale
from livecomp.theory.symbols import parse_chord

BAR_TICKS = 1920
MODULATING_PROGRESSION = "C F G7 C Am Dm G7 C Ebm Abm Bb7 Ebm Abm Bb7 Ebm Ebm"


def parse_mask(note_names):
    return build_mask(map(parse_pitch_class, note_names.split()))


def build_spans(symbols):
    """Return a one-bar span for each of the space-separated `symbols`. `-` is no chord."""
    return [
        ChordSpan(index * BAR_TICKS, BAR_TICKS, None if symbol == "-" else parse_chord(symbol))
        for index, symbol in enumerate(symbols.split())
    ]


@pytest.mark.parametrize(("use_blues_scales", "max_scale_size"), [(False, 9), (True, 10)])
@pytest.mark.parametrize("key", [C_MAJOR, Key(0, True)])
def test_scale_contains_chord_tones_and_has_bounded_size(key, use_blues_scales, max_scale_size):
    for chord_type, root in product(CHORD_TYPES, range(12)):
        chord = Chord.from_root(root, chord_type)
        for next_chord in (None, Chord.from_root(root + 5, "m"), Chord.from_root(root - 1)):
            scale_mask = choose_scale(chord, key, next_chord, use_blues_scales)
            assert scale_mask & chord.mask == chord.mask
            assert 6 <= scale_mask.bit_count() <= max_scale_size


def test_diatonic_chords_use_scale_of_key():
    spans = analyze_spans(build_spans("C Dm7 Em Fmaj7 G7 C Am Bm7b5 - Gsus4 C/E"))
    assert {(span.key, span.scale_mask) for span in spans} == {(C_MAJOR, C_MAJOR.mask)}


@pytest.mark.parametrize(
    ("symbol", "next_symbol", "key_name", "expected_notes"),
    [
        ("E7", "Am", "C", "E F G# A B C D"),
        ("E7", None, "C", "E F G# A B C D"),
        ("A7", "Dm7", "C", "A B C# D E F G"),
        ("D7", "G7", "C", "D E F# G A B C"),
        ("C7", "F", "C", "C D E F G A Bb"),
        ("Db7", "C", "C", "Db Eb F G Ab Bb B"),
        ("Fm", "C", "C", "F G Ab Bb C D E"),
        ("Dm7b5", "G7", "Cm", "C D Eb F G Ab Bb"),
        ("G7", "Cm", "Cm", "C D Eb F G Ab B"),
        ("G7alt", "C", "C", "G Ab Bb B Db Eb F"),
    ],
)
def test_scale_depends_on_harmonic_function(symbol, next_symbol, key_name, expected_notes):
    next_chord = parse_chord(next_symbol) if next_symbol else None
    scale_mask = choose_scale(parse_chord(symbol), Key.parse(key_name), next_chord)
    assert scale_mask == parse_mask(expected_notes)


def test_twelve_bar_blues_has_one_key_and_blue_notes():
    progression = build_spans("F7 Bb7 F7 F7 Bb7 Bb7 F7 F7 C7 Bb7 F7 C7")
    spans = analyze_spans(progression, use_blues_scales=True)
    blue_notes = parse_mask("Ab Eb")
    assert {span.key for span in spans} == {Key(5)}
    assert all(span.scale_mask & blue_notes == blue_notes for span in spans)


def test_analyze_spans_detects_modulation():
    spans = analyze_spans(build_spans(MODULATING_PROGRESSION))
    assert [span.key for span in spans] == [C_MAJOR] * 8 + [Key(3, True)] * 8


def test_given_key_overrides_estimation():
    spans = analyze_spans(build_spans(MODULATING_PROGRESSION), Key(7))
    assert {span.key for span in spans} == {Key(7)}


def test_analyze_spans_accepts_input_without_chords():
    assert analyze_spans([]) == []
    assert analyze_spans(build_spans("-"))[0].scale_mask == C_MAJOR.mask
