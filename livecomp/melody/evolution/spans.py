"""Random spans of whole pulses, which `splice` and `resample` replace."""

import numpy as np

from livecomp.melody.arrays import Array, Rng, sample_indices
from livecomp.melody.genome.metric_grid import MetricGrid

_MIN_SPAN_PULSES = 2
_MAX_SPAN_BARS = 1.5
_REPEAT_LAG_BARS = 2
_REPEAT_PROBABILITY = 0.4  # of masking the span one lag later too, so that a motif can return


def sample_span_masks(grid: MetricGrid, is_fixed: Array, melody_count: int, rng: Rng) -> Array:
    """Return a mask (melody, cell) within the cells where `is_fixed` (cell,) is False."""
    editable_pulses = np.flatnonzero(np.bincount(grid.pulse_by_cell[:-1][~is_fixed[:-1]]))
    if not len(editable_pulses):
        return np.zeros((melody_count, grid.genome_length), bool)
    max_length = max(int(_MAX_SPAN_BARS * grid.pulses_per_bar), _MIN_SPAN_PULSES)
    length = rng.integers(_MIN_SPAN_PULSES, max_length + 1, melody_count)
    start = rng.choice(editable_pulses, melody_count) - sample_indices(length, rng)
    offset = np.arange(grid.pulse_by_cell[-1] + 1) - start[:, None]  # (melody, pulse)
    is_repeated = rng.random((melody_count, 1)) < _REPEAT_PROBABILITY
    lag_pulses = _REPEAT_LAG_BARS * grid.pulses_per_bar
    offset = np.where(is_repeated & (offset > 0), offset % lag_pulses, offset)
    return ((offset >= 0) & (offset < length[:, None])).take(grid.pulse_by_cell, axis=1) & ~is_fixed
