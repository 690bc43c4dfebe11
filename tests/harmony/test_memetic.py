import random

import numpy as np
import pytest

from livecomp.harmony.harmonize import harmonize_bass_line
from livecomp.harmony.memetic import solver
from livecomp.harmony.memetic.coordinator import (
    AGENTS_BY_PHASE,
    LOCAL_SEARCH_AGENTS,
    PARAMETER_GRIDS,
    POPULATION_AGENTS,
    Coordinator,
    InstanceFeatures,
)
from livecomp.harmony.memetic.fuzzy import compute_exchange_activation, compute_trapezoid_membership
from livecomp.harmony.memetic.landscape import FitnessLandscape
from livecomp.harmony.memetic.solver import (
    SearchStrategy,
    exchange_solutions,
    find_memetic_path,
    iter_edge_costs,
    run_search,
)
from livecomp.harmony.trellis_builder import build_classic_problem
from livecomp.harmony.viterbi import CostTrellis, find_optimal_path
from livecomp.timing.meter import COMMON_TIME
from tests.harmony.builders import HYMN, build_common_time_notes, build_line

PROBLEM = build_classic_problem(build_common_time_notes(*HYMN * 2), None)


@pytest.fixture
def landscape():
    return FitnessLandscape(list(iter_edge_costs(PROBLEM.build_trellis())))


@pytest.fixture
def configuration(coordinator):
    return coordinator.configure_agents(InstanceFeatures(72, 4, 4, 1, False, 30, 10))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def evaluate_solution(landscape, solution):
    return landscape.evaluate_solutions(np.array([solution]))[0]


def sample_solution(landscape, rng):
    return landscape.sample_solutions(1, rng)[0].tolist()


def build_population(name, landscape, configuration, rng):
    return POPULATION_AGENTS[name](landscape, configuration.parameters[name], rng)


def build_local_search(name, landscape, configuration, rng, solution):
    """Uses one evaluation, for the cost of the initial `solution`."""
    cost = evaluate_solution(landscape, solution)
    return LOCAL_SEARCH_AGENTS[name](landscape, configuration.parameters[name], rng, solution, cost)


def test_cost_change_of_move_matches_full_evaluation(landscape, rng):
    solution, move_rng = sample_solution(landscape, rng), random.Random(1)
    for max_length in list(range(1, 11)) * 50:
        cost_change, start, choices = landscape.sample_move(solution, max_length, move_rng)
        neighbor = [*solution[:start], *choices, *solution[start + len(choices) :]]
        assert neighbor != solution
        assert len(choices) <= max_length
        expected = evaluate_solution(landscape, neighbor) - evaluate_solution(landscape, solution)
        assert cost_change == expected
        solution = neighbor
    assert landscape.evaluation_count == 3 * 500


@pytest.mark.parametrize("name", POPULATION_AGENTS)
def test_population_agent_outperforms_random_search(landscape, configuration, rng, name):
    agent = build_population(name, landscape, configuration, rng)
    agent.run(4000)
    assert 4000 - agent.population_size < landscape.evaluation_count <= 4000
    assert agent.best_cost == evaluate_solution(landscape, agent.best_solution)
    random_costs = landscape.evaluate_solutions(landscape.sample_solutions(4000, rng))
    assert agent.best_cost < random_costs.min()


@pytest.mark.parametrize("name", LOCAL_SEARCH_AGENTS)
def test_local_search_agent_approaches_optimum(landscape, configuration, rng, name):
    agent = build_local_search(name, landscape, configuration, rng, sample_solution(landscape, rng))
    agent.run(9001)
    assert landscape.evaluation_count == 1 + 9001
    assert agent.best_cost == evaluate_solution(landscape, agent.best_solution)
    optimal_cost = evaluate_solution(landscape, find_optimal_path(PROBLEM.build_trellis()))
    assert agent.best_cost <= optimal_cost + 20


def test_worse_population_imports_fraction_given_by_donor_weight(landscape, configuration, rng):
    donor = build_population("ACO", landscape, configuration, rng)
    receiver = build_population("PSO", landscape, configuration, rng)
    donor.run(2000)
    receiver.run_generation()
    donor_costs, receiver_best_cost = donor.costs.copy(), receiver.best_cost
    exchange_solutions({"ACO": donor, "PSO": receiver}, {"ACO": 0.2, "PSO": 0.8}, landscape)
    assert (donor.costs == donor_costs).all()
    assert (receiver.costs < receiver_best_cost).sum() == round(0.2 * receiver.population_size)
    assert (landscape.evaluate_solutions(receiver.solutions) == receiver.costs).all()


def test_worse_local_search_continues_from_mutation_of_donor_best(landscape, configuration, rng):
    optimum = find_optimal_path(PROBLEM.build_trellis())
    random_solution = sample_solution(landscape, rng)
    donor = build_local_search("SA", landscape, configuration, rng, optimum)
    receiver = build_local_search("TS", landscape, configuration, rng, random_solution)
    exchange_solutions({"SA": donor, "TS": receiver}, {"SA": 0.5, "TS": 0.5}, landscape)
    assert donor.solution == optimum
    assert np.not_equal(receiver.solution, optimum).sum() == 1


@pytest.mark.parametrize(("value", "expected"), [(0, 0), (2, 0.5), (3.5, 1), (7, 0.25), (9, 0)])
def test_trapezoid_membership(value, expected):
    assert compute_trapezoid_membership(value, (1, 3, 4, 8)) == expected


def test_exchange_activation_increases_with_donor_lead():
    assert compute_exchange_activation(100_000, 99_000, 0.5) == 0
    assert compute_exchange_activation(99_998, 100_000, 0.5) == pytest.approx(0.5)
    assert compute_exchange_activation(-9000, 100, 1.0) == 1


@pytest.mark.parametrize(
    "strategy",
    [SearchStrategy(), SearchStrategy(["PSO"], ["TS"]), SearchStrategy(["GA"], [])],
    ids=["all agents", "one per phase", "no local search"],
)
def test_search_uses_budget_without_exceeding_it(landscape, configuration, rng, strategy):
    solution, cost = run_search(landscape, configuration, rng, strategy)
    assert 49_800 < landscape.evaluation_count <= 50_000
    assert cost == evaluate_solution(landscape, solution)


def test_each_section_continues_from_last_choice_of_previous(configuration, rng, monkeypatch):
    monkeypatch.setattr(solver, "MAX_SECTION_LENGTH", 3)
    change_costs = 1.0 - np.eye(4)
    trellis = CostTrellis([np.array([5.0, 5, 0, 5]), *np.zeros((6, 4))], [change_costs] * 6)
    assert find_memetic_path(trellis, configuration, rng) == [2] * 7


@pytest.mark.parametrize("items", [HYMN, [48]], ids=["hymn", "one note"])
def test_memetic_solver_matches_exact_solver(model, coordinator, items):
    arguments = (build_line(*items), COMMON_TIME, 72, model)
    result = harmonize_bass_line(*arguments, solver="memetic", seed=3, coordinator=coordinator)
    assert result == harmonize_bass_line(*arguments)


def test_result_is_determined_by_seed(landscape, configuration):
    first, same_seed, other_seed = (
        run_search(landscape, configuration, np.random.default_rng(seed), evaluation_budget=600)
        for seed in (1, 1, 2)
    )
    assert first == same_seed != other_seed


def test_configured_parameters_come_from_grids(configuration):
    for agent, grid in PARAMETER_GRIDS.items():
        for parameter, values in grid.items():
            assert configuration.parameters[agent][parameter] in values


def test_configured_weights_of_each_phase_sum_to_one(configuration):
    for agents in AGENTS_BY_PHASE.values():
        assert sum(configuration.weights[agent] for agent in agents) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "value"), [("local_attributes", 0), ("local_ramps", 1), ("local_values", np.nan)]
)
def test_coordinator_rejects_invalid_array(coordinator, name, value):
    arrays = coordinator.to_arrays()
    with pytest.raises(ValueError, match=name):
        Coordinator.from_arrays({**arrays, name: np.full(arrays[name].shape, value)})
