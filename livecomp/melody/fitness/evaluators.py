"""The trained evaluators, as plain arrays: the paper's decision tree and its neural network.

`predict_scores` takes features (feature, melody) and returns scores (melody,) from 0 to 1.
"""

from typing import NamedTuple

import numpy as np

from livecomp.inference.mlp import apply_tanh, run_mlp
from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.fitness.explanation import FeatureCondition

LEAF = -1
_LEVELS_PER_CHECK = 3  # testing for completion at every level would cost more than it saves


class TreeEvaluator(NamedTuple):
    """A binary decision tree with node 0 as its root. Arrays have shape (node,) unless stated."""

    split_features: Array  # a feature index, or LEAF
    thresholds: Array
    children: Array  # (node, 2): at or below the threshold, then above it; a leaf points to itself
    scores: Array  # the mean class of the node's training examples, scaled to 0 to 1
    example_counts: Array

    def find_leaves(self, features: Array) -> Array:
        """Return the leaf node (melody,) that each melody reaches."""
        melody_count = features.shape[1]
        nodes, melodies = np.zeros(melody_count, np.intp), np.arange(melody_count)
        split_features = self.split_features.take(nodes)
        while split_features.max() > LEAF:
            for _ in range(_LEVELS_PER_CHECK):
                values = features.take(split_features * melody_count + melodies)
                nodes = self.children.take(2 * nodes + (values > self.thresholds.take(nodes)))
                split_features = self.split_features.take(nodes)
        return nodes

    def predict_scores(self, features: Array) -> Array:
        return self.scores.take(self.find_leaves(features))

    def compute_contributions(self, features: Array) -> Array:
        """Return what the splits on each feature add to the root's score, (feature, melody)."""
        contributions = np.zeros(features.shape)
        for melody, values in enumerate(features.T):
            node = 0
            while (feature := self.split_features[node]) > LEAF:
                child = self.children[node, int(values[feature] > self.thresholds[node])]
                contributions[feature, melody] += self.scores[child] - self.scores[node]
                node = child
        return contributions

    def get_path_conditions(self, node: int) -> list[FeatureCondition]:
        """Return one condition per feature on the path to `node`, largest score change first."""
        conditions: dict[int, FeatureCondition] = {}
        score_changes: dict[int, float] = {}
        is_inner = self.split_features > LEAF
        while node:
            parent, is_above = np.argwhere((self.children == node) & is_inner[:, None])[0]
            feature, threshold = int(self.split_features[parent]), float(self.thresholds[parent])
            condition = conditions.get(feature, FeatureCondition(feature))
            if is_above:
                conditions[feature] = condition._replace(low=max(condition.low, threshold))
            else:
                conditions[feature] = condition._replace(high=min(condition.high, threshold))
            score_change = abs(self.scores[node] - self.scores[parent])
            score_changes[feature] = score_changes.get(feature, 0) + score_change
            node = parent
        return sorted(
            conditions.values(), key=lambda condition: -score_changes[condition.feature_index]
        )

    def compute_importances(self) -> Array:
        """Return each feature's fraction of the score variance that the tree explains."""
        inner_nodes = np.flatnonzero(self.split_features > LEAF)
        children = self.children[inner_nodes]
        score_changes = self.scores[children] - self.scores[inner_nodes, None]
        gains = (self.example_counts[children] * score_changes**2).sum(axis=1)
        totals = np.bincount(self.split_features[inner_nodes], gains, len(FEATURES))
        return totals / max(totals.sum(), 1e-9)

    def validate_structure(self, name: str) -> None:
        """Raise ValueError, naming the tree `name`, unless `children` describes a single tree."""
        nodes = np.arange(len(self.split_features))
        is_leaf = self.split_features == LEAF
        inner_children = self.children[~is_leaf]
        if not len(nodes):
            raise ValueError(f"decision tree {name!r} has no nodes")
        if (self.children[is_leaf] != nodes[is_leaf, None]).any():
            raise ValueError(f"decision tree {name!r} has a leaf that does not point to itself")
        if (inner_children <= nodes[~is_leaf, None]).any():
            raise ValueError(f"decision tree {name!r} has a child that does not follow its parent")
        if not np.array_equal(np.sort(inner_children, axis=None), nodes[1:]):
            raise ValueError(f"decision tree {name!r} has a node without exactly one parent")


class MlpEvaluator(NamedTuple):
    """A network with one tanh hidden layer. Features left out of training have zero weights."""

    hidden_weights: Array  # (feature, hidden)
    hidden_bias: Array  # (hidden,)
    output_weights: Array  # (hidden,)
    output_bias: Array  # (1,)

    def predict_scores(self, features: Array) -> Array:
        layers = [(self.hidden_weights, self.hidden_bias), (self.output_weights, self.output_bias)]
        return np.clip(run_mlp(layers, features.T, apply_tanh), 0, 1)
