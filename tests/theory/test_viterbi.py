from itertools import pairwise, product

import numpy as np
import pytest

from livecomp.theory.viterbi import find_best_path, trace_best_path


@pytest.mark.parametrize("seed", range(5))
def test_find_best_path_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    step_count, state_count = 6, 3
    scores, switch_costs = rng.random((step_count, state_count)), rng.random(step_count) / 2

    def score_path(path):
        switches = [previous != state for previous, state in pairwise(path)]
        return scores[range(step_count), path].sum() - switch_costs[1:][switches].sum()

    expected = max(product(range(state_count), repeat=step_count), key=score_path)
    assert tuple(find_best_path(scores, switch_costs)) == expected


@pytest.mark.parametrize(("switch_on_tie", "expected"), [(True, [0, 1]), (False, [1, 1])])
def test_trace_best_path_resolves_tie_as_requested(switch_on_tie, expected):
    path_scores = [[0.0, -1.0], [0.0, 2.0]]
    assert trace_best_path(path_scores, [-1.0], switch_on_tie=switch_on_tie) == expected
