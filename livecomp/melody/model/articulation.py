"""Note lengths as a ratio of the inter-onset interval: a style's rests and its articulation."""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, Rng, get_next
from livecomp.melody.genome.encoding import NoteArrays
from livecomp.melody.genome.metric_grid import TICKS_PER_CELL, MetricGrid, classify_durations
from livecomp.melody.genome.quantization import close_short_gaps

QUANTILE_COUNT = 33
ARTICULATION_PARAMETER_COUNT = 3
_MIN_LENGTH_CELLS = 2

# Nearly irrational multipliers: the fractional part of each product is a deterministic hash.
_DURATION_HASH = 0.618
_PIECE_HASH = 0.4142
_POSITION_HASH = 0.2361
_PITCH_HASH = 0.7321
_DITHER_HASH = 61.8


class ArticulationModel(NamedTuple):
    """Quantiles of length over inter-onset interval, each with shape (duration class, quantile).

    Each corpus phrase has three articulation parameters that select among the quantiles: the mean
    rank, from 0 (staccato) to 1 (legato); the spread of ranks between duration classes; and the
    spread within one class.
    """

    inner_ratios: Array
    last_ratios: Array  # the last note of a window, whose interval runs to the window's end
    legato_ratios: Array  # notes with no written rest after them

    def sample_written_lengths(
        self, notes: NoteArrays, grid: MetricGrid, parameters: Array, rng: Rng
    ) -> Array:
        """Return lengths (note, melody) for legato `notes`, some short enough to leave a rest.

        `parameters` has shape (parameter, melody).
        """
        mean_rank, between_spread, within_spread = parameters
        inter_onset = notes.get_inter_onset_cells(grid.cell_count)
        noise = rng.random(inter_onset.shape) - 0.5
        quantile = _rank_to_quantile(mean_rank + np.hypot(between_spread, within_spread) * noise)
        duration_class = classify_durations(inter_onset)
        ratio = np.where(
            get_next(notes.is_note),
            self.inner_ratios[duration_class, quantile],
            self.last_ratios[duration_class, quantile],
        )
        return close_short_gaps(notes.start, _ratio_to_cells(ratio, inter_onset), grid.cell_count)

    def compute_played_lengths(
        self, notes: NoteArrays, grid: MetricGrid, parameters: Array, piece_index: int
    ) -> Array:
        """Return sounding ticks (note, melody), given one phrase's `parameters` (parameter,).

        The variation is a hash of the corpus piece, duration, pitch and position in the bar, so a
        repeated passage is articulated the same way.
        """
        mean_rank, between_spread, within_spread = parameters
        inter_onset = notes.get_inter_onset_cells(grid.cell_count)
        duration_hash = (inter_onset * _DURATION_HASH + piece_index * _PIECE_HASH) % 1
        bar_offset = notes.start % grid.cells_per_bar
        note_hash = (bar_offset * _POSITION_HASH + notes.pitch * _PITCH_HASH + duration_hash) % 1
        rank = (
            mean_rank + between_spread * (duration_hash - 0.5) + within_spread * (note_hash - 0.5)
        )
        ratio = self.legato_ratios[classify_durations(inter_onset), _rank_to_quantile(rank)]
        is_legato = notes.length == inter_onset
        cells = np.where(is_legato, _ratio_to_cells(ratio, inter_onset), notes.length)
        # The ratios were measured in whole cells. Spread a shortened note's end across its cell.
        dither = (note_hash * _DITHER_HASH % 1 - 0.5) * (is_legato & (cells < inter_onset))
        return np.rint((cells + dither) * TICKS_PER_CELL).astype(int)


def _rank_to_quantile(rank: Array) -> Array:
    return np.rint(np.clip(rank, 0, 1) * (QUANTILE_COUNT - 1)).astype(int)


def _ratio_to_cells(ratio: Array, inter_onset: Array) -> Array:
    length = np.maximum(np.rint(ratio * inter_onset), _MIN_LENGTH_CELLS)
    return np.minimum(length, inter_onset).astype(np.int16)
