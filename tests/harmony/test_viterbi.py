"""The exact solver against exhaustive search, on random trellises and on both rule sets."""

from itertools import pairwise, product

import numpy as np
import pytest

from livecomp.harmony.bach import BachCostModel
from livecomp.harmony.problem import HarmonizationProblem
from livecomp.harmony.trellis_builder import build_bach_problem, build_classic_problem
from livecomp.harmony.viterbi import CostTrellis, find_optimal_path
from tests.harmony.builders import build_common_time_notes, compute_table_five_cost, get_four_voices


def compute_path_cost(unary_costs, transition_costs, path):
    unary = sum(costs[choice] for costs, choice in zip(unary_costs, path, strict=True))
    edges = zip(transition_costs, pairwise(path), strict=True)
    return unary + sum(costs[edge] for costs, edge in edges)


def solve_problem(problem):
    results = problem.decode_path(find_optimal_path(problem.build_trellis()))
    return [get_four_voices(result) for result in results]


@pytest.mark.parametrize("seed", range(20))
def test_optimal_path_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    choice_counts = rng.integers(1, 5, rng.integers(1, 6))
    unary_costs = [rng.normal(size=count) for count in choice_counts]
    transition_costs = [rng.normal(size=shape) for shape in pairwise(choice_counts)]
    expected = min(
        product(*map(range, choice_counts)),
        key=lambda path: compute_path_cost(unary_costs, transition_costs, path),
    )
    assert find_optimal_path(CostTrellis(unary_costs, transition_costs)) == list(expected)


@pytest.mark.parametrize("pitches", [(48, 53, 55), (45, 47, 48), (52, 41, 60, 43)])
def test_classic_solution_minimizes_table_five_cost(pitches):
    problem = build_classic_problem(build_common_time_notes(*pitches), None)

    def compute_cost(chords):
        return sum(map(compute_table_five_cost, chords, chords[1:]))

    solutions = product(*(position.candidates.pitches.T.tolist() for position in problem.positions))
    assert compute_cost(solve_problem(problem)) == min(map(compute_cost, solutions))


def test_solution_with_chord_between_beats_is_optimal(model):
    cost_model = BachCostModel(model)
    notes = build_common_time_notes((48, 1.5), (52, 0.5), 50, 55)
    subset = slice(0, 24, 3)  # few enough candidates for an exhaustive search
    positions = [
        position._replace(
            candidates=position.candidates.select_subset(subset),
            unary_costs=position.unary_costs[subset],
        )
        for position in build_bach_problem(notes, None, model).positions
    ]
    assert [position.is_between_beats for position in positions] == [False, True, False, False]
    candidates = [position.candidates for position in positions]
    unary_costs = [position.unary_costs for position in positions]
    transition_costs = [cost_model.compute_transition_costs(*pair) for pair in pairwise(candidates)]
    beat_to_beat_costs = cost_model.rules.compute_parallel_costs(candidates[0], candidates[2])

    def compute_cost(path):
        adjacent_cost = compute_path_cost(unary_costs, transition_costs, path)
        return adjacent_cost + beat_to_beat_costs[path[0], path[2]]

    best_path = min(product(*(range(len(costs)) for costs in unary_costs)), key=compute_cost)
    expected = [
        tuple(voicings.pitches[:, choice])
        for voicings, choice in zip(candidates, best_path, strict=True)
    ]
    problem = HarmonizationProblem(
        positions,
        cost_model.rules,
        lambda before, position: cost_model.compute_transition_costs(before, position.candidates),
    )
    assert solve_problem(problem) == expected
