"""The repair that makes a phrase end as a question or as an answer."""

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.genome.encoding import HOLD
from livecomp.melody.genome.metric_grid import DOTTED_QUARTER_CELLS, EIGHTH_CELLS, MetricGrid
from livecomp.melody.request import Cadence, PhraseRequest
from livecomp.theory.chord import AnalyzedChordSpan

_CADENCE_BARS = 2
_MIN_CADENCE_NOTE_CELLS = DOTTED_QUARTER_CELLS  # to the next onset; a shorter note is a pickup
_HOLD_CELLS = 23  # from just after the last bar's second eighth, to its sixth
_MAX_TONIC_DISTANCE = 4  # semitones


class CadenceRepair:
    """Moves the last long note within the last _CADENCE_BARS of the request's window.

    A closed cadence ends on a tone of the triad, and over the tonic chord on a nearby tonic. If
    there is no long note, one is held through the middle of the last bar. An open cadence ends on
    any pitch but the tonic.
    """

    def __init__(self, request: PhraseRequest, grid: MetricGrid) -> None:
        cadence, window = request.cadence, request.window
        assert cadence is not None
        hold_start = grid.cell_count - grid.cells_per_bar + EIGHTH_CELLS + 1
        has_hold = cadence == "closed" and not request.keep_rhythm
        self._held_cells = slice(
            hold_start, min(hold_start + has_hold * _HOLD_CELLS, grid.cell_count)
        )
        first_cell = max(0, grid.cell_count - _CADENCE_BARS * grid.cells_per_bar)
        self._cells = np.arange(first_cell, grid.cell_count)
        self._shifts = np.zeros((grid.cell_count, 12), np.int8)  # by cell and pitch class
        for span in window.harmony:  # a long note just before a change anticipates its chord
            start_cell = max(0, grid.tick_to_cell(span.start) - EIGHTH_CELLS)
            self._shifts[start_cell:] = [_choose_shift(each, span, cadence) for each in range(12)]

    def repair_genes(self, genes: Array) -> None:
        """Change `genes` (melody, cell) in place."""
        is_long = self._find_long_notes(genes)
        if not (has_long_note := is_long.any(axis=1)).all():
            genes[~has_long_note, self._held_cells] = HOLD
            is_long = self._find_long_notes(genes)
        rows = np.flatnonzero(is_long.any(axis=1))
        cadence_cells = self._cells[-1] - is_long[rows, ::-1].argmax(axis=1)
        genes[rows, cadence_cells] += self._shifts[cadence_cells, genes[rows, cadence_cells] % 12]

    def _find_long_notes(self, genes: Array) -> Array:
        """Return a mask of shape (melody, cell of the last _CADENCE_BARS)."""
        cells, end_cell = self._cells, len(self._shifts)
        is_onset = genes[:, cells[0] : end_cell] >= 0
        next_onsets = np.full(is_onset.shape, end_cell)
        next_onsets[:, :-1] = np.where(is_onset, cells, end_cell)[:, 1:]
        next_onsets = np.minimum.accumulate(next_onsets[:, ::-1], axis=1)[:, ::-1]
        return is_onset & (next_onsets - cells >= _MIN_CADENCE_NOTE_CELLS)


def _choose_shift(pitch_class: int, span: AnalyzedChordSpan, cadence: Cadence) -> int:
    """Return the semitones from `pitch_class` to the nearest pitch that `cadence` allows."""
    tonic = span.key.tonic
    if span.chord is None or (cadence == "open" and pitch_class != tonic):
        return 0
    shifts = {tone: (tone - pitch_class + 6) % 12 - 6 for tone in span.chord.pitch_classes[:3]}
    if cadence == "open":
        shifts.pop(tonic, None)
    elif span.chord.root == tonic and abs(shifts[tonic]) <= _MAX_TONIC_DISTANCE:
        return shifts[tonic]
    return min(shifts.values(), key=abs, default=0)
