"""The distance between generated melodies and reference (human) melodies over the same chords.

Each eight-bar excerpt gives the statistics of `melody_statistics`. The distance is the mean, over
statistics, of the Wasserstein distance between the two sets of excerpts, in standard deviations of
the reference set.
"""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.stats import wasserstein_distance

from benchmarks.common.melody_sample import MelodySample
from benchmarks.common.melody_statistics import compute_excerpt_statistics


class StatisticDistance(NamedTuple):
    """The comparison of the two sets on one statistic."""

    distance: float
    generated_mean: float
    reference_mean: float
    deviation_ratio: float  # generated standard deviation over reference standard deviation


class _StatisticsTable(NamedTuple):
    names: list[str]
    values: np.ndarray  # [excerpt, statistic]
    sample_indices: np.ndarray  # [excerpt]


def _build_table(samples: Iterable[MelodySample]) -> _StatisticsTable:
    rows, sample_indices = [], []
    for index, sample in enumerate(samples):
        for statistics in compute_excerpt_statistics(sample):
            rows.append(statistics)
            sample_indices.append(index)
    values = np.array([list(row.values()) for row in rows])
    return _StatisticsTable(list(rows[0]), values, np.array(sample_indices))


def compute_statistic_distances(
    generated: Iterable[MelodySample], reference: Iterable[MelodySample]
) -> dict[str, StatisticDistance]:
    """Compare the sets on each statistic that is defined in both and varies in `reference`."""
    generated_table, reference_table = _build_table(generated), _build_table(reference)
    distances = {}
    for column, name in enumerate(generated_table.names):
        generated_values = _drop_nans(generated_table.values[:, column])
        reference_values = _drop_nans(reference_table.values[:, column])
        if len(generated_values) and len(reference_values) and reference_values.std() > 0:
            distances[name] = StatisticDistance(
                wasserstein_distance(generated_values, reference_values) / reference_values.std(),
                generated_values.mean(),
                reference_values.mean(),
                generated_values.std() / reference_values.std(),
            )
    return distances


def _drop_nans(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def compute_distance(generated: Iterable[MelodySample], reference: Iterable[MelodySample]) -> float:
    distances = compute_statistic_distances(generated, reference)
    return fmean(statistic.distance for statistic in distances.values())


def compute_classifier_auc(
    generated: Iterable[MelodySample], reference: Iterable[MelodySample]
) -> float:
    """Return the cross-validated ROC AUC of a random forest that separates the sets' excerpts.

    0.5 means indistinguishable. Samples with the same index have the same chords, so they stay in
    the same fold.
    """
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import GroupKFold, cross_val_predict

    tables = _build_table(generated), _build_table(reference)
    is_reference = np.repeat([False, True], [len(table.values) for table in tables])
    probabilities = cross_val_predict(
        RandomForestClassifier(100, min_samples_leaf=2, random_state=0),
        np.vstack([table.values for table in tables]),
        is_reference,
        groups=np.concatenate([table.sample_indices for table in tables]),
        cv=GroupKFold(5),
        method="predict_proba",
    )
    return roc_auc_score(is_reference, probabilities[:, 1])
