"""Exact lookup of a pitch set in tables of chord templates, without context or probabilities."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from livecomp.theory.chord import CHORD_TYPES, Chord
from livecomp.theory.pitch import build_mask, is_in_mask

MIN_ROOTLESS_PITCH = 48  # C3; a lower note is a bass note, not part of a rootless voicing
_MINOR_SEVENTH = 10  # semitones
_ROOT_BIT, _NINTH_BIT, _FIFTH_BIT = 1, 1 << 2, 1 << 7
_SEVENTH_BITS = 1 << 10 | 1 << 11
_TRIAD_MASKS = {build_mask(CHORD_TYPES[chord_type]) for chord_type in ("", "m")}


def _rotate_mask(mask: int, root: int) -> int:
    """Return `mask` as intervals above the pitch class `root`."""
    return (mask >> root | mask << 12 - root) & 0xFFF


# Each chord type on C with all of its tones, by mask.
_COMPLETE_TEMPLATES = {
    build_mask(intervals): Chord.from_root(0, chord_type)
    for chord_type, intervals in CHORD_TYPES.items()
}


def _build_voicing_templates() -> dict[int, Chord]:
    """Return the complete templates plus those with the tones that pianists usually omit.

    These are the fifth of a seventh chord, and the ninth of an eleventh or thirteenth chord.
    """
    templates: dict[int, Chord] = {}
    for omitted in (_FIFTH_BIT, _NINTH_BIT, _FIFTH_BIT | _NINTH_BIT):
        for mask, chord in _COMPLETE_TEMPLATES.items():
            has_six_tones = len(chord.intervals) == 6
            if mask & _SEVENTH_BITS and chord.third and (has_six_tones or omitted == _FIFTH_BIT):
                templates.setdefault(mask & ~omitted, chord)
    for chord_type in ("6/9", "m6/9", "9sus4"):
        mask = build_mask(CHORD_TYPES[chord_type]) & ~_FIFTH_BIT
        templates.setdefault(mask, Chord.from_root(0, chord_type))
    return templates | _COMPLETE_TEMPLATES


def _build_simplest_chords() -> dict[int, Chord]:
    """Return the chord of each mask, on any root. The first match in `CHORD_TYPES` wins."""
    chords: dict[int, Chord] = {}
    for mask, chord in _COMPLETE_TEMPLATES.items():
        for root in range(12):
            chords.setdefault(_rotate_mask(mask, -root % 12), chord.transpose_by(root))
    return chords


_VOICING_TEMPLATES = _build_voicing_templates()
_SIMPLEST_CHORDS = _build_simplest_chords()
# The omitted root of each rootless dominant voicing (third, seventh and extensions), by mask.
_ROOTLESS_DOMINANT_ROOTS = {
    build_mask(root + interval for interval in (4, _MINOR_SEVENTH, *extensions)): root
    for extensions in ((9,), (2, 9), (1, 9), (3,), (3, 8))
    for root in range(12)
}


def match_chord(pitches: Sequence[int]) -> Chord | None:
    """Return the chord that the ascending `pitches` spell exactly, or None.

    The order of preference is: a complete chord in root position, a triad over another bass note,
    a chord in root position with omitted tones, and an inversion of the simplest chord.
    """
    return _match_mask(pitches[0] % 12, build_mask(pitches)) if len(pitches) > 1 else None


@lru_cache(maxsize=4096)
def _match_mask(bass: int, mask: int) -> Chord | None:
    if chord := _COMPLETE_TEMPLATES.get(_rotate_mask(mask, bass)):
        return chord.transpose_by(bass)
    inverted = _SIMPLEST_CHORDS.get(mask)
    upper_chord = _SIMPLEST_CHORDS.get(mask & ~(1 << bass))
    is_inverted_seventh = inverted and len(inverted.intervals) == 4 and inverted.intervals[3] > 8
    if (
        upper_chord
        and build_mask(upper_chord.intervals) in _TRIAD_MASKS
        and not is_inverted_seventh
    ):
        return upper_chord._replace(bass=bass)
    if chord := _VOICING_TEMPLATES.get(_rotate_mask(mask, bass)):
        return chord.transpose_by(bass)
    return inverted._replace(bass=bass) if inverted and mask.bit_count() > 2 else None


def match_chord_on_root(root: int, mask: int) -> Chord | None:
    """Return the chord on `root` that `mask` voices. `mask` may omit the root and the fifth."""
    chord = _VOICING_TEMPLATES.get(_rotate_mask(mask, root) | _ROOT_BIT)
    return chord.transpose_by(root) if chord else None


def is_rootless_dominant(pitches: Sequence[int]) -> bool:
    """Return whether the ascending `pitches` match only a dominant without its root (F A B E).

    This identifies a jazz performer, whose other rootless voicings also match complete chords.
    """
    mask = build_mask(pitches)
    if mask in _SIMPLEST_CHORDS:
        return False
    upper_mask = build_mask(pitch for pitch in pitches if pitch >= MIN_ROOTLESS_PITCH)
    root = _ROOTLESS_DOMINANT_ROOTS.get(upper_mask)
    if root is None or is_in_mask(root, mask):
        return False
    chord = match_chord(pitches)
    return not chord or _MINOR_SEVENTH not in chord.intervals


def is_cluster(pitches: Sequence[int]) -> bool:
    """Return whether the ascending `pitches` are a tone cluster rather than a chord voicing."""
    if len(pitches) < 3:
        return False
    mask = build_mask(pitches)
    # One byte for each adjacent interval: 1 or 2 semitones, or 3 for a third or more.
    intervals = bytes(min(high - low, 3) for low, high in pairwise(pitches))
    if 3 not in intervals or mask.bit_count() > 7:
        return True
    has_adjacent_semitones = b"\1\1" in intervals
    is_dense = has_adjacent_semitones or max(map(len, intervals.split(b"\3"))) > 3  # four seconds
    return is_dense and _rotate_mask(mask, pitches[0] % 12) not in _VOICING_TEMPLATES
