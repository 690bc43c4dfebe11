"""Targets: the feature vectors of a style's corpus phrases, which evolution tries to match.

A single ideal vector would make every phrase alike, and evolution soon exploits an evaluator that
is used alone. So each window gets the features of one human phrase as its target.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import FEATURES, REGISTER_INDEX
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.history import LAG_BARS
from livecomp.melody.genome.metric_grid import MetricGrid

COVARIATE_COUNT = 3 + len(LAG_BARS)
FEATURE_WEIGHTS = np.array([feature.weight for feature in FEATURES], np.float32)

_SUFFICIENT_METER_PHRASES = 40  # or a third of a small corpus


class FeatureTarget(NamedTuple):
    """The target of one window."""

    features: Array  # (feature,)
    phrase_index: int  # the corpus phrase that supplies the form


class TargetTable(NamedTuple):
    """The corpus phrases of a style, in the order in which they occur in their pieces."""

    features: Array  # (feature, phrase)
    covariates: Array  # (covariate, phrase); see `compute_covariates`
    forms: Array  # (bar, entry, phrase); see `model/form.py`
    articulation: Array  # (parameter, phrase); see `ArticulationModel`
    piece_indices: Array  # (phrase,)
    period_halves: Array  # (phrase,): 0 for the first four bars of eight, 1 for the second
    meter_codes: Array  # (phrase,); see `get_meter_code`
    slopes: Array  # (feature, covariate): linear regression coefficients
    feature_scales: Array  # (feature,): standard deviations
    feature_limits: Array  # (2, feature): the 1st and 99th percentiles

    def covers_meter(self, grid: MetricGrid) -> bool:
        """Return whether enough phrases have the meter of `grid` to choose only among them."""
        phrase_count = (self.meter_codes == get_meter_code(grid)).sum()
        return bool(phrase_count >= min(_SUFFICIENT_METER_PHRASES, len(self.meter_codes) / 3))

    def adjust_to_chords(self, phrase_indices: Array, tables: ContextTables) -> Array:
        """Return the features (feature, context) of one phrase for each context.

        They are corrected by regression for the difference between the phrase's chords and the
        context's, but not moved outside `feature_limits`.
        """
        features = self.features[:, phrase_indices]
        covariate_changes = compute_covariates(tables) - self.covariates[:, phrase_indices]
        adjusted = features + self.slopes @ covariate_changes
        low, high = self.feature_limits[:, :, None]
        return np.clip(adjusted, np.minimum(low, features), np.maximum(high, features))

    def get_target(self, phrase_index: int, tables: ContextTables) -> FeatureTarget:
        """Return one phrase as the target for the single context of `tables`."""
        features = self.adjust_to_chords(np.array([phrase_index]), tables)[:, 0]
        return FeatureTarget(features, phrase_index)

    def find_nearest_target(
        self, features: Array, required_values: Mapping[int, float], tables: ContextTables
    ) -> FeatureTarget:
        """Return the phrase nearest to `features` (feature,) and, above all, to `required_values`.

        `required_values` is keyed by feature index. The result has exactly those values, and the
        register of `features`, which does not affect the search.
        """
        query, weights = features.copy(), FEATURE_WEIGHTS / FEATURE_WEIGHTS.sum()
        for feature_index, value in required_values.items():
            query[feature_index] = value
            weights[feature_index] = 1.0
        weights[REGISTER_INDEX] = 0
        distances = weights / self.feature_scales**2 @ (self.features - query[:, None]) ** 2
        target = self.get_target(int(np.argmin(distances)), tables)
        target.features[REGISTER_INDEX] = features[REGISTER_INDEX]
        for feature_index, value in required_values.items():
            target.features[feature_index] = value
        return target


def compute_covariates(tables: ContextTables) -> Array:
    """Return the statistics of each context's chords, shape (covariate, context)."""
    mean_chord_size = tables.chord_size[:, :-1].sum(axis=1) / tables.chord_cell_counts
    log_changes_per_bar = np.log(tables.change_counts / tables.grid.bar_count)
    chromatic_fraction = tables.is_chromatic_chord[:, :-1].sum(axis=1) / tables.chord_cell_counts
    repeated_fraction_by_lag = tables.has_same_chord_at_lag[:, :, :-1].mean(axis=2)
    return np.array(
        [mean_chord_size, log_changes_per_bar, chromatic_fraction, *repeated_fraction_by_lag],
        np.float32,
    )


def get_meter_code(grid: MetricGrid) -> int:
    """Return a code that is equal for meters with the same pulses, such as 4/4 and 2/2."""
    return grid.pulses_per_bar * 2 + grid.is_compound
