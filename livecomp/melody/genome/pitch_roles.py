"""Lookup tables, indexed by MIDI pitch, for one harmony: a chord with its key and scale.

The roles of a pitch are a bit field: five flags, then its degree in semitones above the chord
root (4 bits), then its degree above the tonic (4 bits).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.theory.tonality import ChordQuality, get_chord_quality

PITCH_COUNT = 128

IN_CHORD = 1
IN_SCALE = 2
AVOID_NOTE = 4  # a semitone above a chord tone, and not itself one
IN_KEY = 8
IN_NEXT_CHORD = 16
CHORD_FLAGS_MASK = IN_CHORD | IN_SCALE | AVOID_NOTE
ALL_FLAGS_MASK = CHORD_FLAGS_MASK | IN_KEY | IN_NEXT_CHORD
_CHORD_DEGREE_SHIFT = 5
_KEY_DEGREE_SHIFT = 9

# The rows of `PitchTables.neighbors`.
NEAREST_SCALE_TONE, SCALE_TONE_ABOVE, SCALE_TONE_BELOW, NEAREST_CHORD_TONE = range(4)

# Major and minor chords with a sixth or seventh are two extra qualities.
CHORD_QUALITY_COUNT = len(ChordQuality) + 2

_PITCHES = np.arange(PITCH_COUNT)
_ALL_PITCH_CLASSES = 0xFFF


class PitchTables(NamedTuple):
    """The roles and the neighboring scale and chord tones of every pitch."""

    roles: Array  # (pitch,)
    neighbors: Array  # (neighbor type, pitch)


def get_chord_degrees(roles: Array) -> Array:
    """Return the semitones above the chord root, from 0 to 11."""
    return roles >> _CHORD_DEGREE_SHIFT & 15


def get_key_degrees(roles: Array) -> Array:
    """Return the semitones above the tonic, from 0 to 11."""
    return roles >> _KEY_DEGREE_SHIFT


@lru_cache(maxsize=512)
def build_pitch_tables(
    chord: Chord | None, key: Key, scale_mask: int, next_chord: Chord | None
) -> PitchTables:
    """Return shared tables, which the caller must not modify."""
    chord_mask, root = (chord.mask, chord.root) if chord else (0, key.tonic)
    avoid_mask = (chord_mask << 1 | chord_mask >> 11) & ~chord_mask
    roles = (
        _expand_mask(chord_mask) * IN_CHORD
        | _expand_mask(scale_mask | chord_mask) * IN_SCALE
        | _expand_mask(avoid_mask) * AVOID_NOTE
        | _expand_mask(key.mask) * IN_KEY
        | _expand_mask(next_chord.mask if next_chord else chord_mask) * IN_NEXT_CHORD
        | (_PITCHES - root) % 12 << _CHORD_DEGREE_SHIFT
        | (_PITCHES - key.tonic) % 12 << _KEY_DEGREE_SHIFT
    )
    scale_neighbors = _find_neighbors(scale_mask | chord_mask)
    nearest_chord_tones = _find_neighbors(chord_mask)[0]
    return PitchTables(roles.astype(np.int16), np.vstack([scale_neighbors, nearest_chord_tones]))


def classify_chord_quality(chord: Chord | None) -> int:
    """Return an index below CHORD_QUALITY_COUNT; 0 for no chord."""
    if chord is None:
        return 0
    quality = get_chord_quality(chord)
    if quality in (ChordQuality.MAJOR, ChordQuality.MINOR) and len(chord.intervals) > 3:
        return len(ChordQuality) + (quality is ChordQuality.MINOR)
    return list(ChordQuality).index(quality)


def _expand_mask(pitch_class_mask: int) -> Array:
    """Return 1 for each pitch whose class is in the mask and 0 for the others, shape (pitch,)."""
    return pitch_class_mask >> _PITCHES % 12 & 1


@lru_cache(maxsize=512)
def _find_neighbors(pitch_class_mask: int) -> Array:
    """Return the nearest, next higher and next lower pitch in the mask, shape (3, pitch)."""
    members = np.flatnonzero(_expand_mask(pitch_class_mask or _ALL_PITCH_CLASSES))
    above = members.take(np.searchsorted(members, _PITCHES, side="right"), mode="clip")
    below = members.take(np.searchsorted(members, _PITCHES) - 1, mode="clip")
    nearest = members[np.abs(_PITCHES[:, None] - members).argmin(axis=1)]
    return np.array([nearest, above, below], np.int8)
