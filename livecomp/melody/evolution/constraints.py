"""The repair operator, which enforces a request's hard constraints on every genome."""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.evolution.cadence import CadenceRepair
from livecomp.melody.evolution.initialization_spec import GenomeTemplate
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.encoding import (
    HOLD,
    REST,
    UNASSIGNED_PITCH,
    clip_pitches,
)
from livecomp.melody.genome.pitch_roles import NEAREST_CHORD_TONE, PITCH_COUNT
from livecomp.melody.genome.quantization import genome_from_notes
from livecomp.melody.request import PhraseRequest

_MIN_FINAL_PITCH = 36


class _Ending(NamedTuple):
    """The last note of a closing phrase."""

    start_cell: int
    end_cell: int
    pitch_by_previous_pitch: Array  # (pitch,): the nearest tonic or chord root


class ConstraintRepair:
    """Enforces the existing notes, the pitch range, the cadence, and the first and last notes.

    `register` is the target mean pitch. `existing_genome` and `is_fixed` have shape (cell,);
    `is_fixed` is True outside the request's editable range.
    """

    def __init__(self, request: PhraseRequest, tables: ContextTables, register: int) -> None:
        grid = tables.grid
        self._request = request
        self._register = register
        self._min_pitch = request.effective_min_pitch
        self._max_pitch = request.effective_max_pitch
        start_cell, end_cell = map(grid.tick_to_cell, request.effective_editable_range)
        cells = np.arange(grid.genome_length)
        self.is_fixed = (cells < start_cell) | (cells >= end_cell)
        self.existing_genome = genome_from_notes(request.existing_notes, grid)

        onset_cells = np.flatnonzero(~tables.is_onset_forbidden[0] & ~self.is_fixed)
        self._opening_pitch = None
        if request.is_opening and len(onset_cells) and onset_cells[0] == 0:
            chord_tone = tables.get_neighbors(np.array(0), np.array(register), NEAREST_CHORD_TONE)
            self._opening_pitch = int(chord_tone)
        self._ending = self._plan_ending(tables, onset_cells) if request.is_closing else None
        self._cadence = None
        if request.cadence and not request.is_closing:
            self._cadence = CadenceRepair(request, grid)

    def get_editable_genome(self) -> Array:
        """Return the existing genes (cell,) within the editable range, and HOLD elsewhere."""
        return np.where(self.is_fixed, HOLD, self.existing_genome)

    def build_template(self, melody_count: int) -> GenomeTemplate:
        """Return the genes that each of `melody_count` new genomes must have."""
        genome, is_fixed = self.existing_genome, self.is_fixed
        if self._request.keep_rhythm:
            genome = np.where((genome >= 0) & ~is_fixed, UNASSIGNED_PITCH, genome)
            is_fixed = np.ones_like(is_fixed)
        repetitions = (melody_count, 1)
        return GenomeTemplate(np.tile(genome, repetitions), np.tile(is_fixed, repetitions))

    def repair_genes(self, genes: Array) -> Array:
        """Return `genes` (melody, cell) with every constraint met. May modify its argument."""
        existing_genome = self.existing_genome
        if self._request.keep_rhythm:
            genes = np.where((existing_genome >= 0) & (genes >= 0), genes, existing_genome)
        self._restore_fixed_genes(genes)  # the cadence and the ending depend on them
        if self._opening_pitch:
            _insert_opening_note(genes, self._opening_pitch)
        if self._cadence:
            self._cadence.repair_genes(genes)
        is_too_high = genes > self._max_pitch
        genes[is_too_high] = self._max_pitch - (self._max_pitch - genes[is_too_high]) % 12
        if self._min_pitch:
            is_too_low = (genes >= 0) & (genes < self._min_pitch)
            octaves_up = (self._min_pitch - genes[is_too_low] + 11) // 12
            genes[is_too_low] += octaves_up * 12
        if self._ending:
            self._write_ending(genes, self._ending)
        self._restore_fixed_genes(genes)
        return genes

    def _restore_fixed_genes(self, genes: Array) -> None:
        if self._request.editable_range:
            genes[:, self.is_fixed] = self.existing_genome[self.is_fixed]

    def _plan_ending(self, tables: ContextTables, onset_cells: Array) -> _Ending | None:
        """Start the last note as early as `onset_cells` allow in the last chord's last bar."""
        grid = tables.grid
        spans = reversed(self._request.window.harmony)
        last_span = next((span for span in spans if span.chord), None)
        if last_span is None or last_span.chord is None:
            return None
        end_cell = grid.tick_to_cell(last_span.end)
        last_change_cell = np.flatnonzero(tables.is_chord_change[0]).max(initial=0)
        last_bar_cell = (end_cell - 1) // grid.cells_per_bar * grid.cells_per_bar
        is_in_range = (onset_cells >= max(last_change_cell, last_bar_cell)) & (
            onset_cells < end_cell
        )
        candidates = onset_cells[is_in_range]
        if not len(candidates):
            return None
        on_pulse_candidates = candidates[grid.phase_by_cell[candidates] == 0]
        start_cell = on_pulse_candidates[0] if len(on_pulse_candidates) else candidates[0]

        chord, tonic = last_span.chord, last_span.key.tonic
        pitch_class = tonic if tonic in chord.pitch_classes[:3] else chord.root
        previous_pitch = np.arange(PITCH_COUNT)
        pitch = previous_pitch + (pitch_class - previous_pitch + 6) % 12 - 6
        is_too_low = pitch < max(self._min_pitch, _MIN_FINAL_PITCH)
        pitch += 12 * is_too_low - 12 * (pitch > self._max_pitch)
        return _Ending(int(start_cell), end_cell, clip_pitches(pitch))

    def _write_ending(self, genes: Array, ending: _Ending) -> None:
        """The last note follows the note before it; failing that, its own pitch or the register."""
        cell = ending.start_cell
        is_onset = genes[:, : cell + 1] >= 0
        is_onset[:, cell] &= ~is_onset[:, :cell].any(axis=1)
        previous_cell = (is_onset * np.arange(cell + 1)).argmax(axis=1)
        previous_gene = genes[np.arange(len(genes)), previous_cell]
        previous_pitch = np.where(previous_gene >= 0, previous_gene, self._register)
        genes[:, cell] = ending.pitch_by_previous_pitch[previous_pitch]
        genes[:, cell + 1 : ending.end_cell] = HOLD
        genes[:, ending.end_cell :] = REST


def _insert_opening_note(genes: Array, opening_pitch: int) -> None:
    """Give each genome that starts with a rest `opening_pitch`, within an octave up or down.

    The octave is the one nearest to the genome's first note.
    """
    starts_silent = genes[:, 0] < 0
    first_gene = genes[np.arange(len(genes)), (genes >= 0).argmax(axis=1)]
    first_pitch = np.where(first_gene >= 0, first_gene, opening_pitch)[starts_silent]
    octave_shift = np.rint((first_pitch - opening_pitch) / 12).clip(-1, 1)
    genes[starts_silent, 0] = opening_pitch + 12 * octave_shift
