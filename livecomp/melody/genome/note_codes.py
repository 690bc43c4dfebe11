"""Integer codes for intervals, n-grams and bar rhythms, with which repetition is detected.

Arrays have shape (note, melody) unless stated.
"""

import numpy as np

from livecomp.melody.arrays import Array, get_previous
from livecomp.melody.genome.encoding import NoteArrays
from livecomp.melody.genome.metric_grid import TICKS_PER_CELL
from livecomp.timing.meter import MAX_BAR_TICKS

INTERVAL_CLASS_COUNT = 25  # from an octave down to an octave up
TRIGRAM_HASH_COUNT = 2048

# Irrational values, so that different sets of cells have different sums.
_HASH_BY_BAR_CELL = np.sqrt(np.arange(MAX_BAR_TICKS // TICKS_PER_CELL) + np.pi)


def compute_intervals(notes: NoteArrays) -> Array:
    """Return the interval in semitones into each note; 0 for the first note and for padding."""
    intervals = (notes.pitch - get_previous(notes.pitch)) * notes.is_note
    intervals[0] = 0
    return intervals


def classify_intervals(intervals: Array) -> Array:
    """Return classes from 0 to 24. An interval wider than an octave counts as an octave."""
    return np.minimum(np.maximum(intervals, -12), 12) + np.int16(12)


def encode_bigrams(classes: Array) -> Array:
    """Return a code for each class (below INTERVAL_CLASS_COUNT) with the one before it."""
    return get_previous(classes) * np.int16(INTERVAL_CLASS_COUNT) + classes


def encode_trigrams(classes: Array) -> Array:
    """Return a code for each class (below INTERVAL_CLASS_COUNT) with the two before it."""
    return get_previous(encode_bigrams(classes)) * np.int16(INTERVAL_CLASS_COUNT) + classes


def hash_trigrams(trigrams: Array) -> Array:
    return trigrams & (TRIGRAM_HASH_COUNT - 1)


def hash_bar_rhythms(start: Array, cells_per_bar: int, bar_count: int) -> Array:
    """Return a float hash of the onsets of each bar, shape (bar, melody); 0 if it has none."""
    melody_count = start.shape[1]
    bars = start // cells_per_bar  # padding falls in one extra bar
    onset_hashes = _HASH_BY_BAR_CELL.take(start - bars * cells_per_bar)
    bins = bars * np.intp(melody_count) + np.arange(melody_count)
    sums = np.bincount(bins.ravel(), onset_hashes.ravel(), (bar_count + 1) * melody_count)
    return sums.reshape(-1, melody_count)[:bar_count]
