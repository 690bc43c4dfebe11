"""Greedy induction of a fuzzy regression tree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from livecomp.harmony.memetic.coordinator import TREE_NODE_COUNT
from livecomp.harmony.memetic.fuzzy import LEAF, FuzzyTree, compute_high_membership
from livecomp.inference.mlp import FloatArray

_MIN_CHILD_MEMBERSHIP = 4.0  # summed over the examples
_MIN_RELATIVE_GAIN = 0.08  # the fraction of a node's impurity that a split must remove
_MIN_NODE_VALUE = 1e-6


class _Split(NamedTuple):
    attribute_index: int
    ramp: tuple[float, float]
    child_memberships: tuple[FloatArray, FloatArray]  # low and high, each of shape (example,)


def fit_fuzzy_tree(attributes: FloatArray, targets: FloatArray) -> FuzzyTree:
    """Fit `targets` (example, output) to `attributes` (example, attribute).

    Each split minimizes the squared error, which is the Gini impurity for one-hot targets.
    """
    tree = FuzzyTree(
        np.full(TREE_NODE_COUNT, LEAF),
        np.tile([0.0, 1.0], (TREE_NODE_COUNT, 1)),
        np.ones((TREE_NODE_COUNT, targets.shape[1])),
    )

    def grow_subtree(node: int, membership: FloatArray) -> None:
        mean_target = np.average(targets, axis=0, weights=membership)
        tree.values[node] = np.clip(mean_target, _MIN_NODE_VALUE, 1)
        is_at_max_depth = node >= TREE_NODE_COUNT // 2
        if not is_at_max_depth and (split := _find_best_split(attributes, targets, membership)):
            tree.attributes[node], tree.ramps[node] = split.attribute_index, split.ramp
            for child, child_membership in enumerate(split.child_memberships, 2 * node + 1):
                grow_subtree(child, child_membership)

    grow_subtree(0, np.ones(len(attributes)))
    return tree


def _find_best_split(
    attributes: FloatArray, targets: FloatArray, membership: FloatArray
) -> _Split | None:
    best_split = None
    best_impurity = (1 - _MIN_RELATIVE_GAIN) * _compute_impurity(targets, membership)
    for split in _iter_splits(attributes, membership):
        low, high = split.child_memberships
        impurity = _compute_impurity(targets, low) + _compute_impurity(targets, high)
        if impurity < best_impurity:
            best_split, best_impurity = split, impurity
    return best_split


def _iter_splits(attributes: FloatArray, membership: FloatArray) -> Iterator[_Split]:
    """Each ramp is centered between two adjacent values, and is one standard deviation wide."""
    for attribute_index, column in enumerate(attributes.T):
        values, half_width = np.unique(column), column.std() / 2
        for midpoint in (values[1:] + values[:-1]) / 2:
            ramp = (midpoint - half_width, midpoint + half_width)
            high = membership * compute_high_membership(column, *ramp)
            low = membership - high
            if min(low.sum(), high.sum()) >= _MIN_CHILD_MEMBERSHIP:
                yield _Split(attribute_index, ramp, (low, high))


def _compute_impurity(targets: FloatArray, membership: FloatArray) -> float:
    mean_target = np.average(targets, axis=0, weights=membership)
    return float(membership @ ((targets - mean_target) ** 2).sum(axis=1))
