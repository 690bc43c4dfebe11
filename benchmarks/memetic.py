"""The harmony paper's experiment: 13 strategies on 20 chorales, against the exact optimum."""

from itertools import combinations

import click
import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.common.chorales import load_chorales
from livecomp.harmony.memetic.coordinator import Coordinator
from livecomp.harmony.memetic.landscape import FitnessLandscape
from livecomp.harmony.memetic.solver import (
    EVALUATION_BUDGET,
    FITNESS_PER_CHORD,
    SearchStrategy,
    run_search,
)
from livecomp.harmony.viterbi import CostTrellis, find_optimal_path
from livecomp.loading.model_loader import load_coordinator
from livecomp.training.harmony.coordinator import EXPERIMENT_BWV_NUMBERS, build_instance
from livecomp.training.harmony.kern import Chorale

# A strategy is written "population agents + local search agents".
ALL_AGENTS = "GA PSO ACO + SA TS VNS"
PLAIN_GA = "GA +"
# The means of the columns of the paper's Table VIII. Its last, EMC, is not the same as PLAIN_GA.
PAPER_GAP_PERCENT_BY_STRATEGY = {
    "GA + SA": 0.51,
    "GA + TS": 0.86,
    "PSO + SA": 0.75,
    "PSO + TS": 1.79,
    "GA PSO + SA": 0.31,
    "GA PSO + TS": 1.01,
    "GA + SA TS": 0.34,
    "PSO + SA TS": 0.66,
    "GA PSO + SA TS": 0.30,
    "GA PSO ACO + SA TS": 0.03,
    "GA PSO + SA TS VNS": 0.36,
    ALL_AGENTS: 0.02,
    PLAIN_GA: 9.94,
}
STRATEGY_NAMES = list(PAPER_GAP_PERCENT_BY_STRATEGY)
SIGNIFICANCE_LEVEL = 0.05


def compute_optimal_cost(landscape: FitnessLandscape) -> float:
    # The edge costs already include the unary costs; `edge_costs[0, 0]` are those of position 0.
    zero_costs = np.zeros((landscape.position_count - 1, landscape.max_choice_count))
    trellis = CostTrellis([landscape.edge_costs[0, 0], *zero_costs], landscape.edge_costs[1:])
    return landscape.evaluate_solutions(np.array([find_optimal_path(trellis)]))[0]


def measure_gaps(chorale: Chorale, coordinator: Coordinator, run_count: int) -> np.ndarray:
    """Return [strategy, run]: the cost above the optimum, in percent of the maximum fitness."""
    chorale_index = EXPERIMENT_BWV_NUMBERS.index(chorale.name)
    features, landscape = build_instance(chorale)
    configuration = coordinator.configure_agents(features)
    optimal_cost = compute_optimal_cost(landscape)
    gaps = np.empty((len(STRATEGY_NAMES), run_count))
    for strategy_index, name in enumerate(STRATEGY_NAMES):
        strategy = SearchStrategy(*(phase.split() for phase in name.split("+")))
        for run in range(run_count):
            initial_count = landscape.evaluation_count
            rng = np.random.default_rng((chorale_index, strategy_index, run))
            solution, _ = run_search(landscape, configuration, rng, strategy)
            assert landscape.evaluation_count - initial_count <= EVALUATION_BUDGET
            cost = landscape.evaluate_solutions(np.array([solution]))[0]
            gaps[strategy_index, run] = cost - optimal_cost
    return 100 * gaps / (FITNESS_PER_CHORD * landscape.position_count)


def compute_pairwise_p_values(mean_gaps: np.ndarray) -> np.ndarray:
    """Return [strategy, strategy] Wilcoxon p-values with the Benjamini-Hochberg adjustment.

    `mean_gaps` is [chorale, strategy].
    """
    strategy_count = mean_gaps.shape[1]
    pairs = list(combinations(range(strategy_count), 2))
    differences = (np.round(mean_gaps[:, a] - mean_gaps[:, b], 9) for a, b in pairs)
    raw_p_values = [stats.wilcoxon(each).pvalue if each.any() else 1.0 for each in differences]
    p_values = np.ones((strategy_count, strategy_count))
    for (a, b), p_value in zip(pairs, stats.false_discovery_control(raw_p_values), strict=True):
        p_values[a, b] = p_values[b, a] = p_value
    return p_values


def report_gaps(gaps: np.ndarray) -> None:
    """`gaps` is [chorale, strategy, run]."""
    mean_gaps = gaps.mean(axis=2)
    p_values = compute_pairwise_p_values(mean_gaps)
    mean_ranks = stats.rankdata(mean_gaps, axis=1).mean(axis=0)
    print("| | Strategy | Gap, % | Deviation | Optimal runs, % | Paper, % | Better than |")
    print("| --- " * 7 + "|")
    for index, (name, paper_gap) in enumerate(PAPER_GAP_PERCENT_BY_STRATEGY.items()):
        strategy_gaps = gaps[:, index]
        is_worse = (p_values[index] < SIGNIFICANCE_LEVEL) & (mean_ranks[index] < mean_ranks)
        worse_rows = ", ".join(map(str, np.flatnonzero(is_worse) + 1)) or "none"
        print(
            f"| {index + 1} | {'plain GA' if name == PLAIN_GA else name} "
            f"| {strategy_gaps.mean():.4f} | {strategy_gaps.std(axis=1).mean():.4f} "
            f"| {100 * (strategy_gaps == 0).mean():.0f} | {paper_gap:.2f} | {worse_rows} |"
        )
    friedman = stats.friedmanchisquare(*mean_gaps.T)
    print(f"\nFriedman: chi-square {friedman.statistic:.1f}, p = {friedman.pvalue:.1e}")
    all_agent_gaps = mean_gaps[:, STRATEGY_NAMES.index(ALL_AGENTS)]
    print(
        f"All six agents: {all_agent_gaps.mean():.4f}% (target 0.02%); "
        f"worst chorale {all_agent_gaps.max():.4f}%"
    )


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Five chorales, one run each.")
@click.option("--jobs", default=-1, help="Number of processes. By default, one per core.")
def main(quick: bool, jobs: int) -> None:
    coordinator = load_coordinator()
    chorales = {chorale.name: chorale for chorale in load_chorales()}
    names, run_count = (EXPERIMENT_BWV_NUMBERS[::4], 1) if quick else (EXPERIMENT_BWV_NUMBERS, 10)
    tasks = (delayed(measure_gaps)(chorales[name], coordinator, run_count) for name in names)
    gaps = np.array(Parallel(n_jobs=jobs)(tasks))
    print(f"{len(names)} chorales, {run_count} runs of {EVALUATION_BUDGET:,} evaluations\n")
    report_gaps(gaps)


if __name__ == "__main__":
    main()
