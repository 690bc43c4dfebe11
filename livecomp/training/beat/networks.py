"""Builds the beat tracker's data sets from simulated performances, and fits its networks."""

import warnings
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from livecomp.beat.model import HISTORY_LENGTH, NO_ONSET, BeatModel, build_rhythm_features
from livecomp.beat.onsets import REVISION_LAG, Onset, OnsetDetector
from livecomp.beat.positions import (
    ACCENT_CLASS_COUNT,
    MAX_INTERVAL_STEPS,
    STEPS_PER_PULSE,
    IndexArray,
    get_position_table,
    get_pulse_ticks,
)
from livecomp.inference.mlp import FloatArray, Mlp
from livecomp.training.beat.simulation import Performance

_HIDDEN_UNIT_COUNT = 96
_PRIOR_PSEUDOCOUNT = 100
_LEARNING_SCHEDULE = (4e-3, 3e-3, 1.5e-3, 4e-4)  # one epoch at each rate
_SWING_HINT_PROBABILITIES = (0.1, 0.6)  # that the preset swings: straight and swung playing
_SIXTEENTH_STEPS = 3
_SIXTEENTH_TOLERANCE_STEPS = 0.7  # a loosely played onset this near a sixteenth belongs to it


class BeatDataset(NamedTuple):
    """Inputs (example, feature) and class labels (example,) of the three networks."""

    rhythm_features: FloatArray
    intervals: IndexArray
    accent_features: FloatArray
    accent_classes: IndexArray
    revised_classes: IndexArray  # -1 where the onset has no predecessor REVISION_LAG earlier


def _detect_onsets(performance: Performance) -> Iterator[tuple[Onset, float]]:
    """Yield each onset with the tick of its first key."""
    detector, tick = OnsetDetector(), 0.0
    for time_s, message, message_tick in performance.messages:
        if time_s >= detector.deadline_s:
            yield detector.complete_onset(), tick
        if detector.deadline_s == np.inf:
            tick = message_tick
        detector.handle_message(time_s, message)


def _build_examples(performance: Performance, swing_hint: float) -> BeatDataset | None:
    onsets_with_ticks = list(_detect_onsets(performance))
    if len(onsets_with_ticks) <= REVISION_LAG:
        return None
    onsets, ticks = zip(*onsets_with_ticks, strict=True)
    table = get_position_table((performance.meter,))
    exact_steps = np.array(ticks) * STEPS_PER_PULSE / get_pulse_ticks(performance.meter)
    sixteenths = np.rint(exact_steps / _SIXTEENTH_STEPS) * _SIXTEENTH_STEPS
    is_sixteenth = abs(exact_steps - sixteenths) < _SIXTEENTH_TOLERANCE_STEPS
    steps = np.where(is_sixteenth, sixteenths, np.rint(exact_steps)).astype(np.intp)
    classes = table.accent_classes[steps % table.bar_steps[0]]
    revised_classes = np.concatenate((np.full(REVISION_LAG, -1), classes[:-REVISION_LAG]))

    steps = np.unique(steps)
    padded = np.concatenate((np.full(HISTORY_LENGTH - 1, -NO_ONSET), steps))
    ages = steps[:, None] - sliding_window_view(padded, HISTORY_LENGTH)[:, ::-1]
    periods_s = np.diff(performance.pulse_times_s).take(steps // STEPS_PER_PULSE, mode="clip")
    features = build_rhythm_features(
        table, steps % table.bar_steps[0], np.minimum(ages, NO_ONSET), periods_s, swing_hint
    )
    intervals = np.diff(steps)
    is_in_range = intervals <= MAX_INTERVAL_STEPS
    return BeatDataset(
        features[:-1][is_in_range],
        intervals[is_in_range] - 1,
        np.array([onset.accent_features for onset in onsets]),
        classes,
        revised_classes,
    )


def build_dataset(performances: Iterable[tuple[Performance, bool]], random: Random) -> BeatDataset:
    """Return the examples of `performances`, each paired with whether its feel is swung."""
    parts = (
        _build_examples(performance, random.random() < _SWING_HINT_PROBABILITIES[is_swung])
        for performance, is_swung in performances
    )
    return BeatDataset(*map(np.concatenate, zip(*filter(None, parts), strict=True)))


def _fit_classifier(features: FloatArray, labels: IndexArray, class_count: int) -> Mlp:
    classifier = MLPClassifier((_HIDDEN_UNIT_COUNT,), alpha=1e-3, batch_size=512, random_state=0)
    for learning_rate in _LEARNING_SCHEDULE:
        classifier.set_params(learning_rate_init=learning_rate)
        vars(classifier).pop("_optimizer", None)  # scikit-learn reads the rate when it makes one
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.partial_fit(features, labels, classes=np.arange(class_count))
    return list(zip(classifier.coefs_, classifier.intercepts_, strict=True))


def train_beat_model(dataset: BeatDataset) -> BeatModel:
    features, has_revision = dataset.accent_features, dataset.revised_classes >= 0
    counts = np.bincount(dataset.accent_classes, minlength=ACCENT_CLASS_COUNT) + _PRIOR_PSEUDOCOUNT
    return BeatModel(
        _fit_classifier(dataset.rhythm_features, dataset.intervals, MAX_INTERVAL_STEPS),
        _fit_classifier(features, dataset.accent_classes, ACCENT_CLASS_COUNT),
        _fit_classifier(
            features[has_revision], dataset.revised_classes[has_revision], ACCENT_CLASS_COUNT
        ),
        np.log(counts / counts.sum()).astype(np.float32),
    )
