"""The Viterbi algorithm for models in which every change of state at a step has the same cost.

The best predecessor of a state is then either that state or the best state of the previous step,
so a step takes time linear in the number of states and no back pointers are needed.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def find_best_path(scores: "NDArray[Any]", switch_costs: "NDArray[Any]") -> "NDArray[np.intp]":
    """Return the state at each step of the path with the highest total score.

    `scores` has shape (step, state). `switch_costs[step]` is subtracted from a path whose state at
    `step` differs from its state at `step - 1`.
    """
    import numpy as np  # not at module level: key estimation uses this module without numpy

    path_scores = scores.copy()
    switch_scores = []
    for step, cost in enumerate(switch_costs.tolist()[1:], 1):
        previous_scores = path_scores[step - 1]
        switch_scores.append(previous_scores.max() - cost)
        path_scores[step] += np.maximum(previous_scores, switch_scores[-1])
    path = trace_best_path(path_scores.tolist(), switch_scores, switch_on_tie=True)
    return np.array(path, dtype=np.intp)


def trace_best_path(
    path_scores: Sequence[list[float]], switch_scores: Sequence[float], *, switch_on_tie: bool
) -> list[int]:
    """Return the state at each step of the best path, from the results of the forward pass.

    `path_scores[step][state]` is the score of the best path that ends in `state` at `step`.
    `switch_scores[step]` is the best of `path_scores[step]`, minus the cost of switching after it.
    """
    if not path_scores:
        return []
    state = path_scores[-1].index(max(path_scores[-1]))
    path = [state]
    for step in reversed(range(len(path_scores) - 1)):
        scores, switch_score = path_scores[step], switch_scores[step]
        if scores[state] < switch_score or (switch_on_tie and scores[state] == switch_score):
            state = scores.index(max(scores))
        path.append(state)
    return path[::-1]
