"""Construction of a style's table of feature targets from its corpus phrases."""

from collections.abc import Sequence

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import FEATURES, REGISTER_INDEX
from livecomp.melody.fitness.targets import TargetTable, compute_covariates, get_meter_code
from livecomp.melody.model.form import PHRASE_BARS, measure_forms
from livecomp.training.melody.phrases import PhraseBatch

_MIN_SCALE_BY_UNIT = {
    "fraction": 0.03,
    "semitones": 0.4,
    "beats": 0.1,
    "number": 0.05,
    "surprisal": 0.05,
    "pitch": 2.0,
}
_MAX_REGISTER_SCALE = 3.0  # semitones
_LIMIT_QUANTILES = (0.01, 0.99)
_BASE_RIDGE_PENALTY = 5
_RIDGE_PENALTY_PER_PHRASE = 0.002
_IS_DETERMINED_BY_FORM = [
    feature.family == "rhythm" or "rhythm" in feature.name or "bars" in feature.name
    for feature in FEATURES
]


def build_target_table(
    batches: Sequence[PhraseBatch], features: Array, articulation: Array
) -> TargetTable:
    """`features` has shape (feature, phrase), and `articulation` has shape (3, phrase)."""
    covariates = np.hstack([compute_covariates(batch.genomes.tables) for batch in batches])
    piece_indices = np.concatenate([batch.piece_indices for batch in batches])
    start_bars = np.concatenate([batch.genomes.tables.start_bars for batch in batches])
    meter_codes = [[get_meter_code(batch.genomes.grid)] * batch.size for batch in batches]
    return TargetTable(
        features=features,
        covariates=covariates.astype(np.float16),
        forms=np.concatenate([measure_forms(batch.genomes) for batch in batches], axis=2),
        articulation=articulation,
        piece_indices=np.unique(piece_indices, return_inverse=True)[1],
        period_halves=start_bars // PHRASE_BARS,
        meter_codes=np.concatenate(meter_codes),
        slopes=_fit_slopes(covariates, features).astype(np.float32),
        feature_scales=_compute_feature_scales(features).astype(np.float32),
        feature_limits=np.quantile(features, _LIMIT_QUANTILES, axis=1).astype(np.float32),
    )


def _fit_slopes(covariates: Array, features: Array) -> Array:
    """Return ridge regression coefficients of shape (feature, covariate)."""
    covariate_count, phrase_count = covariates.shape
    centered = covariates - covariates.mean(axis=1, keepdims=True)
    penalty = _BASE_RIDGE_PENALTY + _RIDGE_PENALTY_PER_PHRASE * phrase_count
    gram_matrix = centered @ centered.T + np.eye(covariate_count) * penalty
    slopes = np.linalg.solve(gram_matrix, centered @ features.T).T
    slopes[_IS_DETERMINED_BY_FORM] = 0
    slopes[REGISTER_INDEX] = 0
    return slopes


def _compute_feature_scales(features: Array) -> Array:
    """Return each feature's standard deviation, with a lower bound that depends on its unit."""
    min_scales = [_MIN_SCALE_BY_UNIT[feature.unit] for feature in FEATURES]
    scales = np.maximum(features.std(axis=1), min_scales)
    scales[REGISTER_INDEX] = min(scales[REGISTER_INDEX], _MAX_REGISTER_SCALE)
    return scales
