"""Enumeration of the four-part voicings of each figure over a bass note.

A shape assigns a chord member to each of tenor, alto and soprano. A template is a figure, a shape
and the interval of each voice above the bass. A voicing is a template applied to a bass pitch.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from livecomp.harmony.array_types import BoolArray, IntArray
from livecomp.harmony.figures import (
    FIFTH,
    FIGURES,
    ROOT,
    SEVENTH,
    THIRD,
    ChordFigure,
    figure_to_chord,
    format_roman_numeral,
    get_tendency_tones,
)
from livecomp.harmony.result import HarmonizedNote
from livecomp.theory.key import Key

BASS, TENOR, ALTO, SOPRANO = range(4)
UPPER_VOICE_RANGES = ((48, 67), (55, 74), (60, 79))  # tenor C3-G4, alto G3-D5, soprano C4-G5
MAX_NORMAL_BASS = 64  # E4; over a higher bass the ranges are shifted up
# C2 to C7. Any other bass is voiced as if it were in the octave above C2.
MIN_VOICED_BASS, MAX_VOICED_BASS = 36, 96
HIGH_BASS_HEADROOM = 6  # semitones added to shifted ranges, so the voices need not track the bass
_MAX_TENOR_INTERVAL = 31  # semitones above the bass
_MIN_PITCHES, _MAX_PITCHES = np.array(UPPER_VOICE_RANGES).T[:, :, None]  # (upper voice, 1)


def _is_valid_shape(figure: ChordFigure, shape: tuple[int, ...]) -> bool:
    """Only the fifth of a common root-position chord may be omitted, and then no third doubled."""
    members = (figure.inversion, *shape)
    if members.count(SEVENTH) > 1:
        return False
    omitted = set(range(len(figure.intervals_above_bass))) - set(members)
    if not omitted:
        return True
    may_omit_fifth = figure.inversion == ROOT and figure.chord_type in ("", "m", "7", "m7")
    return may_omit_fifth and omitted == {FIFTH} and shape.count(THIRD) == 1


def _build_templates() -> list[tuple[int, ...]]:
    """Return rows of (figure index, three chord members, four intervals above the bass).

    Adjacent upper voices are at most an octave apart. The rows of each figure are sorted from the
    lowest voicing to the highest.
    """
    templates = []
    for figure_index, figure in enumerate(FIGURES):
        intervals = figure.intervals_above_bass
        for shape in product(range(len(intervals)), repeat=3):
            if not _is_valid_shape(figure, shape):
                continue
            tenor, alto, soprano = (intervals[member] for member in shape)
            gaps = ((alto - tenor) % 12, (soprano - alto) % 12)
            gap_choices = [(gap,) if gap else (0, 12) for gap in gaps]
            tenor_choices = range(tenor, _MAX_TENOR_INTERVAL + 1, 12)
            for tenor_interval, alto_gap, soprano_gap in product(tenor_choices, *gap_choices):
                alto_interval = tenor_interval + alto_gap
                voice_intervals = (0, tenor_interval, alto_interval, alto_interval + soprano_gap)
                templates.append((figure_index, *shape, *voice_intervals))
    return sorted(templates, key=lambda row: (row[0], sum(row[4:])))


# The last axis of these arrays is the template.
_TEMPLATES = np.array(_build_templates()).T.copy()
FIGURE_BY_TEMPLATE, _MEMBERS, _INTERVALS = _TEMPLATES[0], _TEMPLATES[1:4], _TEMPLATES[4:]
# An index into an array of shape (figure, tenor member, alto member, soprano member).
SHAPE_BY_TEMPLATE = (FIGURE_BY_TEMPLATE, *_MEMBERS)
IS_COMPLETE = (  # no chord member is omitted
    np.array([len(set(intervals)) for intervals in (_INTERVALS.T % 12).tolist()])
    == np.array([len(figure.intervals_above_bass) for figure in FIGURES])[FIGURE_BY_TEMPLATE]
)
HAS_DISTINCT_UPPER_VOICES = (np.diff(_INTERVALS[TENOR:], axis=0) > 0).all(axis=0)


class Voicings(NamedTuple):
    """A set of voicings over one bass note. A single chord is a set with one voicing."""

    template_indices: IntArray  # (voicing,)
    pitches: IntArray  # (voice, voicing)
    is_leading_tone: BoolArray  # (voice, voicing)
    is_seventh: BoolArray  # (voice, voicing)

    @property
    def figure_indices(self) -> IntArray:
        return FIGURE_BY_TEMPLATE[self.template_indices]

    @property
    def bass_pitch(self) -> int:
        return int(self.pitches[BASS, 0])

    def select_subset(self, indices: IntArray | slice) -> "Voicings":
        return Voicings(
            self.template_indices[indices],
            self.pitches[:, indices],
            self.is_leading_tone[:, indices],
            self.is_seventh[:, indices],
        )

    def select_one(self, index: int) -> "Voicings":
        return self.select_subset(slice(index, index + 1))

    def with_bass(self, bass: int) -> "Voicings":
        """Return the same upper voices over another bass pitch, such as a passing note."""
        pitches = self.pitches.copy()
        pitches[BASS] = bass
        return self._replace(pitches=pitches)

    def with_upper_pitches(self, upper_pitches: tuple[int, int, int]) -> "Voicings":
        """Return the same bass under another soprano, alto and tenor, such as a suspension."""
        pitches = self.pitches.copy()
        pitches[:BASS:-1] = np.array(upper_pitches)[:, None]
        return self._replace(pitches=pitches)


def get_range_shift(bass: int) -> int:
    """Return the semitones by which the upper voices' ranges move up to stay above `bass`."""
    if not MAX_NORMAL_BASS < bass <= MAX_VOICED_BASS:
        return 0
    excess = bass - MAX_NORMAL_BASS
    return min(3 * excess, excess + 9)


def _get_reference_pitch(bass: int) -> int:
    return bass if MIN_VOICED_BASS <= bass <= MAX_VOICED_BASS else MIN_VOICED_BASS + bass % 12


@cache
def get_templates_in_range(bass: int, max_excess: int | None = None) -> BoolArray:
    """Return whether each template over `bass` is at most `max_excess` above the voice ranges.

    The default is the shift of the ranges over `bass`. Do not modify the result.
    """
    if max_excess is None:
        shift = get_range_shift(bass)
        max_excess = shift + HIGH_BASS_HEADROOM if shift else 0
    pitches = _INTERVALS[TENOR:] + _get_reference_pitch(bass)
    return ((pitches >= _MIN_PITCHES) & (pitches <= _MAX_PITCHES + max_excess)).all(axis=0)


def list_voicings(
    bass: int, is_template_allowed: BoolArray, key: Key, max_bass_pitch: int | None = None
) -> Voicings:
    """Return the voicings of the allowed templates over `bass` that are within the voice ranges.

    `max_bass_pitch` is the highest bass or passing note under the chord. The tenor is kept at or
    above it if any voicing permits that.
    """
    (templates,) = (is_template_allowed & get_templates_in_range(bass)).nonzero()
    if not len(templates):  # some seventh chords over E4 need one more semitone for the tenor
        (templates,) = (is_template_allowed & get_templates_in_range(bass, 1)).nonzero()
    pitches = _INTERVALS.take(templates, axis=1) + _get_reference_pitch(bass)
    if max_bass_pitch is not None and (is_uncrossed := pitches[TENOR] >= max_bass_pitch).any():
        templates, pitches = templates[is_uncrossed], pitches[:, is_uncrossed]
    pitches[BASS] = bass

    figure_indices = FIGURE_BY_TEMPLATE[templates]
    tendency_tones = np.empty((len(FIGURES), 2), np.intp)  # leading tone and seventh
    for figure_index in set(figure_indices.tolist()):
        tendency_tones[figure_index] = get_tendency_tones(figure_index, bass % 12, key)
    is_leading_tone, is_seventh = pitches % 12 == tendency_tones[figure_indices].T[:, None]
    return Voicings(templates, pitches, is_leading_tone, is_seventh)


def build_harmonized_note(
    voicing: Voicings, key: Key, violated_rules: tuple[str, ...]
) -> HarmonizedNote:
    """Return the result for a single `voicing`."""
    bass, tenor, alto, soprano = voicing.pitches[:, 0].tolist()
    chord = figure_to_chord(int(voicing.figure_indices[0]), bass % 12, key)
    numeral = format_roman_numeral(chord, key)
    return HarmonizedNote((soprano, alto, tenor), bass, False, chord, key, numeral, violated_rules)
