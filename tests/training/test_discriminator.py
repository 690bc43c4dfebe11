"""Training and export of the boosted trees."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.features.extraction import extract_features
from livecomp.training.melody.discriminator import (
    Booster,
    describe_phrases,
    export_trees,
)
from tests.melody.builders import build_batch, load_style

SCALE_RUN = "G4 F4 E4 D4 | C4 D4 E4 F4 | G4 F4 E4 D4 | C4:4"
OSCILLATION = "G4 F4 G4 F4 | E4 D4 E4 D4 | E4 F4 E4 D4 | C4:4"


@pytest.mark.parametrize("min_leaf_size", [1, 120])  # the second leaves trees incomplete
def test_exported_trees_match_scikit_learn_and_contributions_sum_to_the_logit(min_leaf_size):
    inputs = np.random.default_rng(0).random((5, 400), np.float32)
    classifier = GradientBoostingClassifier(
        n_estimators=10, init="zero", min_samples_leaf=min_leaf_size, random_state=0
    ).fit(inputs.T, inputs[0] * inputs[3] > 0.2)
    split_inputs, thresholds, node_values = export_trees(classifier)
    discriminator = load_style().discriminator._replace(
        split_inputs=split_inputs, thresholds=thresholds, node_values=node_values, idiom_weight=0
    )
    expected = pytest.approx(classifier.decision_function(inputs.T), abs=1e-5)
    assert discriminator.predict_logits(inputs) == expected
    contributions = discriminator.compute_contributions(inputs)
    assert contributions.sum(axis=0) + node_values[:, 0].sum() == expected


def test_contributions_of_a_bundled_style_sum_to_the_logit():
    style = load_style()
    discriminator, surprisal = style.discriminator, style.generative_models.surprisal
    inputs = extract_features(build_batch(SCALE_RUN), surprisal, discriminator.ngram_weights)
    total = (
        discriminator.compute_contributions(inputs).sum() + discriminator.node_values[:, 0].sum()
    )
    assert total == pytest.approx(discriminator.predict_logits(inputs)[0], abs=1e-4)


def describe_copies(melody):
    surprisal = load_style().generative_models.surprisal
    return describe_phrases(build_batch(melody, copy_count=50), np.arange(50), surprisal)


def compute_scale_run_lead(discriminator):
    surprisal = load_style().generative_models.surprisal
    run_logit, oscillation_logit = (
        discriminator.predict_logits(
            extract_features(build_batch(melody), surprisal, discriminator.ngram_weights)
        )[0]
        for melody in (SCALE_RUN, OSCILLATION)
    )
    return run_logit - oscillation_logit


def test_idiom_scores_separate_melodies_with_the_same_features():
    human = describe_copies(SCALE_RUN)
    booster = Booster([human], wobble_frequency=0)
    assert compute_scale_run_lead(booster.discriminator) == 0
    booster.add_round([describe_copies(OSCILLATION)._replace(features=human.features)], 1)
    assert not booster.discriminator.importances[: len(FEATURES)].any()
    assert compute_scale_run_lead(booster.discriminator) > 2


def test_a_round_counts_against_the_pattern_that_the_winners_overuse():
    human = [describe_copies(SCALE_RUN), describe_copies(OSCILLATION)]
    booster = Booster(human, wobble_frequency=0)
    booster.add_round([describe_copies(OSCILLATION)], 0.1)
    first_lead = compute_scale_run_lead(booster.discriminator)
    booster.add_round([describe_copies(SCALE_RUN)], 0.1)
    assert first_lead > 0.1
    assert abs(compute_scale_run_lead(booster.discriminator)) < first_lead / 2


def test_winners_that_equal_the_human_phrases_leave_a_finite_model():
    booster = Booster([describe_copies(SCALE_RUN)], wobble_frequency=0)
    booster.add_round([describe_copies(SCALE_RUN)], 0.1)
    assert all(np.isfinite(array).all() for array in booster.discriminator)
