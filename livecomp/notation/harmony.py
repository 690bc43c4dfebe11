"""Converts a chord symbol to MusicXML's <harmony> element."""

from functools import lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

from livecomp.notation.elements import add_element
from livecomp.theory.chart.transposition import get_fifths, split_fifths
from livecomp.theory.chord import CHORD_TYPES, NO_CHORD_SYMBOL, Chord
from livecomp.theory.symbols import get_note_names, try_parse_chord

# The chord types whose tones are exactly those of a value of <kind>.
_KIND_BY_CHORD_TYPE = {
    "": "major", "m": "minor", "dim": "diminished", "aug": "augmented", "7": "dominant",
    "m7": "minor-seventh", "maj7": "major-seventh", "m7b5": "half-diminished",
    "dim7": "diminished-seventh", "6": "major-sixth", "m6": "minor-sixth", "mMaj7": "major-minor",
    "7#5": "augmented-seventh", "9": "dominant-ninth", "m9": "minor-ninth", "maj9": "major-ninth",
    "11": "dominant-11th", "m11": "minor-11th", "sus4": "suspended-fourth",
    "sus2": "suspended-second", "5": "power",
}  # fmt: skip
# Semitones above the root -> degree and alteration, relative to a dominant chord.
_ADDED_DEGREES = {
    1: (9, -1), 2: (9, 0), 3: (9, 1), 4: (3, 0), 5: (11, 0), 6: (11, 1), 7: (5, 0), 8: (13, -1),
    9: (13, 0), 10: (7, 0), 11: (7, 1),
}  # fmt: skip
_MAJOR_THIRD, _PERFECT_FIFTH = 4, 7


class _Degree(NamedTuple):
    number: int
    alter: int
    operation: str


def build_harmony(symbol: str, offset_ticks: int) -> Element:
    """Return `symbol`, a chord or N.C., to be placed `offset_ticks` after the next note starts."""
    harmony = Element("harmony")
    if chord := try_parse_chord(symbol):
        root_name, bass_name = get_note_names(symbol)
        chord_type, degrees = _describe_intervals(chord.intervals)
        _add_note_name(harmony, "root", root_name)
        # Alterations are printed after the kind. Other degrees are implied, as in 7sus4 and 13.
        has_implied_degree = any(degree.alter == 0 for degree in degrees)
        text = chord.suffix if has_implied_degree else chord_type
        add_element(harmony, "kind", _KIND_BY_CHORD_TYPE[chord_type], text=text)
        if chord.bass != chord.root:
            _add_note_name(harmony, "bass", bass_name)
        for number, alter, operation in degrees:
            degree = add_element(
                harmony, "degree", print_object="no" if has_implied_degree else "yes"
            )
            add_element(degree, "degree-value", number)
            add_element(degree, "degree-alter", alter)
            add_element(degree, "degree-type", operation)
    else:
        add_element(add_element(harmony, "root"), "root-step", "C", text="")  # required, not shown
        add_element(harmony, "kind", "none", text=NO_CHORD_SYMBOL)
    if offset_ticks:
        add_element(harmony, "offset", offset_ticks)
    return harmony


def _add_note_name(harmony: Element, tag: str, name: str) -> None:
    letter, alter = split_fifths(get_fifths(name))
    element = add_element(harmony, tag)
    add_element(element, f"{tag}-step", letter)
    if alter:
        add_element(element, f"{tag}-alter", alter)


@lru_cache(maxsize=256)
def _describe_intervals(intervals: tuple[int, ...]) -> tuple[str, list[_Degree]]:
    """Return the chord type that needs the fewest degrees, and those degrees.

    Programs disagree on the size of an added seventh, so a type that has the seventh is preferred.
    """
    third = Chord(0, intervals, 0).third
    candidates = []
    for chord_type in _KIND_BY_CHORD_TYPE:
        missing = set(CHORD_TYPES[chord_type]) - set(intervals)
        added = sorted(set(intervals) - set(CHORD_TYPES[chord_type]))
        type_third = Chord.from_root(0, chord_type).third
        if missing - {_MAJOR_THIRD, _PERFECT_FIFTH} or (third and type_third != third):
            continue
        degrees = [_Degree(3, 0, "subtract")] if _MAJOR_THIRD in missing else []
        if _PERFECT_FIFTH in missing:
            if fifth := next((tone for tone in added if tone in (6, 8)), None):
                added.remove(fifth)
                degrees.append(_Degree(5, fifth - _PERFECT_FIFTH, "alter"))
            else:
                degrees.append(_Degree(5, 0, "subtract"))
        added_degrees = _ADDED_DEGREES if third else _ADDED_DEGREES | {5: (4, 0)}
        degrees += (_Degree(*added_degrees[tone], "add") for tone in added)
        has_added_seventh = any(degree.number == 7 for degree in degrees)
        candidates.append(((has_added_seventh, len(degrees)), chord_type, degrees))
    _, chord_type, degrees = min(candidates, key=lambda candidate: candidate[0])
    return chord_type, degrees
