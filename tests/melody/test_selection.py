import numpy as np
import pytest

from livecomp.melody.evolution.selection import (
    SELECTION_OPERATORS,
    compute_similarity,
    sample_fittest_parents,
)
from livecomp.melody.genome.encoding import HOLD, REST
from tests.melody.builders import build_genome, create_rng

LOW = build_genome("C4 " * 16)
HIGH = build_genome("C5:.5 " * 32)


def select_survivors(name, parents, children, fitness):
    """Return the survivors of a single context, as indices into `parents + children`."""
    arrays = np.array([parents]), np.array([children]), np.array([fitness])
    return SELECTION_OPERATORS[name](*arrays, create_rng())[0].tolist()


def test_similarity_caps_differences_and_ignores_shared_rests():
    first, second = np.array([[60, HOLD, 64, REST, 70], [62, 65, 64, REST, 60]], np.int8)
    assert compute_similarity(first, second) == 1 - (2 + 4 + 0 + 4) / 16


def test_crowding_compares_each_child_with_the_more_similar_parent():
    assert select_survivors("crowding", [LOW, HIGH], [HIGH, LOW], [0.9, 0.2, 0.5, 0.6]) == [0, 2]


@pytest.mark.parametrize(("name", "expected"), [("deterministic", [0, 1]), ("sharing", [0, 3])])
def test_only_sharing_keeps_a_distinct_melody_of_lower_fitness(name, expected):
    assert select_survivors(name, [LOW, LOW], [LOW, HIGH], [0.9, 0.89, 0.88, 0.8]) == expected


def test_truncation_breeds_from_the_fittest_sixth_and_counts_copies_once():
    fitness = np.tile([0.9, 0.1, 0.9, 0.9, 0.5, 0.7, *np.linspace(0.2, 0.3, 12)], (20, 1))
    assert set(sample_fittest_parents(fitness, create_rng()).ravel().tolist()) == {0, 5, 4}


def test_proportional_selection_follows_fitness_above_the_minimum():
    genes = np.zeros((2000, 1), np.int8)
    survivors = select_survivors("proportional", genes, genes, [0.1, 0.2, 0.4, 0.1] * 1000)
    counts = np.bincount(np.array(survivors) % 4, minlength=4)
    assert counts / 2000 == pytest.approx([0, 0.25, 0.75, 0], abs=0.03)
