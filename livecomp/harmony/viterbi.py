"""The optimization problem that all solvers share, and its exact solution.

Each position in a sequence has several choices. Every cost depends on one choice or on two
adjacent ones, so the Viterbi algorithm finds the optimum in time and memory linear in the length.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from livecomp.inference.mlp import FloatArray


class CostTrellis(NamedTuple):
    """The costs of the choices at each position, and of the transitions between positions."""

    unary_costs: Sequence[FloatArray]  # element i: (choice at i,)
    # Element i: (choice at i, choice at i + 1). It is iterated once, so it may be a generator.
    transition_costs: Iterable[FloatArray]


def find_optimal_path(trellis: CostTrellis) -> list[int]:
    """Return the choice at each position on the path with the lowest total cost."""
    path_costs = trellis.unary_costs[0].astype(np.float64)
    backpointers = []
    for unary, transitions in zip(trellis.unary_costs[1:], trellis.transition_costs, strict=True):
        totals = path_costs[:, None] + transitions
        predecessors = totals.argmin(axis=0)
        path_costs = totals[predecessors, np.arange(len(unary))] + unary
        backpointers.append(predecessors.astype(np.int16))
    path = [int(path_costs.argmin())]
    for predecessors in reversed(backpointers):
        path.append(int(predecessors[path[-1]]))
    return path[::-1]
