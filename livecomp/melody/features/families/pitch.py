"""Pitch features: register, range and variety."""

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.features.reductions import (
    count_distinct,
    sum_notes,
)
from livecomp.melody.features.spec import FeatureSpec
from livecomp.melody.features.terms import FeatureTerms
from livecomp.melody.genome.history import RECENT_BARS


def _compute_range_with_history(terms: FeatureTerms) -> Array:
    max_pitch = np.maximum(terms.max_pitch, terms.history.max_pitch[terms.context_indices])
    min_pitch = np.minimum(terms.min_pitch, terms.history.min_pitch[terms.context_indices])
    return max_pitch - min_pitch


def _compute_register_shift(terms: FeatureTerms) -> Array:
    previous_mean_pitch = terms.history.mean_pitch[terms.context_indices]
    return np.abs(terms.mean_pitch - previous_mean_pitch) * terms.has_recent_notes


PITCH_FEATURES = (
    FeatureSpec(
        name="register",
        family="pitch",
        compute=lambda terms: terms.mean_pitch,
        unit="pitch",
        weight=2,
        description="average pitch",
        low_summary="sits low",
        high_summary="sits high",
    ),
    FeatureSpec(
        name="range",
        family="pitch",
        compute=lambda terms: terms.max_pitch - terms.min_pitch,
        unit="semitones",
        weight=2,
        description="range",
        low_summary="compact range",
        high_summary="wide range",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="pitch_spread",
        family="pitch",
        compute=lambda terms: terms.pitch_deviation,
        unit="semitones",
        weight=1,
        description="spread of pitches",
        low_summary="stays near its center",
        high_summary="roams widely",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="pitches",
        family="pitch",
        compute=lambda terms: terms.distinct_pitch_count,
        unit="number",
        weight=1,
        description="different pitches",
        low_summary="few pitches",
        high_summary="many pitches",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="pitch_variety",
        family="pitch",
        compute=lambda terms: terms.distinct_pitch_count / terms.note_divisor,
        unit="fraction",
        weight=0.3,
        description="notes that bring a new pitch",
        low_summary="reuses its pitches",
        high_summary="keeps finding new pitches",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="pitch_classes",
        family="pitch",
        compute=lambda terms: count_distinct(terms.pitch_class, terms.is_note),
        unit="number",
        weight=1,
        description="different note names",
        low_summary="few note names",
        high_summary="many note names",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="mean_interval",
        family="pitch",
        compute=lambda terms: sum_notes(terms.interval_size) / np.maximum(terms.interval_count, 1),
        unit="semitones",
        weight=1.5,
        description="average interval",
        low_summary="small intervals",
        high_summary="big intervals",
    ),
    FeatureSpec(
        name="joint_range",
        family="pitch",
        compute=_compute_range_with_history,
        unit="semitones",
        weight=2,
        description="range together with the phrase before",
        low_summary="stays in the same range",
        high_summary="extends the range",
        lookback_bars=RECENT_BARS,
    ),
    FeatureSpec(
        name="register_shift",
        family="pitch",
        compute=_compute_register_shift,
        unit="semitones",
        weight=0.3,
        description="move in register from the phrase before",
        low_summary="same register as before",
        high_summary="changes register",
        lookback_bars=RECENT_BARS,
    ),
)
