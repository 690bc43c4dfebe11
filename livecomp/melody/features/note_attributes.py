"""The attributes of each note of a batch, relative to its neighbors, the meter and the chords."""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, get_next, get_previous
from livecomp.melody.features.surprisal import LONG_NOTE_SALIENCE, SALIENCE_COUNT
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.metric_grid import (
    DURATION_CLASS_COUNT,
    ON_BEAT,
    QUARTER_CELLS,
    classify_durations,
)
from livecomp.melody.genome.note_codes import (
    INTERVAL_CLASS_COUNT,
    classify_intervals,
    compute_intervals,
    encode_bigrams,
)
from livecomp.melody.genome.pitch_roles import (
    CHORD_FLAGS_MASK,
    IN_CHORD,
    get_chord_degrees,
    get_key_degrees,
)


class SurprisalLookup(NamedTuple):
    """Each note's entry in one surprisal table. Both arrays have shape (note, melody)."""

    flat_indices: Array
    is_counted: Array


class NoteAttributes:
    """Arrays of shape (note, melody) unless stated. Times are in cells, intervals in semitones.

    Padding rows hold arbitrary values, so a reduction must first be masked with `is_note`.
    """

    def __init__(self, batch: GenomeBatch) -> None:
        notes = batch.notes
        self.genes = batch.genes  # (melody, cell)
        self.tables = batch.tables
        self.grid = batch.grid
        self.table_indices = batch.table_indices

        # Shape (melody,).
        self.context_indices = batch.context_indices
        self.melody_indices = np.arange(batch.size)
        self.last_note_indices = np.maximum(notes.note_counts - 1, 0)
        self.note_count = notes.note_counts.astype(np.float32)
        self.interval_count = np.maximum(self.note_count - 1, 0)

        self.is_note = notes.is_note
        self.has_previous = get_previous(self.is_note, False) & self.is_note
        self.has_next = get_next(self.is_note, False)

        self.pitch = notes.pitch
        self.interval = compute_intervals(notes)  # from the previous note
        self.interval_size = np.abs(self.interval)
        self.interval_class = classify_intervals(self.interval)

        self.start = notes.start
        self.start_index = notes.start.astype(np.intp)  # `take` is faster with this dtype
        self.length = notes.length
        self.end = notes.end
        self.inter_onset = notes.get_inter_onset_cells(self.grid.cell_count)
        self.duration_class = classify_durations(self.inter_onset)
        self.is_long = self.inter_onset >= QUARTER_CELLS
        self.strength = self.grid.strength_by_cell.take(self.start_index)
        self.is_on_beat = self.strength >= ON_BEAT
        self.salience = np.where(self.is_long, np.int16(LONG_NOTE_SALIENCE), self.is_on_beat)

        self.roles = self.tables.get_roles(self.table_indices, self.pitch)
        self.is_chord_tone = (self.roles & IN_CHORD) > 0
        self.chord_degree = get_chord_degrees(self.roles)
        self.key_degree = get_key_degrees(self.roles)

    def get_surprisal_indices(self) -> dict[str, SurprisalLookup]:
        """Return the lookups for each field of `SurprisalTables` that is indexed by note."""
        quality = self.tables.chord_quality.take(self.table_indices).astype(np.int16)
        chord_row = quality * SALIENCE_COUNT + self.salience

        is_minor_key = self.tables.is_minor_key.take(self.table_indices).astype(np.int16)
        key_row = is_minor_key * 12 + get_previous(self.key_degree)

        resolution_row = (self.roles & CHORD_FLAGS_MASK) * SALIENCE_COUNT + self.salience
        next_interval_class = get_next(self.interval_class)

        phase = self.grid.phase_by_cell.astype(np.int16).take(self.start_index)
        previous_duration_class = get_previous(self.duration_class, DURATION_CLASS_COUNT - 1)
        rhythm_row = phase * DURATION_CLASS_COUNT + previous_duration_class
        return {
            "contour": SurprisalLookup(encode_bigrams(self.interval_class), self.has_previous),
            "chord": SurprisalLookup(chord_row * 12 + self.chord_degree, self.is_note),
            "key": SurprisalLookup(key_row * 12 + self.key_degree, self.is_note),
            "resolution": SurprisalLookup(
                resolution_row * INTERVAL_CLASS_COUNT + next_interval_class, self.has_next
            ),
            "rhythm": SurprisalLookup(
                rhythm_row * DURATION_CLASS_COUNT + self.duration_class, self.is_note
            ),
        }
