"""Lookup tables for the melody that precedes a window."""

import numpy as np

from livecomp.melody.arrays import Array, get_previous
from livecomp.melody.genome.encoding import REST, NoteArrays, decode_genes
from livecomp.melody.genome.metric_grid import classify_durations
from livecomp.melody.genome.note_codes import (
    TRIGRAM_HASH_COUNT,
    classify_intervals,
    compute_intervals,
    encode_trigrams,
    hash_bar_rhythms,
    hash_trigrams,
)
from livecomp.melody.genome.pitch_roles import PITCH_COUNT

HISTORY_BARS = 16
RECENT_BARS = 4  # the end of the history, which counts as the previous phrase
LAG_BARS = (1, 2, 4, 8)  # the distances at which a melody is compared with earlier music


class HistoryTables:
    """The HISTORY_BARS before each context, given as `genes` (context, cell) with no sentinel."""

    def __init__(self, genes: Array, cells_per_bar: int) -> None:
        context_count, self.cell_count = genes.shape
        contexts = np.arange(context_count)

        # Shape (context, cell). `intervals` has the interval into each onset, and 0 elsewhere.
        self.genes = genes
        notes = _decode_without_sentinel(genes)
        intervals = np.zeros((context_count, self.cell_count + 1), np.int8)
        intervals[contexts, notes.start] = compute_intervals(notes)
        self.intervals = np.ascontiguousarray(intervals[:, :-1])

        # Shape (context, bar).
        self.bar_note_counts = (genes >= 0).reshape(context_count, HISTORY_BARS, -1).sum(axis=2)

        # Everything below describes the last RECENT_BARS only.
        recent_cell_count = RECENT_BARS * cells_per_bar
        recent = self.recent_notes = _decode_without_sentinel(genes[:, -recent_cell_count:])
        recent_intervals = compute_intervals(recent)

        # Shape (context,).
        last_notes = recent.note_counts - 1
        self.has_recent_notes = recent.note_counts > 0
        self.last_pitch = recent.pitch[last_notes, contexts]
        self.last_interval = recent_intervals[last_notes, contexts]
        last_onset = recent.start[last_notes, contexts] * self.has_recent_notes
        self.cells_since_last_onset = recent_cell_count - last_onset
        self.mean_pitch = recent.pitch.sum(axis=0) / np.maximum(recent.note_counts, 1)
        self.max_pitch = recent.pitch.max(axis=0)
        self.min_pitch = np.where(recent.is_note, recent.pitch, PITCH_COUNT).min(axis=0)

        # Shape (bar, context).
        self.bar_rhythm_hashes = hash_bar_rhythms(recent.start, cells_per_bar, RECENT_BARS)

        # Shape (context, trigram hash).
        duration_classes = classify_durations(recent.start - get_previous(recent.start))
        self.has_interval_trigram = _mark_trigrams(classify_intervals(recent_intervals), recent)
        self.has_duration_trigram = _mark_trigrams(duration_classes, recent)

    def count_notes_at_lag(self, lag_bars: int, window_bars: int) -> Array:
        """Count the history notes in a window moved back by `lag_bars`, shape (context,)."""
        end_bar = HISTORY_BARS - max(lag_bars - window_bars, 0)
        return self.bar_note_counts[:, HISTORY_BARS - lag_bars : end_bar].sum(axis=1)


def _decode_without_sentinel(genes: Array) -> NoteArrays:
    return decode_genes(np.concatenate([genes, np.full((len(genes), 1), REST, np.int8)], axis=1))


def _mark_trigrams(classes: Array, notes: NoteArrays) -> Array:
    """Return which trigrams of `classes` (note, context) occur. The first ends at note 3."""
    is_present = np.zeros((len(notes.note_counts), TRIGRAM_HASH_COUNT), bool)
    rows, contexts = np.nonzero(notes.is_note[3:])
    is_present[contexts, hash_trigrams(encode_trigrams(classes)[rows + 3, contexts])] = True
    return is_present
