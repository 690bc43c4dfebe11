"""The `splice` crossover: replaces a span of a melody with the same span of another.

The donor is usually a founder: a member of the first population, which the sequence model sampled
for the same chords and target. A child is therefore made of idiomatic passages, as after
`resample`, but costs no pass through the model.
"""

import numpy as np

from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.spans import sample_span_masks
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.metric_grid import MetricGrid

_DONOR_SAMPLE_SIZE = 8  # the one whose pitches at the cuts are nearest to the parent's is used
_MATE_PROBABILITY = 0.3  # of taking the span from another parent, which combines their gains


class Splicer:
    """`founders` has shape (melody, cell), in `context_count` groups of equal size."""

    def __init__(self, founders: Array, context_count: int, grid: MetricGrid) -> None:
        self._founders = founders
        self._group_size = len(founders) // context_count
        self._grid = grid
        self._cut_cells = grid.pulse_starts[1:-1]
        self._founder_pitches = self._find_pitches_before_cuts(founders)

    def splice_spans(self, batch: GenomeBatch, mates: Array, is_fixed: Array, rng: Rng) -> Array:
        """Return one child for each melody. `mates` has the shape of `batch.genes`."""
        is_masked = sample_span_masks(self._grid, is_fixed, batch.size, rng)
        is_cut = is_masked[:, self._cut_cells] != is_masked[:, self._cut_cells - 1]
        rows = rng.integers(self._group_size, size=(_DONOR_SAMPLE_SIZE, batch.size))
        rows += batch.context_indices * self._group_size
        differences = self._founder_pitches[rows] - self._find_pitches_before_cuts(batch.genes)
        best = (np.abs(differences) * is_cut).sum(axis=2).argmin(axis=0)
        donors = self._founders[rows[best, np.arange(batch.size)]]
        uses_mate = rng.random(batch.size) < _MATE_PROBABILITY
        donors[uses_mate] = mates[uses_mate]
        return np.where(is_masked, donors, batch.genes)

    def _find_pitches_before_cuts(self, genes: Array) -> Array:
        """Return the last pitch before each cut, or 0 if none, shape (melody, cut)."""
        cells = np.arange(genes.shape[1], dtype=np.int16)
        last_onsets = np.maximum.accumulate((genes >= 0) * cells, axis=1)[:, self._cut_cells - 1]
        return np.maximum(genes[np.arange(len(genes))[:, None], last_onsets], 0)
