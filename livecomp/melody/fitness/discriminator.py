"""The default evaluator: boosted decision trees that tell human phrases from evolved ones.

Its inputs are the features, followed by the idiom scores of `features/idiom.py`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.features.idiom import IDIOM_STREAMS

TREE_DEPTH = 3
SPLIT_COUNT = 2**TREE_DEPTH - 1
NODE_COUNT = 2 * SPLIT_COUNT + 1
INPUT_NAMES = (
    *(feature.name for feature in FEATURES),
    *(stream.name for stream in IDIOM_STREAMS),
    "idiom",
)
_STREAM_INPUTS = slice(len(FEATURES), -1)  # the last input is their sum


class Discriminator(NamedTuple):
    """Complete binary trees, in which node n has the children 2n + 1 and, above it, 2n + 2.

    A melody's logit is its overall idiom score times `idiom_weight`, plus its leaf values. It is
    high for what people write more often than the generator would without it.
    """

    ngram_weights: Array  # (n-gram hash,): see `features/idiom.py`
    idiom_weight: Array  # ()
    split_inputs: Array  # (tree, split): an index into INPUT_NAMES
    thresholds: Array  # (tree, split)
    node_values: Array  # (tree, node): at a split, the mean over its training examples' leaves
    importances: Array  # (input,): each input's fraction of the reduction in training loss
    sufficient_logit: Array  # (): a higher one earns nothing more
    wobble_frequency: Array  # (): the fraction of human phrases with one; see `penalties.py`

    def predict_logits(self, inputs: Array) -> Array:
        """Return shape (melody,) for `inputs` (input, melody)."""
        *_, leaves = self._descend_trees(inputs)
        leaf_values = self.node_values.take(leaves + self._get_offsets(NODE_COUNT))
        return self.idiom_weight * inputs[-1] + leaf_values.sum(axis=0)

    def compute_contributions(self, inputs: Array) -> Array:
        """Return what each input adds to each logit, shape (input, melody).

        With the sum of the roots' values, which is the same for all melodies, they give the logit.
        """
        contributions, melodies = np.zeros(inputs.shape), np.arange(inputs.shape[1])
        contributions[_STREAM_INPUTS] = self.idiom_weight * inputs[_STREAM_INPUTS]
        trees = np.arange(len(self.node_values))[:, None]
        for nodes in self._descend_trees(inputs):
            parents = (nodes - 1) // 2
            changes = self.node_values[trees, nodes] - self.node_values[trees, parents]
            np.add.at(contributions, (self.split_inputs[trees, parents], melodies), changes)
        return contributions

    def _descend_trees(self, inputs: Array) -> Iterator[Array]:
        """Yield the nodes (tree, melody) at each depth below the roots."""
        # Shape (tree, split, melody). Comparing whole rows is faster than gathering single values.
        is_above = inputs[self.split_inputs] > self.thresholds[:, :, None]
        nodes = is_above[:, 0] + np.uint8(1)
        yield nodes
        for depth in range(1, TREE_DEPTH):
            level = np.arange(2**depth - 1, 2 ** (depth + 1) - 1, dtype=np.uint8)
            is_taken = is_above[:, level] & (nodes[:, None] == level[:, None])
            nodes = 2 * nodes + 1 + is_taken.any(axis=1)
            yield nodes

    def _get_offsets(self, stride: int) -> Array:
        return np.arange(len(self.node_values))[:, None] * stride
