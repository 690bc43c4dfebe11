"""Idiom scores: how much more often people write a melody's note n-grams than the generator does.

The features of `definitions.py` are totals, which cannot tell a scale run from an oscillation with
the same steps. Each stream here gives every note a token. Its n-grams are hashed into one table of
learned weights, so changing a token or the hash requires retraining every style.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, get_next, get_previous
from livecomp.melody.features.surprisal import SALIENCE_COUNT
from livecomp.melody.features.terms import FeatureTerms
from livecomp.melody.genome.metric_grid import DURATION_CLASS_COUNT, EIGHTH_CELLS, STRENGTH_COUNT
from livecomp.melody.genome.note_codes import INTERVAL_CLASS_COUNT
from livecomp.melody.genome.pitch_roles import CHORD_FLAGS_MASK

NGRAM_HASH_COUNT = 2**16  # the hash is uint16 arithmetic, which wraps around
_HASH_MULTIPLIER = np.uint16(40503)
_STREAM_OFFSET = 9001


class IdiomStream(NamedTuple):
    """One view of a melody as a sequence of tokens."""

    name: str  # stored in style files
    encode_tokens: Callable[[FeatureTerms], Array]  # shape (note, melody)
    max_order: int
    description: str


def _encode_intervals(terms: FeatureTerms) -> Array:
    return (terms.interval_class + 1) * terms.has_previous


def _encode_chord_degrees(terms: FeatureTerms) -> Array:
    return terms.tables.chord_quality.take(terms.table_indices) * np.int16(12) + terms.chord_degree


def _encode_key_degrees(terms: FeatureTerms) -> Array:
    return terms.tables.is_minor_key.take(terms.table_indices) * np.int16(12) + terms.key_degree


def _encode_rhythm(terms: FeatureTerms) -> Array:
    """Compound meters have their own tokens, so that simple meters set no standard for them."""
    position = terms.strength + STRENGTH_COUNT * terms.grid.is_compound
    has_rest = terms.rest_cells >= EIGHTH_CELLS
    return (position * DURATION_CLASS_COUNT + terms.duration_class) * 2 + has_rest


def _encode_timed_intervals(terms: FeatureTerms) -> Array:
    return _encode_intervals(terms) * DURATION_CLASS_COUNT + get_previous(terms.duration_class)


def _encode_resolutions(terms: FeatureTerms) -> Array:
    role = (terms.roles & CHORD_FLAGS_MASK) * SALIENCE_COUNT + terms.salience
    next_interval = get_next(_encode_intervals(terms))
    return (role * 2 + terms.is_first_on_chord) * (INTERVAL_CLASS_COUNT + 1) + next_interval


IDIOM_STREAMS = (
    IdiomStream("interval_idiom", _encode_intervals, 4, "interval sequences"),
    IdiomStream("chord_idiom", _encode_chord_degrees, 3, "paths through the chords"),
    IdiomStream("key_idiom", _encode_key_degrees, 3, "paths through the key"),
    IdiomStream("rhythm_idiom", _encode_rhythm, 3, "rhythm patterns"),
    IdiomStream("timing_idiom", _encode_timed_intervals, 2, "timing of steps and leaps"),
    IdiomStream("resolution_idiom", _encode_resolutions, 1, "resolutions"),
)
_ORDER_COUNTS = [stream.max_order for stream in IDIOM_STREAMS]
# Shape (stream, n-gram type): sums the types of each stream.
_STREAM_MEMBERSHIP = np.repeat(np.eye(len(IDIOM_STREAMS), dtype=np.float32), _ORDER_COUNTS, axis=1)


def hash_ngrams(terms: FeatureTerms) -> Array:
    """Return the hash of each n-gram that ends at each note, shape (n-gram type, note, melody).

    Padding has hash 0, whose weight must be 0.
    """
    hashes = np.empty((sum(_ORDER_COUNTS), *terms.pitch.shape), np.uint16)
    row = 0
    for index, stream in enumerate(IDIOM_STREAMS):
        tokens = stream.encode_tokens(terms).astype(np.uint16) + (index + 1) * _STREAM_OFFSET
        hashes[row] = tokens
        for longer in range(row + 1, row + stream.max_order):
            hashes[longer] = get_previous(hashes[longer - 1], longer) * _HASH_MULTIPLIER + tokens
        row += stream.max_order
    return hashes * terms.is_note


def compute_idiom_scores(hashes: Array, weights: Array) -> Array:
    """Return the mean weight per note of each stream, then their sum: (stream + 1, melody)."""
    note_counts = np.maximum((hashes[0] > 0).sum(axis=0, dtype=np.float32), 1)
    scores = _STREAM_MEMBERSHIP @ weights.take(hashes).sum(axis=1) / note_counts
    return np.vstack([scores, scores.sum(axis=0)])
