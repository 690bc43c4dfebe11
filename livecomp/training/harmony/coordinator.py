"""Training of the coordinator's fuzzy trees, from each search agent's results on 30 chorales.

The paper runs every combination of parameters ten times. Here each agent runs one seeded sample of
its parameter grid, the same for every chorale, with about its evaluation budget in the solver.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np

from livecomp.harmony.harmonize import extract_instance_features
from livecomp.harmony.memetic.coordinator import (
    AGENTS_BY_PHASE,
    LOCAL_SEARCH_AGENTS,
    PARAMETER_GRIDS,
    POPULATION_AGENTS,
    TREE_OUTPUT_SIZES,
    Coordinator,
    InstanceFeatures,
)
from livecomp.harmony.memetic.landscape import FitnessLandscape
from livecomp.harmony.memetic.population_search import AgentParameters
from livecomp.harmony.memetic.solver import cost_to_fitness, iter_edge_costs
from livecomp.harmony.metric_position import build_bass_notes
from livecomp.harmony.trellis_builder import build_classic_problem
from livecomp.inference.mlp import FloatArray
from livecomp.training.harmony.fuzzy_tree import fit_fuzzy_tree
from livecomp.training.harmony.kern import Chorale

# The chorales of the paper's experiment, which are excluded from training.
EXPERIMENT_BWV_NUMBERS = (
    *("4.8", "8.6", "12.7", "16.6", "17.7", "19.7", "25.6", "28.6", "31.9", "33.6", "39.7"),
    *("40.6", "43.11", "47.5", "55.5", "62.6", "67.7", "77.6", "81.7", "88.7"),
)
CHORALE_COUNT = 30
CHORALE_BPM = 72  # the scores state no tempo
_COMBINATIONS_PER_AGENT = 18
_RUNS_PER_COMBINATION = 3
_EVALUATIONS_PER_RUN = 8000
_WARM_START_EVALUATIONS = 3000  # of the genetic algorithm whose result starts a local search


def build_instance(chorale: Chorale) -> tuple[InstanceFeatures, FitnessLandscape]:
    """Return the paper's optimization problem for the bass line of `chorale`."""
    problem = build_classic_problem(build_bass_notes(chorale.bass, chorale.meters), None)
    landscape = FitnessLandscape(list(iter_edge_costs(problem.build_trellis())))
    _, first_meter = chorale.meters[0]
    return extract_instance_features(chorale.bass, first_meter, CHORALE_BPM, problem), landscape


def train_coordinator(
    chorales: Sequence[Chorale],
    seed: int = 0,
    combination_count: int = _COMBINATIONS_PER_AGENT,
    evaluation_budget: int = _EVALUATIONS_PER_RUN,
    on_chorale: Callable[[], None] = lambda: None,
) -> Coordinator:
    """Train on up to CHORALE_COUNT random chorales, and call `on_chorale` after each."""
    rng = np.random.default_rng(seed)
    eligible = [chorale for chorale in chorales if chorale.name not in EXPERIMENT_BWV_NUMBERS]
    combinations_by_agent = {
        agent_name: _sample_combinations(agent_name, combination_count, rng)
        for agent_name in PARAMETER_GRIDS
    }
    feature_rows, target_rows = [], []
    for index in rng.permutation(len(eligible))[:CHORALE_COUNT]:
        features, landscape = build_instance(eligible[index])
        run_seeds = [(seed, index, run) for run in range(_RUNS_PER_COMBINATION)]
        feature_rows.append(features)
        target_rows.append(
            _measure_targets(landscape, combinations_by_agent, run_seeds, evaluation_budget)
        )
        on_chorale()
    attributes = np.array(feature_rows, float)
    trees = {
        name: fit_fuzzy_tree(attributes, np.array([targets[name] for targets in target_rows]))
        for name in TREE_OUTPUT_SIZES
    }
    return Coordinator(trees)


def _sample_combinations(
    agent_name: str, count: int, rng: np.random.Generator
) -> list[AgentParameters]:
    grid = PARAMETER_GRIDS[agent_name]
    combinations = list(product(*grid.values()))
    indices = rng.permutation(len(combinations))[:count]
    return [dict(zip(grid, combinations[index], strict=True)) for index in indices]


def _measure_targets(
    landscape: FitnessLandscape,
    combinations_by_agent: Mapping[str, Sequence[AgentParameters]],
    run_seeds: Sequence[Sequence[int]],
    evaluation_budget: int,
) -> dict[str, FloatArray]:
    """Return the target of each tree for one chorale, by tree name.

    A parameter's target is the distribution of its values among the agent's best combinations.
    A phase's target is the best fitness of each of its agents, normalized to sum to 1.
    """
    targets, best_fitness_by_agent = {}, {}
    for agent_name, combinations in combinations_by_agent.items():
        mean_fitnesses = []
        for parameters in combinations:
            run_fitnesses = [
                _run_agent(agent_name, parameters, landscape, run_seed, evaluation_budget)
                for run_seed in run_seeds
            ]
            mean_fitnesses.append(np.mean(run_fitnesses))
        best_fitness = best_fitness_by_agent[agent_name] = max(mean_fitnesses)
        best_combinations = [
            parameters
            for parameters, fitness in zip(combinations, mean_fitnesses, strict=True)
            if fitness == best_fitness
        ]
        for parameter_name, grid_values in PARAMETER_GRIDS[agent_name].items():
            best_values = [parameters[parameter_name] for parameters in best_combinations]
            one_hot_rows = np.equal.outer(best_values, grid_values)
            targets[f"{agent_name}_{parameter_name}"] = one_hot_rows.mean(axis=0)
    for phase, agent_names in AGENTS_BY_PHASE.items():
        fitnesses = np.array([best_fitness_by_agent[agent_name] for agent_name in agent_names])
        targets[phase] = fitnesses / fitnesses.sum()
    return targets


def _run_agent(
    agent_name: str,
    parameters: AgentParameters,
    landscape: FitnessLandscape,
    seed: Sequence[int],
    evaluation_budget: int,
) -> float:
    """Return the best fitness of one run. For one `seed`, all local searches share their start."""
    rng = np.random.default_rng(seed)
    if agent_name in POPULATION_AGENTS:
        population_search = POPULATION_AGENTS[agent_name](landscape, parameters, rng)
        population_search.run(evaluation_budget)
        return cost_to_fitness(landscape, population_search.best_cost)
    warm_start_parameters = {name: values[1] for name, values in PARAMETER_GRIDS["GA"].items()}
    warm_start = POPULATION_AGENTS["GA"](landscape, warm_start_parameters, rng)
    warm_start.run(min(_WARM_START_EVALUATIONS, evaluation_budget))
    local_search = LOCAL_SEARCH_AGENTS[agent_name](
        landscape, parameters, rng, warm_start.best_solution, warm_start.best_cost
    )
    local_search.run(evaluation_budget)
    return cost_to_fitness(landscape, local_search.best_cost)
