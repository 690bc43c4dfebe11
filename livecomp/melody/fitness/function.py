"""The fitness function: its terms, and the constants that weight them.

    fitness = exp(-cost)
    cost    = _EMPTY_MELODY_COST, if the melody has no note
            + the target weight * the weighted distance of its features from the target
            + the evaluator weight * the amount by which its score is below _SUFFICIENT_SCORE
            + the penalties of `request_penalty.py`

A good phrase has a total cost of about 0.2.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from livecomp.config.melody import EvolutionSettings
from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import (
    FEATURE_INDEX,
    FEATURES,
    REGISTER_INDEX,
    get_feature_indices,
)
from livecomp.melody.features.extraction import extract_features
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.fitness.discriminator import Discriminator
from livecomp.melody.fitness.evaluators import MlpEvaluator, TreeEvaluator
from livecomp.melody.fitness.preferences import PreferenceModel
from livecomp.melody.fitness.targets import FEATURE_WEIGHTS
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.history import LAG_BARS
from livecomp.melody.genome.metric_grid import MetricGrid
from livecomp.melody.model.form import PHRASE_BARS

Evaluator = Discriminator | TreeEvaluator | MlpEvaluator | PreferenceModel
# From a batch and its features to `Costs.penalties`.
PenaltyFunction = Callable[[GenomeBatch, Array], dict[str, Array]]

_EMPTY_MELODY_COST = 2.0
_SUFFICIENT_SCORE = 0.7  # optimizing beyond it only exploits the evaluator's errors
# The discriminator's score is linear in its logit, and sufficient at `sufficient_logit`.
_SCORE_PER_LOGIT = 0.25

# The distance from the target.
_LINEAR_DISTANCE_ONSET = 0.5  # standard deviations; the cost is quadratic below and linear above
_TOLERATED_FACTOR = 0.4
_FACTOR_BELOW_TARGET = np.array(
    [[_TOLERATED_FACTOR if feature.tolerates_lower else 1] for feature in FEATURES], np.float32
)
_FACTOR_ABOVE_TARGET = np.array(
    [[_TOLERATED_FACTOR if feature.tolerates_higher else 1] for feature in FEATURES], np.float32
)

# The feature weights in that distance.
_OTHER_LENGTH_WEIGHT = 0.5  # of length-dependent features, in a window that is not PHRASE_BARS long
_MOTIF_LOOKBACK_WEIGHT = 0.2  # of comparisons with the history, when a motif is to be followed
_COMPOUND_WEAK_SIXTEENTHS_DIVISOR = 3
_MAX_CONTINUOUS_REGISTER_SHIFT = 8  # semitones
_DEPENDS_ON_LENGTH = np.array([feature.depends_on_length for feature in FEATURES])
_LOOKBACK_BARS = np.array([feature.lookback_bars for feature in FEATURES])
_IS_CHANGE_FEATURE = np.array([feature.family == "change" for feature in FEATURES])
_IS_METRIC = np.array([feature.family in ("rhythm", "accent") for feature in FEATURES])
_REGISTER_CONTINUITY_FEATURES = get_feature_indices(
    "joint_range", "register_shift", "seam", *(f"pitch_echo_{lag_bars}" for lag_bars in LAG_BARS)
)
_SIMPLE_METER_FEATURES = get_feature_indices(
    "quick_notes", "eighths", "triplets", "long_notes", "mean_length", "rhythm_surprise"
)


class Costs(NamedTuple):
    """The terms of each melody's cost, with the values that the evaluator saw."""

    inputs: Array  # (input, melody): the features, then any idiom scores
    target: Array  # (feature, melody)
    evaluator: Array  # (melody,)
    penalties: dict[str, Array]  # each (melody,), keyed by a description of a low cost


class FitnessFunction:
    """Scores melodies against one target for each context.

    `targets` and `weights` have shape (feature, context) and come from
    `compute_targets_and_weights`. `feature_scales` has shape (feature,).
    """

    def __init__(
        self,
        targets: Array,
        weights: Array,
        feature_scales: Array,
        evaluator: Evaluator | None,
        surprisal: SurprisalTables,
        settings: EvolutionSettings,
        compute_penalties: PenaltyFunction | None = None,
    ) -> None:
        self._targets = targets
        self._weights = weights
        self._feature_scales = feature_scales[:, None]
        self.evaluator = evaluator
        self._surprisal = surprisal
        self._settings = settings
        self._compute_penalties = compute_penalties

    def evaluate_batch(self, batch: GenomeBatch) -> Array:
        """Return the fitness of each melody, from 0 to 1, shape (melody,)."""
        costs = self.compute_costs(batch)
        return np.exp(-(costs.target.sum(axis=0) + costs.evaluator + sum(costs.penalties.values())))

    def compute_costs(self, batch: GenomeBatch) -> Costs:
        settings, evaluator = self._settings, self.evaluator
        ngram_weights = evaluator.ngram_weights if isinstance(evaluator, Discriminator) else None
        inputs = extract_features(batch, self._surprisal, ngram_weights)
        features = inputs[: len(FEATURES)]
        columns = batch.context_indices if self._targets.shape[1] > 1 else slice(None)
        targets, weights = self._targets[:, columns], self._weights[:, columns]

        deviation = (features - targets) / self._feature_scales
        error = np.maximum(deviation * _FACTOR_ABOVE_TARGET, -deviation * _FACTOR_BELOW_TARGET)
        target_costs = error * error / (error + _LINEAR_DISTANCE_ONSET) * weights
        penalties = {"has notes": _EMPTY_MELODY_COST * (batch.notes.note_counts == 0)}
        if self._compute_penalties:
            penalties |= self._compute_penalties(batch, features)

        if isinstance(evaluator, Discriminator):
            is_untrained = _find_untrained_features(batch.grid)
            features[is_untrained] = targets[is_untrained]
            logits = evaluator.predict_logits(inputs) - evaluator.sufficient_logit
            scores = _SUFFICIENT_SCORE + _SCORE_PER_LOGIT * logits
        else:
            scores = evaluator.predict_scores(features) if evaluator else np.ones(batch.size)
        shortfall = np.maximum((_SUFFICIENT_SCORE if settings.target_weight else 1) - scores, 0)
        evaluator_costs = settings.evaluator_weight * shortfall
        return Costs(inputs, settings.target_weight * target_costs, evaluator_costs, penalties)


@lru_cache(maxsize=32)
def _find_untrained_features(grid: MetricGrid) -> Array:
    """Return a mask (feature,) of those that mean something else on `grid` than in the corpus.

    The discriminator gets the target's values for them, so they favor no melody.
    """
    return _DEPENDS_ON_LENGTH * (grid.bar_count != PHRASE_BARS) | _IS_METRIC * grid.is_compound


def compute_targets_and_weights(
    targets: Array, tables: ContextTables, has_motif: bool = False
) -> tuple[Array, Array]:
    """Return a copy of `targets` (feature, context), and feature weights of the same shape.

    A feature gets less weight, or none, in a context where it cannot be measured as it was in the
    corpus. Without a motif, the weights of each context sum to 1.
    """
    bar_count, history = tables.grid.bar_count, tables.history
    targets = targets.copy()
    weights = np.repeat(FEATURE_WEIGHTS[:, None], tables.context_count, axis=1)
    if bar_count != PHRASE_BARS:
        length_ratio = min(bar_count / PHRASE_BARS, PHRASE_BARS / bar_count)
        weights[_DEPENDS_ON_LENGTH] *= _OTHER_LENGTH_WEIGHT * length_ratio**2
    weights[_IS_CHANGE_FEATURE] *= tables.change_counts > 1
    if tables.grid.is_compound:
        weights[_SIMPLE_METER_FEATURES] = 0
        targets[FEATURE_INDEX["weak_sixteenths"]] /= _COMPOUND_WEAK_SIXTEENTHS_DIVISOR
    for lag_bars in LAG_BARS:
        has_history_notes = history.count_notes_at_lag(lag_bars, bar_count) > 0
        has_earlier_notes = has_history_notes | (lag_bars < bar_count)
        weights[lag_bars == _LOOKBACK_BARS] *= has_earlier_notes
        targets[lag_bars == _LOOKBACK_BARS] *= has_earlier_notes
    register_shift = np.abs(targets[REGISTER_INDEX] - history.mean_pitch)
    is_register_continuous = register_shift < _MAX_CONTINUOUS_REGISTER_SHIFT
    weights[_REGISTER_CONTINUITY_FEATURES] *= ~history.has_recent_notes | is_register_continuous
    weights /= weights.sum(axis=0)
    if has_motif:
        weights[_LOOKBACK_BARS > 0] *= _MOTIF_LOOKBACK_WEIGHT
    return targets, weights
