"""Estimation of a style's articulation from the performed note lengths.

A note's duration ratio is its sounding length divided by its inter-onset interval. Its rank, from
0 to 1, is the quantile of that ratio among the legato notes of the same duration class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, get_next
from livecomp.melody.genome.metric_grid import DURATION_CLASS_COUNT, classify_durations
from livecomp.melody.model.articulation import QUANTILE_COUNT, ArticulationModel
from livecomp.training.melody.phrases import PhraseBatch

_RATIO_TOLERANCE = 1e-4  # ratios this close are tied


class _NoteTable(NamedTuple):
    """Arrays with one element for each note of the corpus."""

    duration_class: Array  # of the inter-onset interval
    ratio: Array
    is_inner: Array  # not the last note of its phrase
    is_legato: Array  # no written rest follows
    phrase_index: Array


def fit_articulation(batches: Sequence[PhraseBatch]) -> tuple[ArticulationModel, Array]:
    """Return the style's quantile tables, and the parameters of each phrase, shape (3, phrase).

    The parameters are the phrase's mean rank, and the width of its piece's ranks between
    duration classes and within one class.
    """
    notes = _build_note_table(batches)
    model = ArticulationModel(
        inner_ratios=_compute_quantiles(notes, notes.is_inner),
        last_ratios=_compute_quantiles(notes, ~notes.is_inner),
        legato_ratios=_compute_quantiles(notes, notes.is_legato),
    )
    quantiles, ratios = model.legato_ratios[notes.duration_class], notes.ratio[:, None]
    is_below = quantiles < ratios - _RATIO_TOLERANCE
    is_below_or_tied = quantiles <= ratios + _RATIO_TOLERANCE
    ranks = (is_below * 0.5 + is_below_or_tied * 0.5).mean(axis=1)
    ranks_or_median = ranks * notes.is_legato + 0.5 * ~notes.is_legato
    mean_ranks = np.bincount(notes.phrase_index, ranks_or_median) / np.bincount(notes.phrase_index)
    piece_indices = np.concatenate([batch.piece_indices for batch in batches])
    widths = _estimate_rank_widths(notes, ranks, mean_ranks, piece_indices)
    return model, np.vstack([mean_ranks, widths]).astype(np.float16)


def _build_note_table(batches: Sequence[PhraseBatch]) -> _NoteTable:
    batch_columns, first_phrase_index = [], 0
    for batch in batches:
        notes = batch.genomes.notes
        intervals = get_next(notes.start, batch.genomes.grid.cell_count) - notes.start
        table = _NoteTable(
            duration_class=classify_durations(intervals),
            ratio=np.minimum(batch.get_performed_lengths() / np.maximum(intervals, 1), 1),
            is_inner=get_next(notes.is_note),
            is_legato=notes.length == intervals,
            phrase_index=np.broadcast_to(
                first_phrase_index + batch.genomes.context_indices, intervals.shape
            ),
        )
        batch_columns.append([column[notes.is_note] for column in table])
        first_phrase_index += batch.size
    return _NoteTable(*(np.concatenate(column) for column in zip(*batch_columns, strict=True)))


def _compute_quantiles(notes: _NoteTable, is_selected: Array) -> Array:
    """Return ratio quantiles, shape (duration class, quantile). An empty class has ratio 1."""
    levels = (np.arange(QUANTILE_COUNT) + 0.5) / QUANTILE_COUNT
    rows = []
    for duration_class in range(DURATION_CLASS_COUNT):
        ratios = notes.ratio[is_selected & (notes.duration_class == duration_class)]
        rows.append(np.quantile(ratios if len(ratios) else [1], levels))
    return np.array(rows, np.float32)


def _estimate_rank_widths(
    notes: _NoteTable, ranks: Array, mean_ranks: Array, piece_indices: Array
) -> Array:
    """Return the widths between and within duration classes, shape (2, phrase).

    This is an analysis of variance of the legato notes' ranks, pooled over each piece.
    `mean_ranks` and `piece_indices` have one element for each phrase.
    """
    ranks, phrase_indices = ranks[notes.is_legato], notes.phrase_index[notes.is_legato]
    group_keys = phrase_indices * DURATION_CLASS_COUNT + notes.duration_class[notes.is_legato]
    groups = np.unique(group_keys, return_inverse=True)[1]
    group_sizes = np.bincount(groups)
    residuals = ranks - (np.bincount(groups, ranks) / group_sizes)[groups]

    def sum_by_piece(note_values: Array) -> Array:
        totals = np.bincount(piece_indices[phrase_indices], note_values, piece_indices.max() + 1)
        return totals[piece_indices]

    degrees_of_freedom = np.maximum(sum_by_piece(1 - 1 / group_sizes[groups]), 1)
    within_variance = sum_by_piece(residuals**2) / degrees_of_freedom
    note_counts = np.maximum(sum_by_piece(np.ones(len(ranks))), 1)
    total_variance = sum_by_piece((ranks - mean_ranks[phrase_indices]) ** 2) / note_counts
    between_variance = np.maximum(total_variance - within_variance, 0)
    # A uniform distribution of width w has variance w ** 2 / 12.
    return np.sqrt(12 * np.array([between_variance, within_variance]))
