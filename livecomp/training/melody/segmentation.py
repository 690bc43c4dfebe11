"""Estimation of phrase boundaries, which files do not mark.

Introductions have any length, so dynamic programming groups the bars in fours that end at long
inter-onset intervals, and skips other bars at a cost.
"""

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.genome.metric_grid import QUARTER_CELLS, MetricGrid
from livecomp.melody.model.form import PHRASE_BARS

_GAP_POSITION = 0.4  # the fraction of a bar at which its inter-onset interval is measured
_MAX_GAP_QUARTERS = 4
_SKIP_COST = 6.0  # for one to three bars outside any phrase, in quarter notes of gap
_FINAL_GAP_WEIGHT = 0.05  # in a consequent score, per quarter note
_SAME_HALF_COST = 0.4  # for two antecedents or two consequents in a row, in consequent score


def find_phrases(onsets: Array, grid: MetricGrid) -> list[tuple[int, int]]:
    """Return each phrase's start bar and period half: 0 for an antecedent, 1 for a consequent.

    `onsets` holds the melody's start cells in ascending order, and `grid` spans the piece.
    """
    gaps = _measure_gaps(onsets, grid)
    start_bars = _find_start_bars(gaps)
    period_halves = _assign_period_halves(start_bars, gaps, onsets, grid.cells_per_bar)
    return list(zip(start_bars, period_halves, strict=True))


def divide_evenly(bar_count: int) -> list[tuple[int, int]]:
    """Return phrases as `find_phrases` does, but regardless of the melody's gaps.

    A soloist's lines cross every bar line. Phrases chosen to end at gaps would teach a model to
    stop at the end of each window.
    """
    return [(index * PHRASE_BARS, index % 2) for index in range(bar_count // PHRASE_BARS)]


def _measure_gaps(onsets: Array, grid: MetricGrid) -> Array:
    """Return the inter-onset interval near the middle of each bar, in quarter notes."""
    cells = (np.arange(grid.bar_count) + _GAP_POSITION) * grid.cells_per_bar
    next_indices = np.searchsorted(onsets, cells).clip(0, len(onsets) - 1)
    gap_cells = onsets[next_indices] - onsets[np.maximum(next_indices - 1, 0)]
    return np.minimum(gap_cells / QUARTER_CELLS, _MAX_GAP_QUARTERS)


def _find_start_bars(gaps: Array) -> list[int]:
    """Return the start bars that maximize the sum of the gaps in the phrases' last bars."""
    bar_count = len(gaps)
    best_scores = [0.0] * (bar_count + 1)  # by the bar line at which a segmentation ends
    backpointers = [-1] * (bar_count + 1)
    for end in range(PHRASE_BARS, bar_count + 1):
        phrase_start = end - PHRASE_BARS
        best_scores[end], backpointers[end] = max(
            (best_scores[phrase_start] + gaps[end - 1], phrase_start),
            *((best_scores[start] - _SKIP_COST, start) for start in range(phrase_start + 1, end)),
        )
    final_bar_lines = range(max(bar_count - PHRASE_BARS + 1, 0), bar_count + 1)
    end = max(final_bar_lines, key=best_scores.__getitem__)
    start_bars = []
    while (start := backpointers[end]) >= 0:
        if end - start == PHRASE_BARS:
            start_bars.append(start)
        end = start
    return start_bars[::-1]


def _assign_period_halves(
    start_bars: list[int], gaps: Array, onsets: Array, cells_per_bar: int
) -> list[int]:
    """Return 1 for each consequent, else 0. The two alternate, except at `_SAME_HALF_COST`.

    A consequent repeats the rhythm of the preceding phrase and ends with a longer gap.
    """
    phrase_cells = PHRASE_BARS * cells_per_bar
    is_repeated = np.isin(onsets - phrase_cells, onsets)

    def compute_consequent_score(start_bar: int) -> float:
        start_cell = start_bar * cells_per_bar
        is_in_phrase = (onsets >= start_cell) & (onsets < start_cell + phrase_cells)
        repeated_fraction = is_repeated[is_in_phrase].sum() / max(is_in_phrase.sum(), 1)
        return float(repeated_fraction + _FINAL_GAP_WEIGHT * gaps[start_bar + PHRASE_BARS - 1])

    scores = np.array([compute_consequent_score(start_bar) for start_bar in start_bars])
    best_paths: list[tuple[float, list[int]]] = [(0.0, []), (0.0, [])]  # by their last half
    for centered_score in scores - scores.sum() / max(len(scores), 1):
        best_paths = [
            max(
                (total + half * centered_score - _SAME_HALF_COST * (last == half), [*path, half])
                for last, (total, path) in enumerate(best_paths)
            )
            for half in (0, 1)
        ]
    return max(best_paths)[1]
