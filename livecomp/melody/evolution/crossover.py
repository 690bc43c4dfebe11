"""The paper's two crossover operators.

Rows 0 and 1 of `genes` (melody, cell) are mates, then rows 2 and 3, and so on. `is_crossed` has
shape (pair,). Each operator returns new genes, with each child in the row of one of its parents.
"""

from collections.abc import Callable

import numpy as np

from livecomp.melody.arrays import Array, Rng
from livecomp.melody.genome.encoding import HOLD
from livecomp.melody.genome.metric_grid import MetricGrid


def get_mate_rows(row_count: int) -> Array:
    return np.arange(row_count) ^ 1


def cross_at_one_point(genes: Array, is_crossed: Array, grid: MetricGrid, rng: Rng) -> Array:
    """Each crossed pair swaps all genes from a random pulse to the end."""
    cut_cells = grid.pulse_starts[rng.integers(1, max(grid.pulse_count, 2), len(is_crossed))]
    cut_cells = np.repeat(np.where(is_crossed, cut_cells, grid.genome_length), 2).astype(np.int16)
    is_swapped = np.arange(grid.genome_length, dtype=np.int16) >= cut_cells[:, None]
    return genes + is_swapped * (genes[get_mate_rows(len(genes))] - genes)  # faster than np.where


def cross_to_mean_pitch(genes: Array, is_crossed: Array, grid: MetricGrid, rng: Rng) -> Array:
    """Each note of a crossed row moves halfway to the pitch that its mate sounds at that time."""
    latest_event = np.maximum.accumulate((genes != HOLD) * np.arange(grid.genome_length), axis=1)
    sounding_gene = np.take_along_axis(genes, latest_event, axis=1)
    mate_gene = sounding_gene[get_mate_rows(len(genes))].astype(np.int16)
    is_averaged = (genes >= 0) & (mate_gene >= 0) & np.repeat(is_crossed, 2)[:, None]
    random_rounding = rng.integers(2, size=genes.shape)
    mean_pitch = (genes + mate_gene + random_rounding) // 2
    return np.where(is_averaged, mean_pitch, genes).astype(np.int8)


# Keyed by the value of `crossover` in a preset.
CROSSOVER_OPERATORS: dict[str, Callable[[Array, Array, MetricGrid, Rng], Array]] = {
    "one-point": cross_at_one_point,
    "intermediate": cross_to_mean_pitch,
}
