"""Training of the two chord networks, and assembly of the `bach` model.

The corpus has only about a hundred chorales, so each network is regularized by auxiliary targets,
input dropout and ensembling. Data augmentation imitates live input: lines that start in the
middle, are out of time, or have shifted bar lines.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

from livecomp.harmony.features import build_line_features
from livecomp.harmony.figures import FIGURES, KEYS
from livecomp.harmony.key_estimation import RELATIVE_KEY_INDEX, BassKeyEstimator
from livecomp.harmony.metric_position import BassNote, MetricAccent
from livecomp.harmony.model import (
    NETWORK_OUTPUT_SIZE,
    ROOT_INTERVAL_BY_FIGURE,
    ChordNetwork,
    HarmonyModel,
)
from livecomp.harmony.voicing import BASS, SOPRANO
from livecomp.training.harmony import tables
from livecomp.training.harmony.labels import IS_CHORD_TONE, LabeledChorale

ENSEMBLE_SIZE = 4
_HIDDEN_SIZE = 192  # of each ensemble member
_EPOCH_COUNT = 30
_AUGMENTATION_COUNT = 6  # augmented copies of the corpus, used by the epochs in rotation
_ONLINE_DROPOUT_RATE = 0.3
_LOOK_AHEAD_DROPOUT_RATE = 0.4

_FREE_TIMING_PROBABILITY = 0.15
_SHIFTED_BAR_LINES_PROBABILITY = 0.07
_KNOWN_KEY_PROBABILITY = 0.15
_RESTART_PROBABILITY = 0.3
_TRIPLE_ACCENTS = (MetricAccent.DOWNBEAT, MetricAccent.WEAK, MetricAccent.UPBEAT)
_QUADRUPLE_ACCENTS = (
    MetricAccent.DOWNBEAT,
    MetricAccent.WEAK,
    MetricAccent.MID_BAR,
    MetricAccent.UPBEAT,
)


def train_harmony_model(
    chorales: Sequence[LabeledChorale],
    seed: int = 0,
    ensemble_size: int = ENSEMBLE_SIZE,
    on_fit: Callable[[], None] = lambda: None,
) -> HarmonyModel:
    """Train the `bach` model, and call `on_fit` after each of the 2 * `ensemble_size` fits."""
    rng = np.random.default_rng(seed)
    key_tables = tables.fit_key_tables(chorales)
    key_estimator = BassKeyEstimator(key_tables)
    targets = np.vstack([_build_targets(chorale) for chorale in chorales])

    def train_ensemble(look_ahead: bool, dropout_rate: float) -> ChordNetwork:
        feature_sets = [
            np.vstack([_augment_chorale(each, key_estimator, look_ahead, rng) for each in chorales])
            for _ in range(_AUGMENTATION_COUNT)
        ]
        members = []
        for member_index in range(ensemble_size):
            members.append(_fit_network(feature_sets, targets, dropout_rate, seed + member_index))
            on_fit()
        return _merge_ensemble(members)

    shape_costs = tables.fit_shape_costs(chorales)
    model = HarmonyModel(
        key_tables=key_tables,
        online_network=train_ensemble(look_ahead=False, dropout_rate=_ONLINE_DROPOUT_RATE),
        look_ahead_network=train_ensemble(look_ahead=True, dropout_rate=_LOOK_AHEAD_DROPOUT_RATE),
        shape_costs=shape_costs,
        continuation_costs=np.zeros_like(shape_costs),  # computed below, from the other costs
        melodic_costs=tables.fit_melodic_costs(chorales),
        progression_costs=tables.fit_progression_costs(chorales),
    )
    return replace(model, continuation_costs=tables.compute_continuation_costs(chorales, model))


def _build_targets(chorale: LabeledChorale) -> NDArray[np.bool_]:
    """Return shape (bass note, target): the network's outputs, then the auxiliary targets."""
    bass_pitches = chorale.pitches[:, BASS]
    outputs = (
        np.eye(len(FIGURES))[chorale.figure_indices],
        np.eye(12)[ROOT_INTERVAL_BY_FIGURE[chorale.figure_indices]],
        np.eye(12)[(chorale.pitches[:, SOPRANO] - bass_pitches) % 12],
        chorale.is_cadence[:, None],
    )
    auxiliary_targets = (
        np.eye(len(KEYS))[RELATIVE_KEY_INDEX[bass_pitches % 12, chorale.key_indices]],
        IS_CHORD_TONE[chorale.figure_indices],
    )
    return np.hstack([*outputs, *auxiliary_targets]).astype(bool)


def _augment_chorale(
    chorale: LabeledChorale,
    key_estimator: BassKeyEstimator,
    look_ahead: bool,
    rng: np.random.Generator,
) -> NDArray[np.float32]:
    """Return the features of one random variant of `chorale`, shape (bass note, input)."""
    notes = _perturb_timing(chorale.bass_notes, rng)
    key = KEYS[chorale.home_key_index] if rng.random() < _KNOWN_KEY_PROBABILITY else None
    lines = [notes]
    cadence_indices = np.flatnonzero(chorale.is_cadence[:-1])
    if len(cadence_indices) and rng.random() < _RESTART_PROBABILITY:
        restart_index = int(rng.choice(cadence_indices)) + 1
        lines = [notes[:restart_index], notes[restart_index:]]
    feature_blocks = []
    for line in lines:
        key_probabilities = key_estimator.estimate_line_keys(line, key, look_ahead)
        feature_blocks.append(build_line_features(line, key_probabilities, look_ahead))
    return np.vstack(feature_blocks)


def _perturb_timing(notes: list[BassNote], rng: np.random.Generator) -> list[BassNote]:
    sample = rng.random()
    if sample < _FREE_TIMING_PROBABILITY:
        time_scale = rng.uniform(0.7, 1.5)
        return [_remove_beat_alignment(note, time_scale) for note in notes]
    if sample < _FREE_TIMING_PROBABILITY + _SHIFTED_BAR_LINES_PROBABILITY:
        # Shift each accent by one beat, as when a pickup is played on the downbeat.
        accents = _TRIPLE_ACCENTS if notes[0].is_triple_meter else _QUADRUPLE_ACCENTS
        next_accents = dict(zip(accents, accents[1:] + accents[:1], strict=True))
        return [note._replace(accent=next_accents.get(note.accent, note.accent)) for note in notes]
    return notes


def _remove_beat_alignment(note: BassNote, time_scale: float) -> BassNote:
    accent = note.accent if note.accent == MetricAccent.OFF_BEAT else MetricAccent.FREE
    return note._replace(
        beat=note.beat * time_scale, accent=accent, is_triple_meter=False, is_beat_aligned=False
    )


def _fit_network(
    feature_sets: list[NDArray[np.float32]],
    targets: NDArray[np.bool_],
    dropout_rate: float,
    seed: int,
) -> ChordNetwork:
    """Fit one ensemble member. Its weights are averaged over the second half of the epochs."""
    rng = np.random.default_rng(seed)
    classifier = MLPClassifier(
        (_HIDDEN_SIZE,), alpha=0.01, learning_rate_init=0.003, batch_size=128, random_state=seed
    )
    checkpoints, classes = [], np.arange(targets.shape[1])
    for epoch in range(_EPOCH_COUNT):
        features = feature_sets[epoch % len(feature_sets)]
        is_retained = rng.random(features.shape, dtype=np.float32) > dropout_rate
        inputs = features * is_retained / (1 - dropout_rate)
        classifier.partial_fit(inputs, targets, classes=classes)
        checkpoints.append([array.copy() for array in classifier.coefs_ + classifier.intercepts_])
    hidden_weights, output_weights, hidden_bias, output_bias = (
        np.mean(arrays, axis=0) for arrays in zip(*checkpoints[_EPOCH_COUNT // 2 :], strict=True)
    )
    outputs = slice(NETWORK_OUTPUT_SIZE)  # drops the auxiliary targets
    return ChordNetwork(
        hidden_weights, hidden_bias, output_weights[:, outputs], output_bias[outputs]
    )


def _merge_ensemble(members: list[ChordNetwork]) -> ChordNetwork:
    """Concatenate the hidden layers into one network whose logits are the members' mean."""
    hidden_weights, hidden_biases, output_weights, output_biases = zip(*members, strict=True)
    return ChordNetwork(
        np.hstack(hidden_weights),
        np.hstack(hidden_biases),
        np.vstack(output_weights) / np.float32(len(members)),
        np.mean(output_biases, axis=0),
    )
