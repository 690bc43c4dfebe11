"""Detection of repetition within a melody, and between a melody and its history."""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, get_previous
from livecomp.melody.features.note_attributes import NoteAttributes
from livecomp.melody.features.reductions import count_notes
from livecomp.melody.genome.history import LAG_BARS
from livecomp.melody.genome.note_codes import (
    TRIGRAM_HASH_COUNT,
    encode_bigrams,
    encode_trigrams,
    hash_trigrams,
)


class NgramMatches(NamedTuple):
    """Repeated n-grams of intervals and of durations. A bigram spans 3 notes; a trigram, 4."""

    # Shape (melody,): how many n-grams equal an earlier one in the same melody.
    interval_bigram_repeats: Array
    interval_trigram_repeats: Array
    duration_bigram_repeats: Array
    duration_trigram_repeats: Array
    # Shape (note, melody): whether the trigram that ends at a note occurs in the recent history.
    has_recent_interval_trigram: Array
    has_recent_duration_trigram: Array


class LagMatches(NamedTuple):
    """Each note compared with the cell one lag earlier. Masks have shape (note, melody)."""

    has_same_onset: Array
    has_similar_interval: Array  # and the same onset
    has_same_pitch: Array  # and the same onset
    mean_note_count: Array  # (melody,): of the melody and of the passage that it is compared with


def find_ngram_matches(notes: NoteAttributes) -> NgramMatches:
    history = notes.tables.history
    duration_class = get_previous(notes.duration_class)  # like an interval, it leads into the note
    interval_trigrams = encode_trigrams(notes.interval_class)
    duration_trigrams = encode_trigrams(duration_class)

    def find_in_history(has_trigram: Array, trigrams: Array) -> Array:
        flat_indices = notes.context_indices * TRIGRAM_HASH_COUNT + hash_trigrams(trigrams)
        is_found = has_trigram.take(flat_indices)
        is_found[:3] = False
        return is_found

    # Shape (n-gram type, note, melody). Code 0 marks padding and incomplete n-grams.
    codes = np.array([
        encode_bigrams(notes.interval_class), interval_trigrams,
        encode_bigrams(duration_class), duration_trigrams,
    ])  # fmt: skip
    codes = (codes + np.int16(1)) * notes.is_note
    codes[:, :2] = 0
    codes[1::2, 2] = 0
    repeats = _count_duplicates(codes)
    return NgramMatches(
        interval_bigram_repeats=repeats[0],
        interval_trigram_repeats=repeats[1],
        duration_bigram_repeats=repeats[2],
        duration_trigram_repeats=repeats[3],
        has_recent_interval_trigram=find_in_history(
            history.has_interval_trigram, interval_trigrams
        ),
        has_recent_duration_trigram=find_in_history(
            history.has_duration_trigram, duration_trigrams
        ),
    )


def _count_duplicates(codes: Array) -> Array:
    """Count the positive `codes` (type, note, melody) that equal another along the note axis."""
    # numpy sorts fastest along a contiguous int32 axis.
    sorted_codes = np.sort(codes.transpose(0, 2, 1).astype(np.int32, order="C")).transpose(0, 2, 1)
    sorted_codes = np.ascontiguousarray(sorted_codes, np.int16)
    return count_notes((sorted_codes[:, 1:] == sorted_codes[:, :-1]) & (sorted_codes[:, 1:] > 0))


def find_lag_matches(notes: NoteAttributes) -> dict[int, LagMatches]:
    """Return the matches for each of LAG_BARS."""
    history, grid = notes.tables.history, notes.grid
    # The flat index of each onset into the genes, and into the history if it were extended.
    gene_indices = notes.start_index + notes.melody_indices * grid.genome_length
    history_indices = notes.start_index + (notes.context_indices + 1) * history.cell_count
    interval_by_cell = np.zeros(notes.genes.shape, np.int8)
    interval_by_cell.reshape(-1)[gene_indices] = notes.interval
    direction = np.sign(notes.interval)

    matches = {}
    for lag_bars in LAG_BARS:
        lag_cells = lag_bars * grid.cells_per_bar
        earlier_count = history.count_notes_at_lag(lag_bars, grid.bar_count)[notes.context_indices]
        earlier_indices = history_indices - lag_cells
        earlier_gene = history.genes.take(earlier_indices, mode="clip")
        earlier_interval = history.intervals.take(earlier_indices, mode="clip")
        if lag_bars < grid.bar_count:  # late notes are compared with the melody itself
            is_late = notes.start >= lag_cells
            earlier_indices = gene_indices - lag_cells
            own_gene = notes.genes.take(earlier_indices, mode="clip")
            own_interval = interval_by_cell.take(earlier_indices, mode="clip")
            earlier_gene = np.where(is_late, own_gene, earlier_gene)
            earlier_interval = np.where(is_late, own_interval, earlier_interval)
            earlier_count = earlier_count + count_notes(notes.start < grid.cell_count - lag_cells)
        has_same_onset = earlier_gene >= 0
        is_within_semitone = np.abs(earlier_interval - notes.interval) <= 1
        has_same_direction = np.sign(earlier_interval) == direction
        matches[lag_bars] = LagMatches(
            has_same_onset=has_same_onset,
            has_similar_interval=has_same_onset & is_within_semitone & has_same_direction,
            has_same_pitch=earlier_gene == notes.pitch,
            mean_note_count=(notes.note_count + earlier_count) / 2,
        )
    return matches
