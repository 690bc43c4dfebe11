"""The context of a melody, as lookup tables: the chords of its window and the music before it.

One `ContextTables` holds any number of contexts with the same metric grid, so that training can
evaluate and evolve thousands of windows in one batch. The phrase generator uses one context.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.genome.history import HISTORY_BARS, LAG_BARS, HistoryTables
from livecomp.melody.genome.metric_grid import OFF_GRID, MetricGrid, get_metric_grid
from livecomp.melody.genome.pitch_roles import (
    IN_CHORD,
    PITCH_COUNT,
    build_pitch_tables,
    classify_chord_quality,
    get_key_degrees,
)
from livecomp.melody.genome.quantization import genome_from_notes
from livecomp.melody.request import ChordWindow
from livecomp.theory.chord import AnalyzedChordSpan, Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note


class WindowContext(NamedTuple):
    """The chords of one window and the HISTORY_BARS before it."""

    harmony: Sequence[AnalyzedChordSpan]
    next_chord: Chord | None
    history_genes: Array  # (history cell,)
    history_chords: Array  # (history cell,), from `encode_chords`
    start_bar: int


class _Harmony(NamedTuple):
    """Everything that determines the roles of the pitches in a cell."""

    chord: Chord | None
    key: Key
    scale_mask: int
    next_chord: Chord | None


class ContextTables:
    """Read-only tables for `contexts`, with shape (context, cell) unless stated.

    A "table index" is a flat index into such a table: `context * grid.genome_length + cell`.
    """

    def __init__(self, grid: MetricGrid, contexts: Sequence[WindowContext]) -> None:
        self.grid = grid
        self.context_count = len(contexts)
        self.start_bars = np.array([context.start_bar for context in contexts])  # (context,)
        history_genes = np.array([context.history_genes for context in contexts])
        self.history = HistoryTables(history_genes, grid.cells_per_bar)

        harmonies, harmony_indices, self.cells_to_change = _index_harmonies(grid, contexts)

        # The pitch tables of all harmonies, end to end, and each cell's offset into them.
        pitch_tables = [build_pitch_tables(*harmony) for harmony in harmonies]
        self._roles = np.array([table.roles for table in pitch_tables])  # (harmony, pitch)
        self._neighbors = np.hstack([table.neighbors for table in pitch_tables])
        self._pitch_table_offsets = harmony_indices * PITCH_COUNT

        chord_attributes = np.array([_describe_chord(harmony) for harmony in harmonies], np.int8)
        (
            self.chord_quality,
            self.is_minor_key,
            self.chord_size,
            self.root_degree,
            self.is_chromatic_chord,
        ) = (column[harmony_indices] for column in chord_attributes.T)
        self.has_chord = self.chord_size > 0
        self.has_chord[:, -1] = False
        self.is_onset_forbidden = ~self.has_chord | (grid.strength_by_cell == OFF_GRID)
        self.is_chord_change = self.has_chord.copy()
        self.is_chord_change[:, 1:] &= self.cells_to_change[:, :-1] == 1

        # Shape (context,). Both are used as divisors, so they are at least 1.
        self.change_counts = np.maximum(self.is_chord_change.sum(axis=1), 1)
        self.chord_cell_counts = np.maximum(self.has_chord.sum(axis=1), 1)

        # Shape (context, cell, pitch class): how many earlier cells have that class in their chord.
        is_chord_tone = (self._roles[:, :12] & IN_CHORD).astype(np.int8)[harmony_indices[:, :-1]]
        self.cumulative_chord_tone_cells = np.zeros((*harmony_indices.shape, 12), np.int16)
        np.cumsum(is_chord_tone, axis=1, out=self.cumulative_chord_tone_cells[:, 1:])

        # Shape (lag, context, cell).
        self.has_same_chord_at_lag = _compare_chords_at_lags(grid, contexts)

    def get_roles(self, table_indices: Array, pitch: Array) -> Array:
        """Return the role bit field of each pitch at its table index; see `pitch_roles.py`."""
        return self._roles.take(self._pitch_table_offsets.take(table_indices) + pitch)

    def get_neighbors(self, table_indices: Array, pitch: Array, neighbor_type: int) -> Array:
        """Return a scale or chord tone near each pitch, such as the NEAREST_SCALE_TONE."""
        midi_pitch = np.minimum(np.maximum(pitch, 0), PITCH_COUNT - 1)
        indices = self._pitch_table_offsets.take(table_indices) + midi_pitch
        return self._neighbors[neighbor_type].take(indices).astype(np.int16)

    def get_relative_major_tonic(self, table_indices: Array) -> Array:
        """Return the tonic of the major key with this key's notes, -5 to 6 semitones above C."""
        tonic = -get_key_degrees(self.get_roles(table_indices, np.zeros_like(table_indices)))
        return (tonic + 3 * self.is_minor_key.take(table_indices) + 5) % 12 - 5


def build_context_tables(
    window: ChordWindow,
    history: Iterable[Note] = (),
    history_harmony: Iterable[AnalyzedChordSpan] = (),
    start_bar: int = 0,
) -> ContextTables:
    """Return the tables of one context. History ticks count back from 0 at the window's start."""
    history_grid = get_metric_grid(window.meter, HISTORY_BARS)
    history_ticks = HISTORY_BARS * window.meter.bar_ticks
    shifted_history = (note._replace(start=note.start + history_ticks) for note in history)
    context = WindowContext(
        harmony=window.harmony,
        next_chord=window.next_chord,
        history_genes=genome_from_notes(shifted_history, history_grid)[:-1],
        history_chords=encode_chords(history_harmony, history_grid, -history_ticks),
        start_bar=start_bar,
    )
    return ContextTables(get_metric_grid(window.meter, window.bar_count), [context])


def encode_chords(
    harmony: Iterable[AnalyzedChordSpan], grid: MetricGrid, origin_tick: int = 0
) -> Array:
    """Return a code for the root and third of each cell's chord, shape (cell,); 0 is no chord."""
    codes = np.zeros(grid.cell_count, np.int16)
    for span in harmony:
        if span.chord:
            start_cell = grid.tick_to_cell(span.start - origin_tick)
            end_cell = grid.tick_to_cell(span.end - origin_tick)
            codes[start_cell:end_cell] = 1 + span.chord.root + 12 * (span.chord.third or 0)
    return codes


def _index_harmonies(
    grid: MetricGrid, contexts: Sequence[WindowContext]
) -> tuple[list[_Harmony], Array, Array]:
    """Return the distinct harmonies, each cell's index into them, and its cells to the next chord.

    Both arrays have shape (context, cell).
    """
    shape = (len(contexts), grid.genome_length)
    harmony_indices = np.zeros(shape, np.int32)
    cells_to_change = np.zeros(shape, np.int16)
    index_by_harmony: dict[_Harmony, int] = {}
    for row, context in enumerate(contexts):
        next_chord, change_cell = context.next_chord, grid.cell_count
        next_span, end_cell = None, grid.genome_length
        for span in reversed(context.harmony):
            if next_span and next_span.chord != span.chord:
                next_chord, change_cell = next_span.chord, end_cell
            start_cell = grid.tick_to_cell(span.start)
            # The models know major and minor keys only.
            harmony = _Harmony(span.chord, span.key.parent_key, span.scale_mask, next_chord)
            index = index_by_harmony.setdefault(harmony, len(index_by_harmony))
            harmony_indices[row, start_cell:end_cell] = index
            cells_to_change[row, start_cell:end_cell] = change_cell - np.arange(
                start_cell, end_cell
            )
            next_span, end_cell = span, start_cell
    return list(index_by_harmony), harmony_indices, cells_to_change


def _describe_chord(harmony: _Harmony) -> tuple[int, bool, int, int, bool]:
    """Return the quality, minor key flag, note count, root degree and chromatic flag."""
    chord, key = harmony.chord, harmony.key
    quality = classify_chord_quality(chord)
    if chord is None:
        return quality, key.is_minor, 0, 0, False
    root_degree = (chord.root - key.tonic) % 12
    return quality, key.is_minor, len(chord.intervals), root_degree, bool(chord.mask & ~key.mask)


def _compare_chords_at_lags(grid: MetricGrid, contexts: Sequence[WindowContext]) -> Array:
    """Return whether each cell has the chord of LAG_BARS earlier, shape (lag, context, cell)."""
    chords = np.array(
        [
            np.append(context.history_chords, encode_chords(context.harmony, grid))
            for context in contexts
        ]
    )
    window_start = HISTORY_BARS * grid.cells_per_bar
    is_same = np.zeros((len(LAG_BARS), len(contexts), grid.genome_length), bool)
    for lag_index, lag_bars in enumerate(LAG_BARS):
        lag_start = window_start - lag_bars * grid.cells_per_bar
        earlier_chords = chords[:, lag_start : lag_start + grid.cell_count]
        is_same[lag_index, :, :-1] = earlier_chords == chords[:, window_start:]
    return is_same
