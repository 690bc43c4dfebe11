"""The input of every feature formula."""

import numpy as np

from livecomp.melody.arrays import Array, get_next, get_previous
from livecomp.melody.features.note_attributes import NoteAttributes
from livecomp.melody.features.reductions import (
    compute_mean_and_deviation,
    count_distinct,
    count_notes,
    sum_notes,
)
from livecomp.melody.features.repetition import find_lag_matches, find_ngram_matches
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.note_codes import hash_bar_rhythms
from livecomp.melody.genome.pitch_roles import PITCH_COUNT

MAX_STEP_SEMITONES = 2  # a wider interval is a skip or a leap


class FeatureTerms(NoteAttributes):
    """Note attributes, plus the intermediate values that more than one feature uses."""

    def __init__(self, batch: GenomeBatch, surprisal: SurprisalTables) -> None:
        super().__init__(batch)
        self.surprisal = surprisal
        self._surprisal_lookups = self.get_surprisal_indices()
        self.history = self.tables.history
        self.ngram_matches = find_ngram_matches(self)
        self.lag_matches = find_lag_matches(self)

        # Shape (note, melody).
        self.pitch_class = self.pitch - self.pitch // 12 * 12  # faster than `% 12`
        self.is_step = (self.interval_size <= MAX_STEP_SEMITONES) & (self.interval_size > 0)
        self.is_rising = self.interval > 0
        self.is_falling = self.interval < 0
        self.was_rising = get_previous(self.is_rising)
        self.was_falling = get_previous(self.is_falling)
        self.is_turn = (self.is_rising & self.was_falling) | (self.is_falling & self.was_rising)
        self.is_inner_tension = ~self.is_chord_tone & self.has_next  # a non-chord tone, not last
        self.next_interval_size = get_next(self.interval_size)
        self.rest_cells = self.inter_onset - self.length  # the silence after each note
        cells_to_change = self.tables.cells_to_change.take(self.table_indices)
        self.is_held_over_change = self.length > cells_to_change
        reaches_change = self.inter_onset >= cells_to_change
        self.is_first_on_chord = get_previous(reaches_change, False) & self.is_note

        # Shape (bar, melody).
        self.bar_rhythm_hashes = hash_bar_rhythms(
            self.start, self.grid.cells_per_bar, self.grid.bar_count
        )

        # Shape (melody,).
        self.note_divisor = np.maximum(self.note_count, 1)
        self.mean_pitch, self.pitch_deviation = compute_mean_and_deviation(
            self.pitch, self.is_note, self.note_divisor
        )
        self.max_pitch = self.pitch.max(axis=0)
        pitch_with_high_padding = self.pitch + ~self.is_note * np.int16(PITCH_COUNT)
        self.min_pitch = np.minimum(pitch_with_high_padding.min(axis=0), self.max_pitch)
        self.distinct_pitch_count = count_distinct(self.pitch & 31, self.is_note)
        self.sounding_cells = sum_notes(self.length)
        self.sounding_cells_divisor = np.maximum(self.sounding_cells, 1)
        self.first_on_chord_count = count_notes(self.is_first_on_chord)
        self.has_recent_notes = self.history.has_recent_notes[self.context_indices]
        self.change_count = self.tables.change_counts[self.context_indices]
        self.chord_cell_count = self.tables.chord_cell_counts[self.context_indices]

    def compute_mean_surprisal(self, table_name: str, table: Array) -> Array:
        """Return the mean nats per note in `table`, the field `table_name` of `surprisal`."""
        flat_indices, is_counted = self._surprisal_lookups[table_name]
        total = (table.take(flat_indices) * is_counted).sum(axis=0)
        return total / np.maximum(count_notes(is_counted), 1)
