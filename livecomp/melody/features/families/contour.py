"""Contour features: the sizes and directions of the intervals."""

import numpy as np

from livecomp.melody.arrays import Array, get_previous
from livecomp.melody.features.reductions import (
    count_distinct,
    count_notes,
    sum_notes,
)
from livecomp.melody.features.spec import FeatureSpec, NoteFraction
from livecomp.melody.features.terms import FeatureTerms
from livecomp.melody.genome.history import RECENT_BARS

_MAJOR_THIRD = 4  # semitones
_PERFECT_FIFTH = 7


def _compute_climax_strength(terms: FeatureTerms) -> Array:
    """Return the reciprocal of the number of notes on the highest pitch."""
    return 1 / np.maximum(count_notes((terms.pitch == terms.max_pitch) & terms.is_note), 1)


def _compute_climax_position(terms: FeatureTerms) -> Array:
    """Return the first onset of the highest pitch, as a fraction of the window."""
    return terms.start[terms.pitch.argmax(axis=0), terms.melody_indices] / terms.grid.cell_count


def _compute_interval_from_history(terms: FeatureTerms) -> Array:
    previous_pitch = terms.history.last_pitch[terms.context_indices]
    return np.abs(terms.pitch[0] - previous_pitch) * terms.has_recent_notes


CONTOUR_FEATURES = (
    FeatureSpec(
        name="rising",
        family="contour",
        compute=lambda terms: NoteFraction(
            terms.is_rising, count_notes(terms.is_rising | terms.is_falling)
        ),
        unit="fraction",
        weight=0.5,
        description="moves that rise",
        low_summary="mostly falls",
        high_summary="often rises",
    ),
    FeatureSpec(
        name="onward",
        family="contour",
        compute=lambda terms: NoteFraction(
            (terms.is_rising & terms.was_rising) | (terms.is_falling & terms.was_falling),
            terms.interval_count - 1,
        ),
        unit="fraction",
        weight=1,
        description="moves that carry on in one direction",
        low_summary="short runs",
        high_summary="runs in one direction",
    ),
    FeatureSpec(
        name="turns",
        family="contour",
        compute=lambda terms: NoteFraction(terms.is_turn, terms.interval_count - 1),
        unit="fraction",
        weight=1,
        description="moves that turn back",
        low_summary="seldom turns",
        high_summary="turns often",
    ),
    FeatureSpec(
        name="semitones",
        family="contour",
        compute=lambda terms: NoteFraction(terms.interval_size == 1, terms.interval_count),
        unit="fraction",
        weight=0.5,
        description="semitone steps",
        low_summary="few semitones",
        high_summary="moves by semitone",
    ),
    FeatureSpec(
        name="steps",
        family="contour",
        compute=lambda terms: NoteFraction(terms.is_step, terms.interval_count),
        unit="fraction",
        weight=1.5,
        description="moves by step",
        low_summary="few steps",
        high_summary="moves by step",
    ),
    FeatureSpec(
        name="skips",
        family="contour",
        compute=lambda terms: NoteFraction(
            (terms.interval_size == 3) | (terms.interval_size == 4), terms.interval_count
        ),
        unit="fraction",
        weight=0.5,
        description="moves by a third",
        low_summary="few thirds",
        high_summary="moves in thirds",
    ),
    FeatureSpec(
        name="leaps",
        family="contour",
        compute=lambda terms: NoteFraction(
            terms.interval_size > _MAJOR_THIRD, terms.interval_count
        ),
        unit="fraction",
        weight=1,
        description="leaps of a fourth or more",
        low_summary="few leaps",
        high_summary="leaps about",
    ),
    FeatureSpec(
        name="wide_leaps",
        family="contour",
        compute=lambda terms: NoteFraction(
            terms.interval_size > _PERFECT_FIFTH, terms.interval_count
        ),
        unit="fraction",
        weight=0.7,
        description="leaps wider than a fifth",
        low_summary="no wide leaps",
        high_summary="wide leaps",
    ),
    FeatureSpec(
        name="leaps_unreturned",
        family="contour",
        compute=lambda terms: NoteFraction(
            get_previous(terms.interval_size > _MAJOR_THIRD) & ~terms.is_turn, terms.interval_count
        ),
        unit="fraction",
        weight=0.5,
        description="leaps not followed by a turn",
        low_summary="turns back after leaps",
        high_summary="carries on after leaps",
        tolerates_lower=True,
    ),
    FeatureSpec(
        name="interval_variety",
        family="contour",
        compute=lambda terms: count_distinct(terms.interval_class, terms.has_previous),
        unit="number",
        weight=0.7,
        description="different intervals",
        low_summary="few kinds of interval",
        high_summary="varied intervals",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="slope",
        family="contour",
        compute=lambda terms: sum_notes(terms.interval),
        unit="semitones",
        weight=0.2,
        description="rise from first note to last",
        low_summary="does not climb",
        high_summary="does not sink",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="climax_strength",
        family="contour",
        compute=_compute_climax_strength,
        unit="fraction",
        weight=0.3,
        description="how singly the top note stands",
        low_summary="returns to its top note",
        high_summary="a clear peak",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="climax_place",
        family="contour",
        compute=_compute_climax_position,
        unit="fraction",
        weight=0.2,
        description="how late the top note comes",
        low_summary="peaks early",
        high_summary="peaks late",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="seam",
        family="contour",
        compute=_compute_interval_from_history,
        unit="semitones",
        weight=0.7,
        description="leap from the phrase before",
        low_summary="joins on smoothly",
        high_summary="enters by a leap",
        tolerates_lower=True,
        lookback_bars=RECENT_BARS,
    ),
    FeatureSpec(
        name="contour_surprise",
        family="contour",
        compute=lambda terms: terms.compute_mean_surprisal("contour", terms.surprisal.contour),
        unit="surprisal",
        weight=1.5,
        description="rarity of its turns of line",
        low_summary="a natural line",
        high_summary="an unexpected line",
        tolerates_lower=True,
    ),
)
