"""The form of a phrase: the note density of each bar, and which earlier bars it repeats.

A target's features say how much a phrase repeats; its form says where. It makes a third bar
restate the first, or an eighth bar answer the fourth.

Forms have shape (bar, entry, phrase). There is one entry for each of LAG_BARS, then DENSITY_ENTRY.
A lag entry packs three values: `rhythm level + 4 * pitch level + 16 * chords are the same`.
"""

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.history import HISTORY_BARS, LAG_BARS
from livecomp.melody.genome.note_codes import compute_intervals

PHRASE_BARS = 4
PERIOD_BARS = 8  # two phrases: an antecedent and a consequent
LAG_ENTRIES = slice(len(LAG_BARS))
DENSITY_ENTRY = len(LAG_BARS)  # notes per pulse, times DENSITY_SCALE
FORM_ENTRY_COUNT = len(LAG_BARS) + 1
DENSITY_SCALE = 8

LEVEL_COUNT = 4
_SAME_CHORDS_FLAG = LEVEL_COUNT**2
# Rhythm levels 1 to 3 (slightly, nearly and exactly the same) begin above these similarities.
_RHYTHM_LEVEL_EDGES = (0.5, 0.75, 0.99)
_NEARLY_SAME_RHYTHM = 2
# Pitch levels, and the similarity above which each begins. Level 0 is dissimilar.
_SAME_SHAPE, _MOSTLY_SAME_PITCHES, _SAME_PITCHES = 1, 2, 3
_SAME_SHAPE_SIMILARITY = 0.55
_MOSTLY_SAME_PITCHES_SIMILARITY = 0.5
_SAME_PITCHES_SIMILARITY = 0.95


def measure_forms(batch: GenomeBatch) -> Array:
    """Return the form of each melody, shape (bar, entry, melody)."""
    grid, history, context_indices = batch.grid, batch.tables.history, batch.context_indices
    intervals = np.zeros(batch.genes.shape, np.int8)
    intervals[np.arange(batch.size), batch.notes.start] = compute_intervals(batch.notes)
    genes, intervals = batch.genes[:, :-1], intervals[:, :-1]
    all_genes = np.hstack([history.genes[context_indices], genes])
    all_intervals = np.hstack([history.intervals[context_indices], intervals])
    note_counts = _count_by_bar(genes >= 0, grid.bar_count)

    forms = np.zeros((grid.bar_count, FORM_ENTRY_COUNT, batch.size), np.uint8)
    for entry, lag_bars in enumerate(LAG_BARS):
        lag_start = history.cell_count - lag_bars * grid.cells_per_bar
        earlier_cells = slice(lag_start, lag_start + grid.cell_count)
        earlier_genes = all_genes[:, earlier_cells]
        has_same_onset = (genes >= 0) & (earlier_genes >= 0)
        has_same_shape = has_same_onset & (abs(all_intervals[:, earlier_cells] - intervals) <= 1)
        has_same_pitch = has_same_onset & (genes == earlier_genes)
        total_notes = np.maximum(note_counts + _count_by_bar(earlier_genes >= 0, grid.bar_count), 1)
        rhythm_similarity, shape_similarity, pitch_similarity = (
            2 * _count_by_bar(mask, grid.bar_count) / total_notes
            for mask in (has_same_onset, has_same_shape, has_same_pitch)
        )
        rhythm_level = np.searchsorted(_RHYTHM_LEVEL_EDGES, rhythm_similarity)
        pitch_level = np.select(
            [
                pitch_similarity > _SAME_PITCHES_SIMILARITY,
                pitch_similarity > _MOSTLY_SAME_PITCHES_SIMILARITY,
                shape_similarity > _SAME_SHAPE_SIMILARITY,
            ],
            [_SAME_PITCHES, _MOSTLY_SAME_PITCHES, _SAME_SHAPE],
        )
        forms[:, entry] = rhythm_level + LEVEL_COUNT * pitch_level
    has_same_chords = _find_repeated_chord_bars(batch.tables)[:, :, context_indices]
    forms[:, LAG_ENTRIES] += np.uint8(_SAME_CHORDS_FLAG) * has_same_chords
    forms[:, DENSITY_ENTRY] = np.rint(note_counts * DENSITY_SCALE / grid.pulses_per_bar)
    return forms


def adapt_forms(forms: Array, tables: ContextTables) -> Array:
    """Map one corpus form for each context onto its bars; return shape (bar, entry, context).

    Pitches repeat where the context's chords repeat, and only their shape where the chords do not.
    A silent bar of the history is not repeated. The result has no flag for the chords.
    """
    bars, contexts = np.arange(tables.grid.bar_count)[:, None], np.arange(tables.context_count)
    phrase_bars = (tables.start_bars + bars) % PHRASE_BARS
    adapted = forms[phrase_bars, :, contexts].transpose(0, 2, 1).astype(np.intp)

    # Shape (bar, lag, context).
    lag_entries = adapted[:, LAG_ENTRIES]
    rhythm_level = lag_entries % LEVEL_COUNT
    pitch_level = lag_entries // LEVEL_COUNT % LEVEL_COUNT
    corpus_chords_repeat = lag_entries >= _SAME_CHORDS_FLAG
    context_chords_repeat = _find_repeated_chord_bars(tables)

    must_lower = corpus_chords_repeat & ~context_chords_repeat
    pitch_level = np.where(must_lower, np.minimum(pitch_level, _SAME_SHAPE), pitch_level)
    can_raise = (
        context_chords_repeat & ~corpus_chords_repeat & (rhythm_level >= _NEARLY_SAME_RHYTHM)
    )
    pitch_level = np.where(can_raise, np.maximum(pitch_level, rhythm_level), pitch_level)

    window_bars_have_notes = np.ones((len(bars), tables.context_count), bool)
    has_notes = np.vstack([tables.history.bar_note_counts.T > 0, window_bars_have_notes])
    earlier_bar_has_notes = has_notes[HISTORY_BARS + bars - np.array(LAG_BARS)]
    adapted[:, LAG_ENTRIES] = (rhythm_level + LEVEL_COUNT * pitch_level) * earlier_bar_has_notes
    return adapted


def _count_by_bar(mask: Array, bar_count: int) -> Array:
    """Count the True cells of `mask` (row, cell) in each bar; return shape (bar, row)."""
    return mask.reshape(len(mask), bar_count, -1).sum(axis=2).T


def _find_repeated_chord_bars(tables: ContextTables) -> Array:
    """Return whether half a bar or more repeats the chords at a lag, shape (bar, lag, context)."""
    grid = tables.grid
    is_repeated = [
        _count_by_bar(has_same_chord[:, :-1], grid.bar_count) * 2 >= grid.cells_per_bar
        for has_same_chord in tables.has_same_chord_at_lag
    ]
    return np.stack(is_repeated, axis=1)
