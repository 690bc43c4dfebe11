"""Why a melody won: the difference in cost between it and its rivals, divided among the terms."""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.fitness.discriminator import Discriminator
from livecomp.melody.fitness.evaluators import MlpEvaluator, TreeEvaluator
from livecomp.melody.fitness.explanation import summarize_input
from livecomp.melody.fitness.function import Costs, Evaluator, FitnessFunction
from livecomp.melody.genome.batch import GenomeBatch

_MIN_SCORE_DIFFERENCE = 1e-6


class Reason(NamedTuple):
    """One cost term. The advantages of all terms sum to the winner's mean lead in cost."""

    source: str  # trees, tree, net, ratings, target or rule
    summary: str
    advantage: float  # the rivals' mean cost minus the winner's

    def __str__(self) -> str:
        return f"{self.source}: {self.summary}"


def compare_with_rivals(fitness_function: FitnessFunction, batch: GenomeBatch) -> list[Reason]:
    """Compare the first melody of `batch` with the others. The largest advantage comes first."""
    if batch.size < 2:
        return []
    costs = fitness_function.compute_costs(batch)
    is_higher = _compute_lead(costs.inputs) < 0
    reasons = [
        Reason("target", summarize_input(index, is_higher[index]), advantage)
        for index, advantage in enumerate(_compute_lead(costs.target).tolist())
    ]
    reasons += [
        Reason("rule", summary, float(_compute_lead(cost)))
        for summary, cost in costs.penalties.items()
    ]
    if fitness_function.evaluator:
        reasons += _divide_evaluator_cost(fitness_function.evaluator, costs)
    return sorted((reason for reason in reasons if reason.advantage), key=lambda r: -r.advantage)


def _compute_lead(costs: Array) -> Array:
    """Return the mean over the rivals minus the winner, along the last axis."""
    return (costs[..., 1:] - costs[..., :1]).mean(axis=-1)


def _divide_evaluator_cost(evaluator: Evaluator, costs: Costs) -> list[Reason]:
    """Divide the lead over each rival among the inputs, as the splits divide the lead in score."""
    if not isinstance(evaluator, Discriminator | TreeEvaluator):
        source = "net" if isinstance(evaluator, MlpEvaluator) else "ratings"
        return [Reason(source, "a higher score", float(_compute_lead(costs.evaluator)))]
    contributions = evaluator.compute_contributions(costs.inputs)
    score_leads = contributions[:, :1] - contributions[:, 1:]  # (input, rival)
    totals = score_leads.sum(axis=0)
    totals[np.abs(totals) < _MIN_SCORE_DIFFERENCE] = np.inf
    advantages = score_leads * (costs.evaluator[1:] - costs.evaluator[0]) / totals
    # The direction in which the winner differs from the rivals that this input told apart.
    is_higher = (np.sign(costs.inputs[:, :1] - costs.inputs[:, 1:]) * abs(advantages)).sum(1) > 0
    source = "trees" if isinstance(evaluator, Discriminator) else "tree"
    return [
        Reason(source, summarize_input(index, is_higher[index]), advantage)
        for index, advantage in enumerate(advantages.mean(axis=1).tolist())
    ]
