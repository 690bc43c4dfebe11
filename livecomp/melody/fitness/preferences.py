"""The user's preferences, estimated from their ratings.

A few ratings cannot fit a model of all the features. They can show which clearly audible features
the scores correlate with, so the result is an offset to the target in those features, which grows
with the number of ratings.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import FEATURES, get_feature_indices
from livecomp.melody.features.extraction import extract_genome_features
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.fitness.targets import TargetTable
from livecomp.melody.genome.context import build_context_tables
from livecomp.melody.genome.quantization import genome_from_notes
from livecomp.melody.request import Rating

_MAX_RATING_COUNT = 200  # older ratings are ignored
_NEUTRAL_SCORE = 5.5
_SCORE_HALF_RANGE = 4.5
_MAX_STANDARD_SCORE = 4
_AUDIBLE_FEATURES = get_feature_indices(
    "register", "range", "mean_interval", "steps", "repeated_pitch", "rising", "chord_time",
    "outside_scale", "density", "silence", "long_notes", "triplets", "on_beats", "syncopation",
    "rhythmic_variety", "pitch_patterns_4", "rhythm_echo_2",
)  # fmt: skip

# The correlation between each feature and the scores.
_HALF_CENTERING_DEVIATION = 0.05  # of the scores; with less, they are mostly not centered
_FEATURE_REGULARIZATION = 2
_SCORE_REGULARIZATION = 0.1
_NOISE_CORRELATION = 0.9  # over the square root of the rating count; subtracted as chance
_MAX_NOISE_CORRELATION = 0.45

# The offset derived from the correlations.
_MIN_RELATIVE_CORRELATION = 0.5  # of the strongest; weaker features get no offset
_CORRELATION_GAIN = 3
_HALF_CONFIDENCE_RATING_COUNT = 4
_MAX_OFFSET = 2.0  # standard deviations

# The kernel regression of `predict_scores`.
_KERNEL_SHARPNESS = 2
_NEUTRAL_PRIOR_WEIGHT = 0.1


class PreferenceModel:
    """A target offset and a score predictor, both fitted to the latest ratings."""

    def __init__(self, target_table: TargetTable, surprisal: SurprisalTables) -> None:
        # Shape (audible feature, 1).
        self._feature_means = target_table.features[_AUDIBLE_FEATURES].mean(axis=1, keepdims=True)
        self._feature_scales = target_table.feature_scales[_AUDIBLE_FEATURES, None]
        self._surprisal = surprisal
        self._get_rating_features = lru_cache(_MAX_RATING_COUNT)(self._extract_rating_features)
        self.fit(())

    def fit(self, ratings: Sequence[Rating]) -> None:
        """Replace all earlier ratings and recompute `target_offsets`."""
        ratings = [rating for rating in ratings if rating.notes][-_MAX_RATING_COUNT:]
        self.target_offsets = np.zeros(len(FEATURES), np.float32)  # in standard deviations
        # Shape (rating,), from -1 to 1.
        self._scores = np.array(
            [(rating.score - _NEUTRAL_SCORE) / _SCORE_HALF_RANGE for rating in ratings]
        )
        if ratings:
            # Shape (audible feature, rating).
            self._rated_features = np.hstack([*map(self._get_rating_features, ratings)])
            self.target_offsets[_AUDIBLE_FEATURES] = self._compute_offsets()

    def predict_scores(self, features: Array) -> Array:
        """Return scores (melody,) from 0 to 1, weighting the nearest rated melodies most."""
        if not len(self._scores):
            return np.full(features.shape[1], 0.5)
        differences = (
            self._standardize_features(features)[:, :, None] - self._rated_features[:, None]
        )
        weights = np.exp(-_KERNEL_SHARPNESS * (differences**2).mean(axis=0))  # (melody, rating)
        return 0.5 + 0.5 * (weights @ self._scores) / (weights.sum(axis=1) + _NEUTRAL_PRIOR_WEIGHT)

    def _compute_correlations(self) -> Array:
        """Varied scores are compared with each other; uniform scores, with the style's mean."""
        centering = self._scores.std() / (self._scores.std() + _HALF_CENTERING_DEVIATION)
        scores = self._scores - centering * self._scores.mean()
        features = self._rated_features - centering * self._rated_features.mean(
            axis=1, keepdims=True
        )
        feature_squares = (features**2).sum(axis=1) + _FEATURE_REGULARIZATION
        score_squares = (scores**2).sum() + _SCORE_REGULARIZATION
        return features @ scores / np.sqrt(feature_squares * score_squares)

    def _compute_offsets(self) -> Array:
        rating_count = len(self._scores)
        correlations = self._compute_correlations()
        noise = min(_NOISE_CORRELATION / np.sqrt(rating_count), _MAX_NOISE_CORRELATION)
        strengths = np.maximum(np.abs(correlations) - noise, 0)
        max_strength = strengths.max()
        if not max_strength > 0:
            return np.zeros_like(strengths)
        is_significant = strengths > _MIN_RELATIVE_CORRELATION * max_strength
        relative_strengths = np.where(is_significant, strengths / max_strength, 0) ** 2
        full_offset = _MAX_OFFSET * min(max_strength * _CORRELATION_GAIN, 1)
        max_offset = full_offset * rating_count / (rating_count + _HALF_CONFIDENCE_RATING_COUNT)
        return np.sign(correlations) * relative_strengths * max_offset

    def _standardize_features(self, features: Array) -> Array:
        scores = (features[_AUDIBLE_FEATURES] - self._feature_means) / self._feature_scales
        return np.clip(scores, -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)

    def _extract_rating_features(self, rating: Rating) -> Array:
        """Return the standardized features of the rated melody, shape (audible feature, 1)."""
        tables = build_context_tables(rating.window)
        genome = genome_from_notes(rating.notes, tables.grid)
        features = extract_genome_features(genome, tables, self._surprisal)
        return self._standardize_features(features[:, None])
