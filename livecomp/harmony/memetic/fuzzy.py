"""Fuzzy sets, fuzzy decision trees, and the rule that decides when agents exchange solutions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livecomp.harmony.array_types import IntArray
from livecomp.inference.mlp import FloatArray

LEAF = -1
# The paper's fuzzy set "enough", over weight times relative lead. Fitnesses differ very little.
SUFFICIENT_LEAD_CORNERS = (0.0, 0.00002, 1.0, 1.0)
EXCHANGE_THRESHOLD = 0.5


def compute_trapezoid_membership(value: float, corners: Sequence[float]) -> float:
    """Return the membership of `value` in the trapezoidal set with four ascending `corners`."""
    rise_start, rise_end, fall_start, fall_end = corners
    if rise_end <= value <= fall_start:
        return 1.0
    if not rise_start < value < fall_end:
        return 0.0
    if value < rise_end:
        return (value - rise_start) / (rise_end - rise_start)
    return (fall_end - value) / (fall_end - fall_start)


def compute_exchange_activation(fitness: float, donor_fitness: float, donor_weight: float) -> float:
    """Evaluate the zero-order TSK rule `if weight * lead is enough then poor quality = 1`."""
    relative_lead = (donor_fitness - fitness) / max(abs(donor_fitness), abs(fitness), 1e-9)
    weighted_lead = min(donor_weight * relative_lead, 1)
    return compute_trapezoid_membership(weighted_lead, SUFFICIENT_LEAD_CORNERS)


def compute_high_membership(values: FloatArray, ramp_start: float, ramp_end: float) -> FloatArray:
    """Return the membership in the set "high": 0 up to `ramp_start`, and 1 from `ramp_end`."""
    return np.clip((values - ramp_start) / (ramp_end - ramp_start), 0, 1)


class FuzzyTree(NamedTuple):
    """A binary tree in heap order: node n has the children 2n + 1 (low) and 2n + 2 (high)."""

    attributes: IntArray  # (node,): the index of the feature that the node tests, or LEAF
    ramps: FloatArray  # (node, 2): the start and end of the node's "high" ramp
    values: FloatArray  # (node, output)

    def predict(self, features: FloatArray, node: int = 0) -> FloatArray:
        """Return the mean of the leaf values below `node`, weighted by membership."""
        if (attribute := self.attributes[node]) == LEAF:
            return self.values[node]
        membership = compute_high_membership(features[attribute], *self.ramps[node])
        low_values = self.predict(features, 2 * node + 1)
        high_values = self.predict(features, 2 * node + 2)
        return (1 - membership) * low_values + membership * high_values
