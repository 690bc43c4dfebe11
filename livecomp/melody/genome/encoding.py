"""The paper's genome: one gene for each cell, holding a MIDI pitch (an onset), HOLD or REST.

A population is one int8 array of shape (melody, cell). Each genome ends with a sentinel REST, so
that the last note has an end and padding notes have a cell to be written to.
"""

from typing import NamedTuple

import numpy as np

from livecomp.config.melody import MAX_MELODY_PITCH, MIN_MELODY_PITCH
from livecomp.melody.arrays import Array, get_next

HOLD = -1  # the previous note or rest continues
REST = -2  # a rest starts
UNASSIGNED_PITCH = 0  # an onset whose pitch is still to be sampled
MIN_GENE_PITCH, MAX_GENE_PITCH = MIN_MELODY_PITCH, MAX_MELODY_PITCH

_MIN_NOTE_ROWS = 4  # the features compare each note with up to three earlier ones


class NoteArrays(NamedTuple):
    """Decoded melodies. `start`, `length` (both in cells) and `pitch` have shape (note, melody).

    Rows after a melody's last note are padding: they start at the sentinel cell, with length 0
    and pitch 0. Every melody has at least one padding row.
    """

    start: Array
    length: Array
    pitch: Array
    note_counts: Array  # (melody,)

    @property
    def end(self) -> Array:
        return self.start + self.length

    @property
    def is_note(self) -> Array:
        """False for padding."""
        return self.length > 0

    def get_inter_onset_cells(self, cell_count: int) -> Array:
        """Return the cells from each onset to the next, or to the window's end at `cell_count`."""
        return get_next(self.start, cell_count) - self.start


def decode_genes(genes: Array) -> NoteArrays:
    """Return the notes of `genes`, shape (melody, cell)."""
    melody_count, genome_length = genes.shape
    # An event is an onset or the start of a rest. Positions are flat indices into `genes`.
    event_positions = np.flatnonzero(genes != HOLD)
    event_genes = genes.take(event_positions)
    onset_events = np.flatnonzero(event_genes >= 0)
    onset_positions = event_positions.take(onset_events)

    melodies = onset_positions // genome_length
    note_counts = np.bincount(melodies, minlength=melody_count)
    first_onsets = np.cumsum(note_counts) - note_counts
    note_indices = np.arange(len(onset_positions)) - first_onsets.take(melodies)
    output_positions = note_indices * melody_count + melodies

    row_count = max(int(note_counts.max()), _MIN_NOTE_ROWS) + 1
    start, length, pitch = np.zeros((3, row_count, melody_count), np.int16)
    start[:] = genome_length - 1
    start.reshape(-1)[output_positions] = onset_positions - melodies * genome_length
    length.reshape(-1)[output_positions] = event_positions.take(onset_events + 1) - onset_positions
    pitch.reshape(-1)[output_positions] = event_genes.take(onset_events)
    return NoteArrays(start, length, pitch, note_counts)


def encode_notes(start: Array, length: Array, pitch: Array, genome_length: int) -> Array:
    """Return genes (melody, cell) for notes (note, melody) in any order. Length 0 omits a note."""
    melody_count = start.shape[1]
    sentinel = genome_length - 1
    genes = np.full((melody_count, genome_length), HOLD, np.int8)
    genes[:, 0] = REST
    row_offsets = np.arange(melody_count) * genome_length
    start = np.where(length > 0, start, sentinel)
    end = np.minimum(start + np.maximum(length, 0), sentinel)
    genes.reshape(-1)[row_offsets + end] = REST
    genes.reshape(-1)[row_offsets + start] = clip_pitches(pitch)
    genes[:, -1] = REST
    return genes


def notes_from_onsets(is_onset: Array) -> NoteArrays:
    """Return legato notes with UNASSIGNED_PITCH for the mask `is_onset` (melody, cell)."""
    genes = is_onset.astype(np.int8) - np.int8(1)  # True is UNASSIGNED_PITCH; False is HOLD
    genes[:, -1] = REST
    return decode_genes(genes)


def clip_pitches(pitch: Array) -> Array:
    """Limit each pitch to the range MIN_GENE_PITCH to MAX_GENE_PITCH."""
    return np.minimum(np.maximum(pitch, MIN_GENE_PITCH), MAX_GENE_PITCH)
