"""Training of the tree and MLP evaluators with scikit-learn, exported as plain arrays.

CART with entropy and cost-complexity pruning replaces the paper's C4.5, and Adam replaces its
resilient propagation.
"""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeClassifier

from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.fitness.evaluators import LEAF, MlpEvaluator, TreeEvaluator
from livecomp.process_pool import SERIAL_EXECUTOR
from livecomp.training.melody.labeling import HUMAN_LABEL, LabeledFeatures

DEFAULT_HIDDEN_SIZE = 35
MAX_FOLDS = 10
_LEAF_COST_BITS = 12  # the entropy that a leaf must remove, summed over the training set
_MIN_FEATURE_SCALE = 0.01
_BIN_COUNT = 16  # a tree splits a feature only at its quantiles, which is faster and overfits less


class CrossValidationResult(NamedTuple):
    """Metrics on held-out pieces, with labels scaled to the range 0 to 1."""

    mean_squared_error: float
    baseline_error: float  # the mean squared error of always predicting the mean label
    roc_auc: float  # the probability that a human phrase scores above any other example
    fold_count: int


def fit_tree(examples: LabeledFeatures, class_count: int, pruned: bool = True) -> TreeEvaluator:
    """Fit a decision tree to the labels, rounded to `class_count` evenly spaced classes."""
    classes = np.rint(examples.labels / HUMAN_LABEL * (class_count - 1))
    classifier = DecisionTreeClassifier(criterion="entropy", random_state=0)
    if pruned:
        classifier.set_params(
            ccp_alpha=_LEAF_COST_BITS / len(classes), min_samples_leaf=8, max_depth=15
        )
    bin_limits, bins = bin_features(examples.features)
    tree = classifier.fit(bins, classes).tree_
    is_leaf = tree.children_left < 0
    thresholds = np.where(is_leaf, 0, bin_limits[tree.threshold.astype(int), tree.feature])
    children = np.stack([tree.children_left, tree.children_right], axis=1)
    node_indices = np.arange(len(is_leaf))
    mean_classes = tree.value[:, 0] @ classifier.classes_
    return TreeEvaluator(
        split_features=np.where(is_leaf, LEAF, tree.feature),
        thresholds=thresholds.astype(np.float32),
        children=np.where(is_leaf[:, None], node_indices[:, None], children),
        scores=(mean_classes / (class_count - 1)).clip(0, 1).astype(np.float32),
        example_counts=tree.n_node_samples,
    )


def bin_features(features: Array) -> tuple[Array, Array]:
    """Return the largest value of each bin (bin, feature), and the bins (example, feature)."""
    quantiles = np.arange(_BIN_COUNT + 1) / _BIN_COUNT
    limits = np.quantile(features, quantiles, axis=0, method="lower")
    bins = [np.searchsorted(*columns) for columns in zip(limits.T, features.T, strict=True)]
    return limits, np.array(bins, np.float32).T


def round_down_to_float32(thresholds: Array) -> Array:
    """Rounding down preserves the result of `value > threshold` for every float32 value."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)


def fit_mlp(
    examples: LabeledFeatures,
    feature_indices: Sequence[int],
    hidden_size: int = DEFAULT_HIDDEN_SIZE,
) -> MlpEvaluator:
    """Fit an MLP to the features at `feature_indices`. All other features get zero weights."""
    inputs = examples.features[:, feature_indices]
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0) + _MIN_FEATURE_SCALE
    regressor = MLPRegressor(
        hidden_layer_sizes=(hidden_size,),
        activation="tanh",
        alpha=0.05,
        learning_rate_init=0.004,
        max_iter=30,
        batch_size=min(200, len(inputs)),
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        regressor.fit((inputs - mean) / scale, (examples.labels / HUMAN_LABEL).astype(np.float32))
    # Fold the standardization into the first layer, so that the evaluator takes raw features.
    hidden_weights = np.zeros((len(FEATURES), hidden_size), np.float32)
    hidden_weights[feature_indices] = regressor.coefs_[0] / scale[:, None]
    hidden_bias = regressor.intercepts_[0] - mean @ hidden_weights[feature_indices]
    output_weights, output_bias = regressor.coefs_[1][:, 0], regressor.intercepts_[1]
    return MlpEvaluator(hidden_weights, hidden_bias, output_weights, output_bias)


def cross_validate(
    examples: LabeledFeatures,
    fit_evaluator: Callable[[LabeledFeatures], TreeEvaluator | MlpEvaluator],
    executor: Executor = SERIAL_EXECUTOR,
) -> CrossValidationResult | None:
    """Cross-validate with up to MAX_FOLDS folds, grouped by piece. Return None for one piece."""
    fold_count = min(MAX_FOLDS, len(np.unique(examples.piece_indices)))
    if fold_count < 2:
        return None
    scores: Array = np.zeros(len(examples.labels))
    folds = list(GroupKFold(fold_count).split(scores, groups=examples.piece_indices))
    evaluators = executor.map(lambda fold: fit_evaluator(examples.select_rows(fold[0])), folds)
    for (_, test_rows), evaluator in zip(folds, evaluators, strict=True):
        test_features = np.ascontiguousarray(examples.features[test_rows].T)
        scores[test_rows] = evaluator.predict_scores(test_features)
    expected_scores = examples.labels / HUMAN_LABEL
    return CrossValidationResult(
        mean_squared_error=float(np.mean((scores - expected_scores) ** 2)),
        baseline_error=float(expected_scores.var()),
        roc_auc=roc_auc_score(examples.labels == HUMAN_LABEL, scores),
        fold_count=fold_count,
    )
