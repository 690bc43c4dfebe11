"""The chords that can be built over a bass note, and their Roman numerals.

A figure, as in figured bass, is a chord type in one inversion. It is independent of key and
register, so what a model learns about a figure applies to all twelve transpositions.
"""

from functools import cache
from typing import NamedTuple

from livecomp.theory.chord import CHORD_TYPES, Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import build_mask, is_in_mask

NO_PITCH_CLASS = -1
ROOT, THIRD, FIFTH, SEVENTH = range(4)  # chord members
KEYS = tuple(Key(tonic, is_minor) for is_minor in (False, True) for tonic in range(12))

# The supported chord types, each with the symbol that follows its Roman numeral.
_QUALITY_SYMBOLS = {
    "": "", "m": "", "dim": "°", "7": "", "m7": "", "maj7": "M", "m7b5": "ø", "dim7": "°",
}  # fmt: skip
_DIMINISHED_TYPES = ("dim", "m7b5", "dim7")
_ROMAN_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII")
_INVERSION_SYMBOLS = {3: ("", "6", "64"), 4: ("7", "65", "43", "42")}  # by number of chord tones
_RAISED_MINOR_DEGREES = (9, 11)  # the raised sixth and seventh, in semitones above the tonic


class ChordFigure(NamedTuple):
    """A chord type in one inversion."""

    chord_type: str  # a key of CHORD_TYPES
    inversion: int  # the chord member in the bass

    @property
    def intervals_above_bass(self) -> tuple[int, ...]:
        """The semitones from the bass up to each chord member, starting with the root."""
        intervals = CHORD_TYPES[self.chord_type]
        return tuple((interval - intervals[self.inversion]) % 12 for interval in intervals)

    @property
    def is_root_position_triad(self) -> bool:
        """Whether it is a major or minor triad in root position, on which a piece may end."""
        return self.chord_type in ("", "m") and self.inversion == ROOT

    def build_chord(self, bass: int) -> Chord:
        return Chord.from_root(bass + self.intervals_above_bass[ROOT], self.chord_type, bass)


# The inversions of a diminished seventh have the same intervals, so it has only one figure.
FIGURES = tuple(
    ChordFigure(chord_type, inversion)
    for chord_type in _QUALITY_SYMBOLS
    for inversion in range(1 if chord_type == "dim7" else len(CHORD_TYPES[chord_type]))
)


def get_key_index(key: Key) -> int:
    """Return the index of `key` in `KEYS`."""
    return key.tonic + 12 * key.is_minor


@cache
def figure_to_chord(figure_index: int, bass_pitch_class: int, key: Key) -> Chord:
    """Return the chord of a figure. The root of a diminished seventh depends on `key`."""
    figure = FIGURES[figure_index]
    chord = figure.build_chord(bass_pitch_class)
    if figure.chord_type != "dim7":
        return chord
    # The leading tones of the tonic, the dominant, and the subdominant or the supertonic.
    leading_tones = (key.tonic + interval for interval in (11, 6, 4 if key.is_minor else 1))
    root = next(tone for tone in leading_tones if is_in_mask(tone, chord.mask))
    return Chord.from_root(root, "dim7", bass_pitch_class)


@cache
def get_tendency_tones(figure_index: int, bass_pitch_class: int, key: Key) -> tuple[int, int]:
    """Return the pitch classes of the chord's leading tone and seventh, or NO_PITCH_CLASS."""
    chord = figure_to_chord(figure_index, bass_pitch_class, key)
    target = _get_resolution_root(chord, key)
    leading_tone = NO_PITCH_CLASS if target == NO_PITCH_CLASS else (target - 1) % 12
    seventh = chord.pitch_classes[SEVENTH] if len(chord.intervals) == 4 else NO_PITCH_CLASS
    return leading_tone, seventh


def format_roman_numeral(chord: Chord, key: Key) -> str:
    """Return a numeral such as I, ii65, vii°6 or V42/IV. Lower case means a minor third."""
    inversion = chord.pitch_classes.index(chord.bass)
    symbols = _QUALITY_SYMBOLS[chord.suffix] + _INVERSION_SYMBOLS[len(chord.intervals)][inversion]
    target = _get_resolution_root(chord, key)
    is_major_tonic = chord.root == key.tonic and chord.suffix == ""  # includes a Picardy third
    diatonic_mask = key.mask | build_mask(key.tonic + degree for degree in _RAISED_MINOR_DEGREES)
    if target in (NO_PITCH_CLASS, key.tonic) or is_major_tonic or not chord.mask & ~diatonic_mask:
        return _format_degree(chord.root, key, is_minor_chord=chord.third == 3) + symbols
    is_minor_target = not is_in_mask(target + 4, key.mask) and target != (key.tonic + 7) % 12
    function = "vii" if chord.suffix in _DIMINISHED_TYPES else "V"
    return f"{function}{symbols}/{_format_degree(target, key, is_minor_target)}"


def format_chord_numeral(chord: Chord, key: Key) -> str:
    """Like `format_roman_numeral`, for any chord. A type with no figures is in parentheses."""
    has_figures = chord.suffix in _QUALITY_SYMBOLS
    if has_figures and chord.bass in chord.pitch_classes:
        return format_roman_numeral(chord, key)
    degree = _format_degree(chord.root, key, is_minor_chord=chord.third == 3)
    return f"{degree}({chord.suffix})" if chord.suffix else degree


def _get_resolution_root(chord: Chord, key: Key) -> int:
    """Return the root to which a dominant or leading-tone chord resolves, or NO_PITCH_CLASS."""
    if chord.suffix not in ("", "7", *_DIMINISHED_TYPES):
        return NO_PITCH_CLASS
    target = (chord.root + (1 if chord.suffix in _DIMINISHED_TYPES else 5)) % 12
    is_secondary = chord.mask & ~key.mask and is_in_mask(target, key.mask)
    return target if target == key.tonic or is_secondary else NO_PITCH_CLASS


def _format_degree(pitch_class: int, key: Key, is_minor_chord: bool) -> str:
    interval, scale = (pitch_class - key.tonic) % 12, key.scale_intervals
    if interval in scale:
        accidental, degree = "", scale.index(interval)
    elif interval == 6 or (key.is_minor and interval != 1):
        accidental = "" if interval in _RAISED_MINOR_DEGREES else "#"
        degree = scale.index(interval - 1)
    else:
        accidental, degree = "b", scale.index(interval + 1)
    numeral = _ROMAN_NUMERALS[degree]
    return accidental + (numeral.lower() if is_minor_chord else numeral)
