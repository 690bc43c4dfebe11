"""The local search agents: simulated annealing, tabu search and variable neighborhood search."""

import math
import random
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from livecomp.harmony.memetic.landscape import FitnessLandscape, Move
from livecomp.harmony.memetic.population_search import AgentParameters, ParameterGrid

COST_TOLERANCE = 1e-6  # a smaller difference is a rounding error
_MAX_MOVE_LENGTHS = (4, 8, 16)  # positions


class LocalSearch(ABC):
    """Applies moves to one solution, and records the best solution that it visits."""

    PARAMETER_GRID: ClassVar[ParameterGrid]

    def __init__(
        self,
        landscape: FitnessLandscape,
        parameters: AgentParameters,
        rng: np.random.Generator,
        initial_solution: list[int],
        initial_cost: float,
    ) -> None:
        self._landscape, self._parameters = landscape, parameters
        self._rng = random.Random(int(rng.integers(2**63)))  # faster than numpy for single draws
        self._max_move_length = int(parameters["max_move_length"])
        self.solution, self.cost = initial_solution.copy(), initial_cost
        self.best_solution, self.best_cost = initial_solution.copy(), initial_cost

    @abstractmethod
    def run(self, evaluation_count: int) -> None:
        """Search for exactly `evaluation_count` evaluations."""

    def import_solutions(self, donor: "LocalSearch", fraction: float) -> None:
        """Continue from a mutation of the best solution of `donor`. Uses one evaluation.

        `fraction` is ignored; it gives this method the signature that `PopulationSearch` has.
        """
        self.solution, self.cost = donor.best_solution.copy(), donor.best_cost
        self._apply_move(self._landscape.sample_move(self.solution, 1, self._rng))

    def _apply_move(self, move: Move) -> None:
        cost_change, start, choices = move
        self.solution[start : start + len(choices)] = choices
        self.cost += cost_change
        if self.cost < self.best_cost - COST_TOLERANCE:
            self.best_solution, self.best_cost = self.solution.copy(), self.cost

    def _sample_move(self) -> Move:
        max_length = 1 + int(self._rng.random() * self._max_move_length)
        return self._landscape.sample_move(self.solution, max_length, self._rng)


class SimulatedAnnealing(LocalSearch):
    """Each `run` is one geometric cooling. Temperatures are multiples of the `cost_scale`."""

    PARAMETER_GRID: ClassVar[ParameterGrid] = {
        "max_move_length": _MAX_MOVE_LENGTHS,
        "initial_temperature": (0.25, 0.5, 1, 2),
        "final_temperature": (0.05, 0.1, 0.2),
    }

    def run(self, evaluation_count: int) -> None:
        initial = self._parameters["initial_temperature"]
        final = self._parameters["final_temperature"]
        temperature = initial * self._landscape.cost_scale
        cooling_factor = (final / initial) ** (1 / max(evaluation_count, 1))
        for _ in range(evaluation_count):
            move = self._sample_move()
            cost_change = move[0]
            if cost_change <= 0 or self._rng.random() < math.exp(-cost_change / temperature):
                self._apply_move(move)
            temperature *= cooling_factor


class TabuSearch(LocalSearch):
    """Applies the best of `sample_size` random moves that is not tabu.

    A move is tabu if it restores a choice that was replaced in the last `tabu_tenure` iterations,
    unless it gives a new best solution.
    """

    PARAMETER_GRID: ClassVar[ParameterGrid] = {
        "max_move_length": _MAX_MOVE_LENGTHS,
        "sample_size": (40, 100, 250),
        "tabu_tenure": (2, 5, 12),
    }

    def run(self, evaluation_count: int) -> None:
        sample_size, tenure = int(self._parameters["sample_size"]), self._parameters["tabu_tenure"]
        tabu_until: dict[tuple[int, int], float] = {}  # an iteration for each (position, choice)
        for iteration, used_count in enumerate(range(0, evaluation_count, sample_size)):
            move_count = min(sample_size, evaluation_count - used_count)
            moves = [self._sample_move() for _ in range(move_count)]
            for move in sorted(moves, key=lambda move: move[0]):
                cost_change, start, choices = move
                is_tabu = any(
                    tabu_until.get(assignment, -1) >= iteration
                    for assignment in enumerate(choices, start)
                )
                if not is_tabu or self.cost + cost_change < self.best_cost - COST_TOLERANCE:
                    for position in range(start, start + len(choices)):
                        tabu_until[position, self.solution[position]] = iteration + tenure
                    self._apply_move(move)
                    break


class VariableNeighborhoodSearch(LocalSearch):
    """Alternates descent with shaking, which applies random moves to the best solution.

    A descent ends after `max_failed_attempts` consecutive moves without improvement. If it found no
    new best solution, the next shake has one more move, wrapping around after `max_shake_moves`.
    """

    PARAMETER_GRID: ClassVar[ParameterGrid] = {
        "max_move_length": _MAX_MOVE_LENGTHS,
        "max_shake_moves": (1, 2, 4),
        "max_failed_attempts": (300, 800, 2000),
    }

    def run(self, evaluation_count: int) -> None:
        max_shake_moves = int(self._parameters["max_shake_moves"])
        max_failed_attempts = self._parameters["max_failed_attempts"]
        failed_attempts = shake_size = remaining_shake_moves = 0
        best_cost_at_last_shake = self.best_cost
        for _ in range(evaluation_count):
            if failed_attempts >= max_failed_attempts:
                has_improved = self.best_cost < best_cost_at_last_shake
                best_cost_at_last_shake = self.best_cost
                shake_size = 1 if has_improved else shake_size % max_shake_moves + 1
                remaining_shake_moves, failed_attempts = shake_size, 0
                if self.cost > self.best_cost + COST_TOLERANCE:
                    self.solution, self.cost = self.best_solution.copy(), self.best_cost
            move = self._sample_move()
            cost_change = move[0]
            failed_attempts = 0 if cost_change < -COST_TOLERANCE else failed_attempts + 1
            if remaining_shake_moves or cost_change <= COST_TOLERANCE:
                self._apply_move(move)
                remaining_shake_moves = max(remaining_shake_moves - 1, 0)
