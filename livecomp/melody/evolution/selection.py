"""Truncation selection, and the paper's similarity measure and four survivor selection operators.

`parents` and `children` have shape (context, member, cell), with mates adjacent and each child at
the index of its parent. `fitness` has shape (context, 2 * member): the parents, then the children.
Each operator returns the survivors, shape (context, member), as indices into that second axis.
"""

from collections.abc import Callable

import numpy as np

from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.crossover import get_mate_rows
from livecomp.melody.genome.encoding import REST

_MAX_GENE_DIFFERENCE = 4  # semitones; wider differences count the same
_NICHE_RADIUS = 0.6  # melodies within this note distance share their fitness
_NICHE_SAMPLE_SIZE = 32
_MIN_ROULETTE_WEIGHT = 1e-9
_TRUNCATION_DIVISOR = 6  # one member in this many is a parent


def compute_similarity(first: Array, second: Array) -> Array:
    """Return the paper's measure, 0 to 1, over the last axis. Shared REST genes are left out."""
    differences = np.minimum(np.abs(first - second), _MAX_GENE_DIFFERENCE)
    total_difference = differences.sum(axis=-1, dtype=np.int16)
    shared_rest_count = ((first == REST) & (second == REST)).sum(axis=-1, dtype=np.int16)
    compared_count = np.maximum(first.shape[-1] - shared_rest_count, 1)
    return 1 - total_difference / (_MAX_GENE_DIFFERENCE * compared_count)


def compute_note_distance(first: Array, second: Array) -> Array:
    """Return the fraction that differ among the cells (last axis) with an onset in either."""
    has_onset = (first >= 0) | (second >= 0)
    return (has_onset & (first != second)).sum(axis=-1) / np.maximum(has_onset.sum(axis=-1), 1)


def sample_fittest_parents(fitness: Array, rng: Rng) -> Array:
    """Return random indices among the fittest members, in the shape of `fitness` (context, member).

    Members of equal fitness are copies of one melody, and count once.
    """
    context_count, member_count = fitness.shape
    contexts = np.arange(context_count)[:, None]
    ranked = np.argsort(-fitness, axis=1, kind="stable")
    is_copy = np.diff(fitness[contexts, ranked], axis=1, prepend=np.inf) == 0
    ranked = ranked[contexts, np.argsort(is_copy, axis=1, kind="stable")]
    parent_count = max(member_count // _TRUNCATION_DIVISOR, 2)
    return ranked[contexts, rng.integers(parent_count, size=fitness.shape)]


def select_by_crowding(parents: Array, children: Array, fitness: Array, rng: Rng) -> Array:
    """Each child competes with the more similar of its two parents, and the fitter survives."""
    member_count = parents.shape[1]
    members, mates = np.arange(member_count), get_mate_rows(member_count)
    mate_child_similarity = compute_similarity(parents, children[:, mates])
    swap_gain = mate_child_similarity - compute_similarity(parents, children)
    rivals = member_count + np.where(swap_gain + swap_gain[:, mates] > 0, mates, members)
    is_child_fitter = np.take_along_axis(fitness, rivals, axis=1) > fitness[:, :member_count]
    return np.where(is_child_fitter, rivals, members)


def select_fittest(parents: Array, children: Array, fitness: Array, rng: Rng) -> Array:
    """The fittest of the parents and children together survive."""
    return np.argsort(-fitness, axis=1, kind="stable")[:, : parents.shape[1]]


def select_by_sharing(parents: Array, children: Array, fitness: Array, rng: Rng) -> Array:
    """Fitness sharing: fitness is reduced in a crowded niche. The fittest always survives."""
    genes = np.concatenate([parents, children], axis=1)
    sample = rng.permutation(genes.shape[1])[:_NICHE_SAMPLE_SIZE]
    # Shape (context, member, sampled member).
    distances = compute_note_distance(genes[:, :, None], genes[:, None, sample])
    sharing = np.maximum(1 - distances / _NICHE_RADIUS, 0)
    sharing[:, sample, np.arange(len(sample))] = 0  # no melody shares with itself
    shared_fitness = fitness / (1 + sharing.mean(axis=2))
    shared_fitness[np.arange(len(fitness)), fitness.argmax(axis=1)] = np.inf
    return select_fittest(parents, children, shared_fitness, rng)


def select_by_roulette(parents: Array, children: Array, fitness: Array, rng: Rng) -> Array:
    """Sample with replacement, in proportion to the fitness above the lowest."""
    weights = fitness - fitness.min(axis=1, keepdims=True) + _MIN_ROULETTE_WEIGHT
    cumulative_weights = np.cumsum(weights, axis=1, dtype=float)
    samples = rng.random(parents.shape[:2]) * cumulative_weights[:, -1:]
    return np.array([*map(np.searchsorted, cumulative_weights, samples)])


# Keyed by the value of `selection` in a preset.
SELECTION_OPERATORS: dict[str, Callable[[Array, Array, Array, Rng], Array]] = {
    "truncation": select_fittest,  # of the children of `sample_fittest_parents`
    "crowding": select_by_crowding,
    "sharing": select_by_sharing,
    "deterministic": select_fittest,
    "proportional": select_by_roulette,
}
