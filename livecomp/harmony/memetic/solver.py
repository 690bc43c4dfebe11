"""The paper's "memetic composer": population search, then local search from its best solution.

In each phase the agents run round-robin under one evaluation budget. After every turn, a fuzzy
rule lets an agent with a lower fitness import solutions from one with a higher fitness.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from typing import NamedTuple, TypeVar

import numpy as np

from livecomp.harmony.memetic.coordinator import (
    LOCAL_SEARCH_AGENTS,
    POPULATION_AGENTS,
    AgentConfiguration,
)
from livecomp.harmony.memetic.fuzzy import EXCHANGE_THRESHOLD, compute_exchange_activation
from livecomp.harmony.memetic.landscape import FitnessLandscape
from livecomp.harmony.memetic.local_search import LocalSearch
from livecomp.harmony.memetic.population_search import PopulationSearch
from livecomp.harmony.viterbi import CostTrellis
from livecomp.inference.mlp import FloatArray

EVALUATION_BUDGET = 50_000
MIN_TURN_EVALUATIONS, MAX_TURN_EVALUATIONS = 5000, 5500
FITNESS_PER_CHORD = 2000
MAX_SECTION_LENGTH = 128  # chords; a longer line is solved in sections, each with the full budget
Agent = TypeVar("Agent", PopulationSearch, LocalSearch)


class SearchStrategy(NamedTuple):
    """The names of the agents in each phase. A phase with one agent has no exchanges."""

    population_agents: Sequence[str] = tuple(POPULATION_AGENTS)
    local_search_agents: Sequence[str] = tuple(LOCAL_SEARCH_AGENTS)


ALL_AGENTS = SearchStrategy()


def find_memetic_path(
    trellis: CostTrellis, configuration: AgentConfiguration, rng: np.random.Generator
) -> list[int]:
    """Return a low-cost path through `trellis`, which need not be the optimum."""
    path: list[int] = []
    edge_costs = iter_edge_costs(trellis)
    while section := list(islice(edge_costs, MAX_SECTION_LENGTH)):
        previous_choice = path[-1] if path else 0
        section[0] = section[0][[previous_choice]]
        solution, _ = run_search(FitnessLandscape(section), configuration, rng)
        path += solution
    return path


def iter_edge_costs(trellis: CostTrellis) -> Iterator[FloatArray]:
    """Yield the `edge_costs` of a FitnessLandscape: the transition plus the unary costs."""
    yield trellis.unary_costs[0][None]
    for unary, transitions in zip(trellis.unary_costs[1:], trellis.transition_costs, strict=True):
        yield transitions + unary


def run_search(
    landscape: FitnessLandscape,
    configuration: AgentConfiguration,
    rng: np.random.Generator,
    strategy: SearchStrategy = ALL_AGENTS,
    evaluation_budget: int = EVALUATION_BUDGET,
) -> tuple[list[int], float]:
    """Return the best solution found and its cost. Each phase gets half of the budget."""
    parameters = configuration.parameters
    final_count = landscape.evaluation_count + evaluation_budget
    local_budget = evaluation_budget // 2 if strategy.local_search_agents else 0
    populations = {
        name: POPULATION_AGENTS[name](landscape, parameters[name], rng.spawn(1)[0])
        for name in strategy.population_agents
    }
    population = _run_phase(populations, configuration, landscape, final_count - local_budget, rng)
    solution, cost = population.best_solution, population.best_cost
    if not strategy.local_search_agents:
        return solution, cost
    local_searches = {
        name: LOCAL_SEARCH_AGENTS[name](landscape, parameters[name], rng, solution, cost)
        for name in strategy.local_search_agents
    }
    local_search = _run_phase(local_searches, configuration, landscape, final_count, rng)
    return local_search.best_solution, local_search.best_cost


def cost_to_fitness(landscape: FitnessLandscape, cost: float) -> float:
    return FITNESS_PER_CHORD * landscape.position_count - cost


def exchange_solutions(
    agents: Mapping[str, Agent], weights: Mapping[str, float], landscape: FitnessLandscape
) -> None:
    """Let each agent import from the fittest agent for which the exchange rule fires."""
    fitnesses = {
        name: cost_to_fitness(landscape, agent.best_cost)
        for name, agent in agents.items()
        if agent.best_cost < np.inf
    }
    for name, fitness in fitnesses.items():
        donors = [
            other
            for other, donor_fitness in fitnesses.items()
            if compute_exchange_activation(fitness, donor_fitness, weights[other])
            > EXCHANGE_THRESHOLD
        ]
        if donors:
            donor = max(donors, key=fitnesses.__getitem__)
            agents[name].import_solutions(agents[donor], weights[donor])


def _run_phase(
    agents: Mapping[str, Agent],
    configuration: AgentConfiguration,
    landscape: FitnessLandscape,
    final_evaluation_count: int,
    rng: np.random.Generator,
) -> Agent:
    """Run `agents` in turns, in descending order of weight. Return the one with the lowest cost."""
    total_weight = sum(configuration.weights[name] for name in agents)
    weights = {name: configuration.weights[name] / total_weight for name in agents}
    for name in cycle(sorted(agents, key=weights.__getitem__, reverse=True)):
        turn_budget = int(rng.integers(MIN_TURN_EVALUATIONS, MAX_TURN_EVALUATIONS + 1))
        remaining = final_evaluation_count - landscape.evaluation_count
        if remaining <= turn_budget + len(agents):  # an exchange may use one evaluation per agent
            agents[name].run(remaining)
            break
        agents[name].run(turn_budget)
        exchange_solutions(agents, weights, landscape)
    return min(agents.values(), key=lambda agent: agent.best_cost)
