"""Training and export of the tree and MLP evaluators."""

from functools import partial

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from livecomp.melody.features.definitions import FEATURE_INDEX, FEATURES
from livecomp.training.melody.evaluators import bin_features, cross_validate, fit_mlp, fit_tree
from livecomp.training.melody.labeling import LabeledFeatures

EXAMPLE_COUNT = 600


@pytest.fixture
def examples():
    """Return examples from 20 pieces, labeled by one threshold, with 5% label noise."""
    rng = np.random.default_rng(0)
    features = (rng.integers(11, size=(EXAMPLE_COUNT, len(FEATURES))) / 10).astype(np.float32)
    labels = np.where(features[:, FEATURE_INDEX["chord_time"]] > 0.65, 10, 0)
    noisy_labels = np.where(rng.random(EXAMPLE_COUNT) < 0.05, 5, labels)
    return LabeledFeatures(features, noisy_labels, np.arange(EXAMPLE_COUNT) % 20)


def test_exported_tree_matches_scikit_learn_predictions(examples):
    classifier = DecisionTreeClassifier(criterion="entropy", random_state=0)
    bin_limits, bins = bin_features(examples.features)
    classifier.fit(bins, examples.labels)
    test_features = np.random.default_rng(1).random((len(FEATURES), 500), np.float32)
    test_bins = (test_features > bin_limits[:, :, None]).sum(axis=0)
    scores = fit_tree(examples, class_count=11, pruned=False).predict_scores(test_features)
    assert scores * 10 == pytest.approx(classifier.predict(test_bins.T))


def test_pruned_tree_keeps_only_true_split(examples):
    tree = fit_tree(examples, class_count=5)
    assert len(tree.split_features) == 3
    (condition,) = tree.get_path_conditions(2)
    assert str(condition) == "time on chord tones: over 60%"
    assert condition.summary == "dwells on chord tones"


def test_cross_validation_error_is_far_below_baseline(examples):
    result = cross_validate(examples, partial(fit_tree, class_count=5))
    assert result.fold_count == 10
    assert result.mean_squared_error < result.baseline_error / 5


def test_mlp_has_35_hidden_units_and_correlates_with_labels(examples):
    mlp = fit_mlp(examples, [FEATURE_INDEX["chord_time"]])
    assert mlp.hidden_weights.shape[1] == 35
    assert np.corrcoef(mlp.predict_scores(examples.features.T), examples.labels)[0, 1] > 0.8
