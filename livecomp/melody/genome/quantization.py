"""Quantization of played notes, in ticks, to the cells of a metric grid."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from livecomp.melody.arrays import Array, get_next
from livecomp.melody.genome.encoding import encode_notes
from livecomp.melody.genome.metric_grid import (
    EIGHTH_CELLS,
    QUARTER_CELLS,
    SEXTUPLET_CELLS,
    SIXTEENTH_CELLS,
    TICKS_PER_CELL,
    MetricGrid,
)
from livecomp.theory.pitch import Note

_MAX_EARLY_CELLS = 1.5  # a note this far before the window still counts as its first

# Terms of the quantization error, in cells.
_SEXTUPLET_MARGIN = 0.3  # by which sextuplets must fit better than sixteenths
_COLLISION_ERROR = 3  # for each note that is lost because it falls on another's cell
_LONE_SEXTUPLET_ERROR = 0.8  # for each of the offsets below, in a pulse of one or two notes
_LONE_SEXTUPLET_OFFSETS = (2, 10)


def quantize_notes(notes: Iterable[Note], grid: MetricGrid) -> list[Note]:
    """Return a monophonic line with `start` and `length` in cells.

    Each pulse is quantized to sixteenths unless sextuplets fit it clearly better. Of the notes
    that fall on one cell, the earliest is kept, and of simultaneous notes the highest.
    """
    bar_ticks, cells_per_bar = grid.meter.bar_ticks, grid.cells_per_bar
    pulse_by_cell, pulse_starts = grid.pulse_by_cell.tolist(), grid.pulse_starts.tolist()

    def get_position_cells(note: Note) -> float:
        return note.start // bar_ticks * cells_per_bar + note.start % bar_ticks / TICKS_PER_CELL

    def get_pulse(note: Note) -> int:
        """A note up to one cell early belongs to the next pulse."""
        return pulse_by_cell[min(max(int(get_position_cells(note) + 1), 0), grid.cell_count)]

    window_notes = sorted(
        (note for note in notes if -_MAX_EARLY_CELLS <= get_position_cells(note) < grid.cell_count),
        key=lambda note: (note.start, -note.pitch),
    )
    line: list[Note] = []
    for pulse, group in groupby(window_notes, get_pulse):
        if pulse == grid.pulse_count:
            break
        pulse_notes = list(group)
        offsets = [get_position_cells(note) - pulse_starts[pulse] for note in pulse_notes]
        step_cells = _choose_step_cells(offsets, grid.pulse_lengths[pulse])
        for note, offset in zip(pulse_notes, offsets, strict=True):
            start = max(pulse_starts[pulse] + round(offset / step_cells) * step_cells, 0)
            if start < grid.cell_count and (not line or start > line[-1].start):
                line.append(Note(start, max(round(note.length / TICKS_PER_CELL), 1), note.pitch))
    next_starts = [note.start for note in line[1:]] + [grid.cell_count]
    return [
        Note(note.start, min(note.length, next_start - note.start), note.pitch)
        for note, next_start in zip(line, next_starts, strict=False)
    ]


def _choose_step_cells(offsets: list[float], pulse_length: int) -> int:
    """Return the subdivision of a pulse whose onsets are `offsets` cells from its start."""
    if pulse_length != QUARTER_CELLS:
        return SIXTEENTH_CELLS
    sextuplet_error = _compute_quantization_error(offsets, SEXTUPLET_CELLS) + _SEXTUPLET_MARGIN
    sixteenth_error = _compute_quantization_error(offsets, SIXTEENTH_CELLS)
    return SEXTUPLET_CELLS if sextuplet_error < sixteenth_error else SIXTEENTH_CELLS


def _compute_quantization_error(offsets: list[float], step_cells: int) -> float:
    """Return the mean error in cells of rounding `offsets` to multiples of `step_cells`."""
    cells = [round(offset / step_cells) * step_cells for offset in offsets]
    error = sum(abs(cell - offset) for cell, offset in zip(cells, offsets, strict=True))
    collision_count = len(cells) - len(set(cells))
    lone_count = sum(cell in _LONE_SEXTUPLET_OFFSETS for cell in cells) if len(cells) < 3 else 0
    total = error + _COLLISION_ERROR * collision_count + _LONE_SEXTUPLET_ERROR * lone_count
    return total / len(cells)


def close_short_gaps(start: Array, length: Array, cell_count: int) -> Array:
    """Return written lengths (note, melody): a gap under an eighth is articulation, not a rest."""
    inter_onset = get_next(start, cell_count) - start
    return np.where((inter_onset - length < EIGHTH_CELLS) & (length > 0), inter_onset, length)


def genome_from_notes(notes: Iterable[Note], grid: MetricGrid) -> Array:
    """Return one genome (cell,) for played `notes`, omitting those that start outside `grid`."""
    rows = [(note.start, note.length, note.pitch) for note in quantize_notes(notes, grid)]
    padding_row = (grid.cell_count, 0, 0)
    start, length, pitch = np.array([*rows, padding_row]).T[:, :, None]
    written_length = close_short_gaps(start, length, grid.cell_count)
    return encode_notes(start, written_length, pitch, grid.genome_length)[0]
