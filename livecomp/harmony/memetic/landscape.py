"""The cost function of the search agents, with an evaluation counter and a neighborhood move."""

import random
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from livecomp.harmony.array_types import IntArray
from livecomp.inference.mlp import FloatArray

PADDING_COST = 1e9  # of the entries that only pad `edge_costs` to a rectangular shape
NON_GREEDY_PROBABILITY = 0.12  # that a move continues by its second or third best edge

# The change in cost, the first changed position, and the new choices from that position. It is a
# plain tuple for speed.
Move = tuple[float, int, list[int]]


class FitnessLandscape:
    """Evaluates solutions, each of which has one choice for every position.

    `edge_costs[i][a, b]` is the total cost of choice b at position i after choice a at position
    i - 1. Position 0 follows a = 0.
    """

    def __init__(self, edge_costs: Sequence[FloatArray]) -> None:
        self.position_count = len(edge_costs)
        self.choice_counts = np.array([costs.shape[1] for costs in edge_costs])
        self.max_choice_count = width = int(self.choice_counts.max())
        self.edge_costs = np.full((self.position_count, width, width), PADDING_COST, np.float32)
        for position, costs in enumerate(edge_costs):
            self.edge_costs[position, : costs.shape[0], : costs.shape[1]] = costs
        self._position_offsets = np.arange(self.position_count) * width**2
        # Nested lists are faster than arrays for reading single elements.
        self._cost_lists: list[list[list[float]]] = [costs.tolist() for costs in edge_costs]
        gaps = np.concatenate(
            [np.diff(np.sort(costs, axis=1)[:, :2]).ravel() for costs in edge_costs]
        )
        # The median cost difference between a choice's best and second best outgoing edges.
        self.cost_scale = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        self.evaluation_count = 0

    def sample_solutions(self, count: int, rng: np.random.Generator) -> IntArray:
        """Return uniformly random solutions, of shape (count, position)."""
        return rng.integers(self.choice_counts, size=(count, self.position_count))

    def get_edge_indices(self, solutions: IntArray) -> IntArray:
        """Return the index of each edge of `solutions` in the flattened `edge_costs`."""
        indices = solutions + self._position_offsets
        indices[:, 1:] += solutions[:, :-1] * self.max_choice_count
        return indices

    def evaluate_solutions(self, solutions: IntArray) -> FloatArray:
        """Return the cost of each row of `solutions`. Each row counts as one evaluation."""
        self.evaluation_count += len(solutions)
        return self.edge_costs.take(self.get_edge_indices(solutions)).sum(axis=1, dtype=np.float64)

    def sample_move(self, solution: list[int], max_length: int, rng: random.Random) -> Move:
        """Change one random position and up to `max_length` - 1 positions after or before it.

        A single changed voicing seldom fits its neighbors, so the move continues along low-cost
        edges until it rejoins `solution`. Only the complete move is evaluated, by its changed
        edges, and that counts as one evaluation.
        """
        self.evaluation_count += 1
        draw, count = rng.random, self.position_count
        position = int(draw() * count)
        if draw() < 0.5:
            positions = range(position, min(position + max_length, count))
            ranking = self._successor_rankings[position][solution[position - 1] if position else 0]
        else:
            positions = range(position, max(position - max_length, -1), -1)
            next_choice = solution[position + 1] if position + 1 < count else 0
            ranking = self._predecessor_rankings[position + 1][next_choice]
        # Favor low ranks, except at the ends of the line, which have one neighbor less to fit.
        quantile = draw() if position in (0, count - 1) else draw() ** 3
        rank = int(quantile * (len(ranking) - 1))
        if len(ranking) > 1 and ranking.index(solution[position]) <= rank:
            rank += 1  # skip the current choice
        return self._complete_move(solution, ranking[rank], positions, rng)

    @cached_property
    def _successor_rankings(self) -> list[list[list[int]]]:
        """[i][a]: the choices at position i, by ascending cost after choice a at i - 1."""
        return [np.argsort(costs, axis=1, kind="stable").tolist() for costs in self._cost_lists]

    @cached_property
    def _predecessor_rankings(self) -> list[list[list[int]]]:
        """[i][b]: the choices at position i - 1, by ascending cost before choice b at i."""
        rankings = [
            np.argsort(costs, axis=0, kind="stable").T.tolist() for costs in self._cost_lists
        ]
        return [*rankings, [list(range(self.choice_counts[-1]))]]

    def _complete_move(
        self, solution: list[int], choice: int, positions: range, rng: random.Random
    ) -> Move:
        """Return the move that sets `choice` at `positions[0]` and continues along `positions`."""
        is_backward = positions.step < 0
        rankings = self._predecessor_rankings if is_backward else self._successor_rankings
        offset = 1 if is_backward else 0
        choices, draw = [choice], rng.random
        for position in positions[1:]:
            ranking = rankings[position + offset][choice]
            sample = draw()
            if sample > NON_GREEDY_PROBABILITY:
                choice = ranking[0]
            else:
                choice = ranking[(2 if sample < NON_GREEDY_PROBABILITY / 3 else 1) % len(ranking)]
            if choice == solution[position]:
                break
            choices.append(choice)
        start = positions[0]
        if is_backward:
            choices.reverse()
            start -= len(choices) - 1

        old_previous = new_previous = solution[start - 1] if start else 0
        cost_change, position, cost_lists = 0.0, start, self._cost_lists
        for choice in choices:
            costs, old_choice = cost_lists[position], solution[position]
            cost_change += costs[new_previous][choice] - costs[old_previous][old_choice]
            old_previous, new_previous, position = old_choice, choice, position + 1
        if position < self.position_count:
            costs, choice = cost_lists[position], solution[position]
            cost_change += costs[new_previous][choice] - costs[old_previous][choice]
        return cost_change, start, choices
