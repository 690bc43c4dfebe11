"""Pitches, pitch classes, pitch-class masks and notes.

A pitch is a MIDI note number. A pitch class is 0 (C) to 11 (B). A mask is a set of pitch classes
as a 12-bit integer, in which bit n is pitch class n.
"""

from collections.abc import Iterable
from typing import NamedTuple

LETTER_PITCH_CLASSES = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))
PITCH_CLASS_NAMES = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")


class Note(NamedTuple):
    """A note from its note-on to its note-off. `start` and `length` are in ticks."""

    start: int
    length: int
    pitch: int
    velocity: int = 80

    @property
    def end(self) -> int:
        return self.start + self.length


def parse_pitch_class(name: str) -> int:
    """Return the pitch class of a letter with accidentals, such as `F#` or `bb`."""
    letter, accidentals = name[0].upper(), name[1:]
    return (LETTER_PITCH_CLASSES[letter] + accidentals.count("#") - accidentals.count("b")) % 12


def parse_pitch(name: str) -> int:
    """Return the MIDI pitch of a letter, accidentals and a one-digit octave: `C4` is 60."""
    letter, accidentals, octave = name[0].upper(), name[1:-1], int(name[-1])
    semitones = LETTER_PITCH_CLASSES[letter] + accidentals.count("#") - accidentals.count("b")
    return 12 * (octave + 1) + semitones


def format_pitch(pitch: int) -> str:
    """Return `pitch` in scientific pitch notation: 60 is C4."""
    return f"{PITCH_CLASS_NAMES[pitch % 12]}{pitch // 12 - 1}"


def build_mask(pitches: Iterable[int]) -> int:
    """Return the mask of the pitch classes of `pitches`."""
    mask = 0
    for pitch in pitches:
        mask |= 1 << (pitch % 12)
    return mask


def is_in_mask(pitch: int, mask: int) -> bool:
    """Return whether the pitch class of `pitch` is in `mask`."""
    return bool((mask >> (pitch % 12)) & 1)
