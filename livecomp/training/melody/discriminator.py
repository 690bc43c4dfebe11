"""Training of the discriminator: human phrases against the generator's own winners.

It is boosting with the search in the loop. Each round evolves winners under the discriminator so
far, learns what still tells them from human phrases, and adds a small multiple of that. Training
converges where the winners have the human statistics, not where they score highest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from livecomp.config.melody import EvolutionSettings
from livecomp.melody.arrays import Array, Rng
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.features.extraction import compute_features
from livecomp.melody.features.idiom import NGRAM_HASH_COUNT, compute_idiom_scores, hash_ngrams
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.features.terms import FeatureTerms
from livecomp.melody.fitness.discriminator import (
    INPUT_NAMES,
    NODE_COUNT,
    SPLIT_COUNT,
    TREE_DEPTH,
    Discriminator,
)
from livecomp.melody.fitness.penalties import count_wobbles
from livecomp.melody.fitness.targets import TargetTable
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.history import RECENT_BARS
from livecomp.melody.model.generative import GenerativeModels
from livecomp.training.melody.evaluators import round_down_to_float32
from livecomp.training.melody.phrases import PhraseBatch
from livecomp.training.melody.self_play import SelfPlay, compute_piece_weights

# The fraction of a round's log odds that is added. The search amplifies it: from about twice this
# size, successive rounds overcorrect each other. It decays, which averages out the rounds' noise.
_FIRST_STEP_SIZE = 0.14
_STEP_SIZE_DECAY = 0.88
_SUFFICIENT_QUANTILE = 0.95  # of the human phrases' logits
_MIN_WINNER_COUNT = 100

_FOLD_COUNT = 3  # a phrase's idiom scores come from weights fitted to the other folds' pieces
_MIN_NGRAM_PHRASES = 8
_NGRAM_VARIANCE_FLOOR = 3e-4  # shrinks the weights of rare n-grams
_NGRAM_INVERSE_PENALTY = 3e-3
_NGRAM_WEIGHT_STEP = 2**-10  # rounding lets the table compress

# The user sets the register, and the form decides what returns from earlier sections.
_IGNORED_INPUTS = [
    index
    for index, feature in enumerate(FEATURES)
    if feature.name == "register" or feature.lookback_bars > RECENT_BARS
]
_TREES_PER_ROUND = 16
_MIN_LEAF_FRACTION = 0.03  # of the total example weight


class BoostingSchedule(NamedTuple):
    """The number of rounds, and of winners in each; there are no more winners than phrases."""

    round_count: int
    max_winner_count: int


class PhraseExamples(NamedTuple):
    """A batch of human phrases or of winners."""

    features: Array  # (feature, phrase)
    ngram_hashes: Array  # (n-gram type, note, phrase)
    piece_indices: Array  # (phrase,): the piece that supplied the chords


def train_discriminator(
    models: GenerativeModels,
    target_table: TargetTable,
    batches: Sequence[PhraseBatch],
    schedule: BoostingSchedule,
    rng: Rng,
) -> Discriminator | None:
    """Return None if `schedule` has no round."""
    if not schedule.round_count:
        return None
    human = [describe_phrases(b.genomes, b.piece_indices, models.surprisal) for b in batches]
    has_wobble = np.concatenate([count_wobbles(batch.genomes) > 0 for batch in batches])
    winner_count = min(max(len(has_wobble), _MIN_WINNER_COUNT), schedule.max_winner_count)
    booster = Booster(human, float(has_wobble.mean()))
    for round_index in range(schedule.round_count):
        self_play = SelfPlay(models, target_table, booster.discriminator, EvolutionSettings())
        winners = [
            describe_phrases(genomes, piece_indices, models.surprisal)
            for genomes, piece_indices in self_play.generate_winners(batches, winner_count, rng)
        ]
        booster.add_round(winners, _FIRST_STEP_SIZE * _STEP_SIZE_DECAY**round_index)
    return booster.discriminator


def describe_phrases(
    genomes: GenomeBatch, piece_indices: Array, surprisal: SurprisalTables
) -> PhraseExamples:
    terms = FeatureTerms(genomes, surprisal)
    return PhraseExamples(compute_features(terms), hash_ngrams(terms), piece_indices)


class Booster:
    """Owns `discriminator`, which has no tree and scores every melody alike until a round."""

    def __init__(self, human: Sequence[PhraseExamples], wobble_frequency: float) -> None:
        self._human = human
        self._human_frequencies = _compute_ngram_frequencies(human)
        self._human_pieces = np.concatenate([batch.piece_indices for batch in human])
        self._fold_weights = np.zeros((_FOLD_COUNT, NGRAM_HASH_COUNT), np.float32)
        self._importance_sums = np.zeros(len(INPUT_NAMES), np.float32)
        self.discriminator = Discriminator(
            ngram_weights=np.zeros(NGRAM_HASH_COUNT, np.float32),
            idiom_weight=np.array(1, np.float32),
            split_inputs=np.zeros((0, SPLIT_COUNT), np.intp),
            thresholds=np.zeros((0, SPLIT_COUNT), np.float32),
            node_values=np.zeros((0, NODE_COUNT), np.float32),
            importances=self._importance_sums,
            sufficient_logit=np.array(0, np.float32),
            wobble_frequency=np.array(wobble_frequency, np.float32),
        )

    def add_round(self, winners: Sequence[PhraseExamples], step_size: float) -> None:
        """Fit n-gram weights and trees to `winners`, and add `step_size` times their log odds."""
        winner_pieces = np.concatenate([batch.piece_indices for batch in winners])
        pieces = np.append(self._human_pieces, winner_pieces)
        is_human = np.arange(len(pieces)) < len(self._human_pieces)
        human_weights = compute_piece_weights(self._human_pieces)
        weights = np.ones(len(pieces))
        weights[is_human] = human_weights * len(winner_pieces) / human_weights.sum()

        frequencies = sparse.vstack([self._human_frequencies, _compute_ngram_frequencies(winners)])
        for fold, fold_weights in enumerate(self._fold_weights):
            rows = np.flatnonzero(pieces % _FOLD_COUNT != fold)
            if len(set(is_human[rows].tolist())) == 2:
                fitted = _fit_ngram_weights(frequencies[rows], is_human[rows], weights[rows])
                fold_weights += step_size * fitted

        inputs = _build_inputs([*self._human, *winners], self._fold_weights)
        classifier = _fit_trees(inputs, is_human, weights, len(self.discriminator.thresholds))
        split_inputs, thresholds, node_values = export_trees(classifier)
        self._importance_sums = self._importance_sums + step_size * classifier.feature_importances_
        ngram_steps = np.rint(self._fold_weights.mean(axis=0) / _NGRAM_WEIGHT_STEP)
        previous = self.discriminator
        updated = previous._replace(
            ngram_weights=ngram_steps * _NGRAM_WEIGHT_STEP,
            split_inputs=np.vstack([previous.split_inputs, split_inputs]),
            thresholds=np.vstack([previous.thresholds, thresholds]),
            node_values=np.vstack([previous.node_values, step_size * node_values]),
            importances=(self._importance_sums / (self._importance_sums.sum() or 1)).astype(
                np.float32
            ),
        )
        logit = np.quantile(updated.predict_logits(inputs[:, is_human]), _SUFFICIENT_QUANTILE)
        self.discriminator = updated._replace(sufficient_logit=np.array(logit, np.float32))


def _compute_ngram_frequencies(examples: Sequence[PhraseExamples]) -> sparse.csr_array:
    """Return the count of each n-gram per note, shape (phrase, n-gram hash)."""
    blocks = []
    for _, hashes, piece_indices in examples:
        note_counts = (hashes[0] > 0).sum(axis=0)
        *_, phrases = indices = np.nonzero(hashes)
        entries = 1 / note_counts[phrases], (phrases, hashes[indices])
        blocks.append(sparse.csr_array(entries, (len(piece_indices), NGRAM_HASH_COUNT)))
    return sparse.vstack(blocks, format="csr")


def _fit_ngram_weights(frequencies: sparse.csr_array, is_human: Array, weights: Array) -> Array:
    """Return the coefficients (n-gram hash,) of a logistic regression.

    A ratio of counts would reward one pattern once for each of the many n-grams that contain it.
    """
    coefficients = np.zeros(NGRAM_HASH_COUNT, np.float32)
    columns = np.flatnonzero(np.bincount(frequencies.indices) >= _MIN_NGRAM_PHRASES)
    if len(columns):
        values = frequencies[:, columns]
        scales = 1 / np.sqrt((values**2).mean(axis=0) + _NGRAM_VARIANCE_FLOOR)
        model = LogisticRegression(C=_NGRAM_INVERSE_PENALTY).fit(values * scales, is_human, weights)
        coefficients[columns] = model.coef_[0] * scales
    return coefficients


def _build_inputs(examples: Sequence[PhraseExamples], fold_weights: Array) -> Array:
    """Return shape (input, phrase), with idiom scores that do not depend on a phrase's piece."""
    parts = []
    for features, hashes, piece_indices in examples:
        scores = [compute_idiom_scores(hashes, weights) for weights in fold_weights]
        parts.append(np.vstack([features, np.choose(piece_indices % _FOLD_COUNT, scores)]))
    inputs = np.hstack(parts)
    inputs[_IGNORED_INPUTS] = 0
    return inputs


def _fit_trees(
    inputs: Array, is_human: Array, weights: Array, seed: int
) -> GradientBoostingClassifier:
    return GradientBoostingClassifier(
        n_estimators=_TREES_PER_ROUND,
        max_depth=TREE_DEPTH,
        learning_rate=0.25,
        subsample=0.5,
        max_features=0.15,
        min_weight_fraction_leaf=_MIN_LEAF_FRACTION,
        init="zero",
        random_state=seed,
    ).fit(inputs.T, is_human, weights)


def export_trees(classifier: GradientBoostingClassifier) -> tuple[Array, Array, Array]:
    """Return the `split_inputs`, `thresholds` and `node_values` of a `Discriminator`."""
    trees = map(_export_tree, classifier.estimators_[:, 0])
    split_inputs, thresholds, values = map(np.array, zip(*trees, strict=True))
    node_values = (values * classifier.learning_rate).astype(np.float32)
    return split_inputs, round_down_to_float32(thresholds), node_values


def _export_tree(estimator: DecisionTreeRegressor) -> tuple[Array, Array, Array]:
    """Return the split inputs, thresholds and node values of an equivalent complete tree."""
    tree = estimator.tree_
    source = np.zeros(NODE_COUNT, int)  # a leaf above the last level is copied to its children
    for node in range(SPLIT_COUNT):
        children = tree.children_left[source[node]], tree.children_right[source[node]]
        source[2 * node + 1 : 2 * node + 3] = children if children[0] >= 0 else source[node]
    values, weights = tree.value[source, 0, 0], tree.weighted_n_node_samples[source]
    for node in reversed(range(SPLIT_COUNT)):
        child_nodes = slice(2 * node + 1, 2 * node + 3)
        values[node] = np.average(values[child_nodes], weights=weights[child_nodes])
    splits = source[:SPLIT_COUNT]
    return np.maximum(tree.feature[splits], 0), tree.threshold[splits], values
