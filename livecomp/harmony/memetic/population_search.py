"""The population-based agents: a genetic algorithm, a particle swarm and an ant colony."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from livecomp.harmony.array_types import IntArray
from livecomp.harmony.memetic.landscape import FitnessLandscape
from livecomp.inference.mlp import FloatArray

AgentParameters = Mapping[str, float]
ParameterGrid = Mapping[str, tuple[float, ...]]  # the allowed values of each parameter


class PopulationSearch(ABC):
    """A population of solutions with their costs. It is empty until the first generation."""

    PARAMETER_GRID: ClassVar[ParameterGrid]

    def __init__(
        self, landscape: FitnessLandscape, parameters: AgentParameters, rng: np.random.Generator
    ) -> None:
        self._landscape, self._parameters, self._rng = landscape, parameters, rng
        self.population_size = int(parameters["population_size"])
        self.solutions: IntArray = np.empty((0, landscape.position_count), np.intp)
        self.costs: FloatArray = np.empty(0)

    @abstractmethod
    def run_generation(self) -> None:
        """Advance by one generation, which uses `population_size` evaluations."""

    @property
    def best_cost(self) -> float:
        return float(self.costs.min(initial=np.inf))

    @property
    def best_solution(self) -> list[int]:
        return self.solutions[self.costs.argmin()].tolist()

    def run(self, evaluation_count: int) -> None:
        """Run as many complete generations as `evaluation_count` allows."""
        for _ in range(evaluation_count // self.population_size):
            self.run_generation()

    def import_solutions(self, donor: "PopulationSearch", fraction: float) -> None:
        """Replace the worst `fraction` of the population with the best solutions of `donor`."""
        requested_count = max(round(fraction * self.population_size), 1)
        count = min(requested_count, len(donor.costs), len(self.costs))
        worst, best = np.argsort(-self.costs)[:count], donor.costs.argsort()[:count]
        self.solutions[worst], self.costs[worst] = donor.solutions[best], donor.costs[best]

    def _select_survivors(self, offspring: IntArray) -> None:
        """Keep the best of `offspring` and the population. Equal costs count as duplicates."""
        solutions = np.vstack([offspring, self.solutions])
        costs = np.concatenate([self._landscape.evaluate_solutions(offspring), self.costs])
        survivors = np.unique(costs, return_index=True)[1][: self.population_size]
        self.solutions, self.costs = solutions[survivors], costs[survivors]


class GeneticAlgorithm(PopulationSearch):
    """Two-point crossover, and mutation of random positions to random choices."""

    PARAMETER_GRID: ClassVar[ParameterGrid] = {
        "population_size": (50, 100, 200),
        "tournament_size": (0, 2, 4),  # 0 means roulette-wheel selection
        "crossover_rate": (0.5, 0.75, 0.95),
        "mutations_per_child": (0.5, 1, 2),  # the mean
    }

    def run_generation(self) -> None:
        landscape, rng, size = self._landscape, self._rng, self.population_size
        if not len(self.costs):
            self._select_survivors(landscape.sample_solutions(size, rng))
            return
        first_parents, second_parents = self.solutions[self._select_parents().reshape(2, size)]
        cut_points = rng.integers(landscape.position_count + 1, size=(2, size, 1))
        cut_points *= rng.random((size, 1)) < self._parameters["crossover_rate"]
        positions = np.arange(landscape.position_count)
        is_between_cuts = (positions < cut_points[0]) != (positions < cut_points[1])
        offspring = np.where(is_between_cuts, second_parents, first_parents)
        mutation_count = round(size * self._parameters["mutations_per_child"])
        rows, columns = np.divmod(
            rng.integers(offspring.size, size=mutation_count), landscape.position_count
        )
        offspring[rows, columns] = rng.random(len(rows)) * landscape.choice_counts[columns]
        self._select_survivors(offspring)

    def _select_parents(self) -> IntArray:
        """Return the indices of two parents for each child."""
        parent_count = 2 * self.population_size
        if tournament_size := int(self._parameters["tournament_size"]):
            entrants = self._rng.integers(len(self.costs), size=(parent_count, tournament_size))
            return entrants[np.arange(parent_count), self.costs[entrants].argmin(axis=1)]
        cumulative = np.cumsum(self.costs.max() - self.costs + self._landscape.cost_scale)
        return np.searchsorted(cumulative, self._rng.random(parent_count) * cumulative[-1])


class ParticleSwarm(PopulationSearch):
    """Particle swarm optimization. `solutions` holds the personal best of each particle.

    A particle has a real coordinate for each chord, along its voicings from lowest to highest.
    """

    PARAMETER_GRID: ClassVar[ParameterGrid] = {
        "population_size": (50, 100, 200),
        "inertia": (0.4, 0.6, 0.8),
        "cognitive_weight": (1, 1.5, 2),  # toward the personal best
        "social_weight": (1, 1.5, 2),  # toward the global best
    }

    def run_generation(self) -> None:
        landscape, parameters = self._landscape, self._parameters
        if not len(self.costs):
            self.solutions = landscape.sample_solutions(self.population_size, self._rng)
            self.costs = landscape.evaluate_solutions(self.solutions)
            self._coordinates = self.solutions.astype(np.float64)
            self._velocities = np.zeros_like(self._coordinates)
            return
        cognitive_draws, social_draws = self._rng.random((2, *self.solutions.shape))
        to_personal_best = self.solutions - self._coordinates
        to_global_best = self.solutions[self.costs.argmin()] - self._coordinates
        self._velocities *= parameters["inertia"]
        self._velocities += parameters["cognitive_weight"] * cognitive_draws * to_personal_best
        self._velocities += parameters["social_weight"] * social_draws * to_global_best
        max_coordinates = landscape.choice_counts - 1.0
        self._coordinates = np.clip(self._coordinates + self._velocities, 0, max_coordinates)
        solutions = self._coordinates.round().astype(np.intp)
        costs = landscape.evaluate_solutions(solutions)
        is_better = costs < self.costs
        self.solutions[is_better], self.costs[is_better] = solutions[is_better], costs[is_better]


class AntColony(PopulationSearch):
    """Ant colony optimization: each ant samples edges by their pheromone and their cost.

    The best fifth of the solutions found so far deposit the pheromone.
    """

    PARAMETER_GRID: ClassVar[ParameterGrid] = {
        "population_size": (100, 150, 200),
        "pheromone_exponent": (0.75, 1, 1.25),
        "heuristic_exponent": (0.75, 1.25, 2),
        "evaporation_rate": (0.1, 0.25, 0.5),
    }
    INITIAL_PHEROMONE = 0.2
    MIN_PHEROMONE = 0.01  # added to every edge, so that none becomes impossible

    def __init__(
        self, landscape: FitnessLandscape, parameters: AgentParameters, rng: np.random.Generator
    ) -> None:
        super().__init__(landscape, parameters, rng)
        edge_costs = landscape.edge_costs
        regrets = (edge_costs - edge_costs.min(axis=2, keepdims=True)) / landscape.cost_scale
        is_valid = np.arange(landscape.max_choice_count) < landscape.choice_counts[:, None, None]
        exponent = -2 * parameters["heuristic_exponent"]
        # Both have the shape of `edge_costs`.
        self._heuristic = (1.0 + regrets.astype(np.float64)) ** exponent * is_valid
        self._pheromone = np.full(edge_costs.shape, self.INITIAL_PHEROMONE, np.float32)
        # Reused, because allocating arrays of this size takes longer than filling them.
        self._weights = np.empty_like(self._pheromone)
        self._cumulative = np.empty_like(self._heuristic)

    def run_generation(self) -> None:
        if len(self.costs):
            self._update_pheromone()
        size, position_count = self.population_size, self._landscape.position_count
        width = self._landscape.max_choice_count
        weights = np.add(self._pheromone, self.MIN_PHEROMONE, out=self._weights)
        weights **= self._parameters["pheromone_exponent"]
        cumulative = np.multiply(weights, self._heuristic, out=self._cumulative)
        np.cumsum(cumulative, axis=2, out=cumulative)
        cumulative /= cumulative[:, :, -1:].copy()
        # The distribution after choice a spans a to a + 1, so that one search samples for all ants.
        cumulative += np.arange(width, dtype=np.float64)[:, None]
        draws = self._rng.uniform(1e-9, 1 - 1e-9, (position_count, size))
        paths = np.empty((position_count, size), np.intp)
        choices = np.zeros(size, np.intp)
        for position, distribution in enumerate(cumulative.reshape(position_count, -1)):
            paths[position] = choices = distribution.searchsorted(choices + draws[position]) % width
        self._select_survivors(paths.T)

    def _update_pheromone(self) -> None:
        rate = self._parameters["evaporation_rate"]
        elite = self.solutions[self.costs.argsort()[: self.population_size // 5]]
        edge_indices = self._landscape.get_edge_indices(elite).ravel()
        self._pheromone *= 1 - rate
        np.add.at(self._pheromone.ravel(), edge_indices, np.float32(rate / len(elite)))
