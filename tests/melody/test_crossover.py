import numpy as np

from livecomp.melody.evolution.crossover import CROSSOVER_OPERATORS
from livecomp.melody.genome.metric_grid import get_metric_grid
from livecomp.timing.meter import COMMON_TIME
from tests.melody.builders import build_genome, create_rng, decode_melodies


def cross_melodies(name, first_text, second_text):
    parents = np.array([build_genome(first_text), build_genome(second_text)])
    grid = get_metric_grid(COMMON_TIME, 4)
    return decode_melodies(CROSSOVER_OPERATORS[name](parents, np.array([True]), grid, create_rng()))


def test_one_point_crossover_swaps_tails():
    first, second = cross_melodies("one-point", "C4 " * 16, "G4 " * 16)
    cut_index = (first.pitch == 60).sum()
    assert 0 < cut_index < 16
    assert first.pitch.tolist() == [60] * cut_index + [67] * (16 - cut_index)
    assert second.pitch.tolist() == [67] * cut_index + [60] * (16 - cut_index)


def test_intermediate_crossover_takes_the_mean_pitch():
    children = cross_melodies("intermediate", "C4 " * 16, "E4:16")
    assert [child.pitch.tolist() for child in children] == [[62] * 16, [62]]
