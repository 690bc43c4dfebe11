"""Choosing the scale to play over a chord.

Of the scales that contain the chord tones, the one nearest to the key is chosen, unless the
chord's resolution implies another.
"""

from collections.abc import Sequence
from functools import lru_cache

from livecomp.theory.chord import AnalyzedChordSpan, Chord, ChordSpan
from livecomp.theory.key import Key
from livecomp.theory.pitch import build_mask
from livecomp.theory.tonality import ChordQuality, apply_vamp_keys, estimate_keys, get_chord_quality

Intervals = tuple[int, ...]

# Semitones above the first note of the scale.
IONIAN = (0, 2, 4, 5, 7, 9, 11)
DORIAN = (0, 2, 3, 5, 7, 9, 10)
PHRYGIAN = (0, 1, 3, 5, 7, 8, 10)
LYDIAN = (0, 2, 4, 6, 7, 9, 11)
MIXOLYDIAN = (0, 2, 4, 5, 7, 9, 10)
AEOLIAN = (0, 2, 3, 5, 7, 8, 10)
LOCRIAN = (0, 1, 3, 5, 6, 8, 10)
HARMONIC_MINOR = (0, 2, 3, 5, 7, 8, 11)
MELODIC_MINOR = (0, 2, 3, 5, 7, 9, 11)
PHRYGIAN_DOMINANT = (0, 1, 4, 5, 7, 8, 10)
MIXOLYDIAN_FLAT_6 = (0, 2, 4, 5, 7, 8, 10)
LYDIAN_DOMINANT = (0, 2, 4, 6, 7, 9, 10)
LYDIAN_AUGMENTED = (0, 2, 4, 6, 8, 9, 11)
IONIAN_AUGMENTED = (0, 2, 4, 5, 8, 9, 11)
LOCRIAN_NATURAL_2 = (0, 2, 3, 5, 6, 8, 10)
ULTRALOCRIAN = (0, 1, 3, 4, 6, 8, 9)  # harmonic minor, from its leading tone
ALTERED = (0, 1, 3, 4, 6, 8, 10)
WHOLE_TONE = (0, 2, 4, 6, 8, 10)
HALF_WHOLE = (0, 1, 3, 4, 6, 7, 9, 10)
WHOLE_HALF = (0, 2, 3, 5, 6, 8, 9, 11)
MINOR_PENTATONIC = (0, 3, 5, 7, 10)

# Semitones above the tonic.
_BLUE_THIRD_AND_SEVENTH = (3, 10)
_BLUE_FIFTH = 6
_PRIMARY_DEGREES = (0, 5, 7)  # I, IV and V

# Of two scales equally near the key, the one listed first is chosen.
_CANDIDATE_SCALES: dict[ChordQuality, tuple[Intervals, ...]] = {
    ChordQuality.MAJOR: (
        IONIAN, LYDIAN, MIXOLYDIAN, MIXOLYDIAN_FLAT_6, PHRYGIAN_DOMINANT,
        LYDIAN_AUGMENTED, IONIAN_AUGMENTED,
    ),
    ChordQuality.MINOR: (DORIAN, AEOLIAN, PHRYGIAN, MELODIC_MINOR, HARMONIC_MINOR),
    ChordQuality.DOMINANT: (
        MIXOLYDIAN, LYDIAN_DOMINANT, MIXOLYDIAN_FLAT_6, PHRYGIAN_DOMINANT,
        HALF_WHOLE, WHOLE_TONE, ALTERED,
    ),
    ChordQuality.HALF_DIMINISHED: (LOCRIAN, LOCRIAN_NATURAL_2),
    ChordQuality.DIMINISHED: (LOCRIAN, ULTRALOCRIAN, WHOLE_HALF),
    ChordQuality.NO_THIRD: (MIXOLYDIAN, DORIAN, IONIAN, AEOLIAN, LYDIAN, PHRYGIAN),
}  # fmt: skip


def analyze_spans(
    spans: Sequence[ChordSpan], key: Key | None = None, use_blues_scales: bool = False
) -> list[AnalyzedChordSpan]:
    """Return each span with its key and scale. If `key` is None, the keys are estimated."""
    keys = [key] * len(spans) if key else estimate_keys(spans)
    if not key and not use_blues_scales:
        keys = apply_vamp_keys(spans, keys)
    analyzed: list[AnalyzedChordSpan] = []
    next_chord: Chord | None = None
    resolution: Chord | None = None  # the next chord that has a different root
    for span, span_key in zip(reversed(spans), reversed(keys), strict=True):
        if span.chord:
            if next_chord and next_chord.root != span.chord.root:
                resolution = next_chord
            next_chord = span.chord
        scale_mask = choose_scale(span.chord, span_key, resolution, use_blues_scales)
        analyzed.append(
            AnalyzedChordSpan(span.start, span.length, span.chord, span_key, scale_mask)
        )
    return analyzed[::-1]


@lru_cache(maxsize=4096)
def choose_scale(
    chord: Chord | None, key: Key, next_chord: Chord | None = None, use_blues_scales: bool = False
) -> int:
    """Return the scale for `chord` as a mask. It always contains the chord tones and the bass."""
    if chord is None:
        return key.mask | (
            _build_scale_mask(key.tonic, MINOR_PENTATONIC) if use_blues_scales else 0
        )
    required_mask = chord.mask | (1 << chord.bass)
    quality = get_chord_quality(chord)
    degree = (chord.root - key.tonic) % 12
    has_major_third = quality in (ChordQuality.MAJOR, ChordQuality.DOMINANT)
    if use_blues_scales and degree in _PRIMARY_DEGREES and has_major_third:
        return _build_blues_mask(chord, key) | required_mask
    if key.mode and not required_mask & ~key.mask and not use_blues_scales:
        return key.mask
    implied_scale = _find_implied_scale(chord, key, next_chord)
    target_mask = _build_scale_mask(chord.root, implied_scale) if implied_scale else key.mask

    def count_missing_and_differing(mask: int) -> tuple[int, int]:
        return (required_mask & ~mask).bit_count(), (mask ^ target_mask).bit_count()

    candidates = (_build_scale_mask(chord.root, scale) for scale in _CANDIDATE_SCALES[quality])
    scale_mask = min(candidates, key=count_missing_and_differing) | required_mask
    if use_blues_scales and degree == 0:
        scale_mask |= _build_scale_mask(key.tonic, (_BLUE_FIFTH,))
    return scale_mask


def _find_implied_scale(chord: Chord, key: Key, next_chord: Chord | None) -> Intervals | None:
    """Return the scale implied by a dominant or diminished chord and its resolution, if any."""
    quality, intervals = get_chord_quality(chord), chord.intervals
    degree = (chord.root - key.tonic) % 12
    root_motion = (next_chord.root - chord.root) % 12 if next_chord else None
    if quality is ChordQuality.DIMINISHED and 9 in intervals:
        is_leading_tone_chord = root_motion == 1 or degree == 11
        return None if is_leading_tone_chord else WHOLE_HALF
    if quality is not ChordQuality.DOMINANT:
        return None
    has_altered_fifth = 7 not in intervals and (6 in intervals or 8 in intervals)
    if has_altered_fifth:
        has_altered_ninth = 1 in intervals or 3 in intervals
        return ALTERED if has_altered_ninth else WHOLE_TONE
    if next_chord and root_motion == 5:  # down a fifth
        next_quality = get_chord_quality(next_chord)
        if next_quality in (ChordQuality.MINOR, ChordQuality.HALF_DIMINISHED):
            is_dominant_of_ii = degree == 9 and not key.is_minor
            return MIXOLYDIAN_FLAT_6 if is_dominant_of_ii else PHRYGIAN_DOMINANT
        if next_quality is ChordQuality.MAJOR:
            return MIXOLYDIAN
    is_tritone_substitute = root_motion == 11
    return LYDIAN_DOMINANT if is_tritone_substitute else None


def _build_blues_mask(chord: Chord, key: Key) -> int:
    """Return the scale of a I, IV or V `chord`, plus the blue third and seventh of `key`."""
    chord_scale = IONIAN if 11 in chord.intervals else MIXOLYDIAN
    blue_notes_mask = _build_scale_mask(key.tonic, _BLUE_THIRD_AND_SEVENTH)
    return _build_scale_mask(chord.root, chord_scale) | blue_notes_mask


def _build_scale_mask(root: int, intervals: Intervals) -> int:
    return build_mask(root + interval for interval in intervals)
