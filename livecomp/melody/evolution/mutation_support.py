"""The signature of a mutation operator, and the random note selections that operators share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, Rng, sample_indices
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.encoding import NoteArrays

# Returns new genes (melody, cell) with one random change in each row. It must not modify the batch.
MutationOperator = Callable[[GenomeBatch, SurprisalTables, Rng], Array]

_MIN_SEGMENT_NOTES = 2
_MAX_SEGMENT_NOTES = 8


class NoteSegment(NamedTuple):
    """A run of consecutive notes in each melody."""

    mask: Array  # (note, melody)
    start: Array  # (melody,): the index of the first note
    end: Array  # (melody,): one past the last note


def get_note_indices(notes: NoteArrays) -> Array:
    """Return the index of each row, shape (note, 1)."""
    return np.arange(len(notes.start))[:, None]


def sample_note_mask(notes: NoteArrays, rng: Rng) -> Array:
    """Return a mask (note, melody) of one random note in each melody that has any."""
    return (get_note_indices(notes) == sample_indices(notes.note_counts, rng)) & notes.is_note


def sample_segment(notes: NoteArrays, rng: Rng) -> NoteSegment:
    max_size = rng.integers(_MIN_SEGMENT_NOTES, _MAX_SEGMENT_NOTES + 1, len(notes.note_counts))
    size = np.minimum(max_size, notes.note_counts)
    start = sample_indices(notes.note_counts - size + 1, rng)
    end, note_indices = start + size, get_note_indices(notes)
    return NoteSegment((note_indices >= start) & (note_indices < end), start, end)
