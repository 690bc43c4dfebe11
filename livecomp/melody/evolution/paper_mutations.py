"""The paper's nine mutation operators. Unlike the musical ones, they ignore key and chord."""

import numpy as np

from livecomp.melody.arrays import Array, Rng, get_next, get_previous, sample_indices
from livecomp.melody.evolution.mutation_support import (
    MutationOperator,
    get_note_indices,
    sample_note_mask,
    sample_segment,
)
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.encoding import clip_pitches, encode_notes
from livecomp.melody.genome.metric_grid import EIGHTH_CELLS, SIXTEENTH_CELLS
from livecomp.melody.genome.pitch_roles import PITCH_COUNT

_GEOMETRIC_STOP_PROBABILITY = 0.4  # gives a mean interval size of 2.5 semitones
_MEAN_EXTRA_POINT_MUTATIONS = 0.5  # per melody
_ONSET_SHIFTS = np.array([-EIGHTH_CELLS, -SIXTEENTH_CELLS, SIXTEENTH_CELLS, EIGHTH_CELLS])


def sample_geometric_intervals(rng: Rng, count: int) -> Array:
    """Return `count` non-zero intervals from a bilateral geometric distribution."""
    return rng.geometric(_GEOMETRIC_STOP_PROBABILITY, count) * _sample_signs(rng, count)


def _sample_signs(rng: Rng, count: int) -> Array:
    return 2 * rng.integers(2, size=count) - 1


def _reorder_pitches(batch: GenomeBatch, source_indices: Array) -> Array:
    """Return genes in which each note has the pitch at `source_indices` (note, melody)."""
    return batch.replace_pitches(batch.notes.pitch[source_indices, np.arange(batch.size)])


def mutate_pitches(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Move one note, and each other note with a low probability, by a geometric interval."""
    notes = batch.notes
    is_mutated = sample_note_mask(notes, rng)
    is_mutated |= rng.random(notes.start.shape) * notes.note_counts < _MEAN_EXTRA_POINT_MUTATIONS
    pitch = notes.pitch.copy()
    pitch[is_mutated] += sample_geometric_intervals(rng, int(is_mutated.sum()))
    return batch.replace_pitches(pitch)


def transpose_segment(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Move a segment by a geometric interval."""
    segment = sample_segment(batch.notes, rng)
    interval = sample_geometric_intervals(rng, batch.size)
    return batch.replace_pitches(batch.notes.pitch + segment.mask * interval)


def invert_segment(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Invert the pitches of a segment about its first note."""
    segment = sample_segment(batch.notes, rng)
    pitch = batch.notes.pitch
    axis_pitch = pitch[segment.start, np.arange(batch.size)]
    return batch.replace_pitches(np.where(segment.mask, 2 * axis_pitch - pitch, pitch))


def move_onset(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Start a note a sixteenth or an eighth earlier or later, if no note would vanish."""
    notes = batch.notes
    shifted_start = notes.start + _ONSET_SHIFTS[rng.integers(len(_ONSET_SHIFTS), size=batch.size)]
    can_move = (shifted_start > get_previous(notes.start, -1)) & (shifted_start < notes.end)
    start = np.where(sample_note_mask(notes, rng) & can_move, shifted_start, notes.start)
    next_start = get_next(start)
    was_legato = notes.end == get_next(notes.start, -1)
    end = np.where(was_legato, next_start, np.minimum(notes.end, next_start))
    return encode_notes(start, (end - start) * notes.is_note, notes.pitch, batch.grid.genome_length)


def merge_notes(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Extend a note to the end of the next note, which is removed."""
    notes = batch.notes
    is_extended = sample_note_mask(notes, rng) & get_next(notes.is_note)
    length = np.where(is_extended, get_next(notes.end) - notes.start, notes.length)
    length *= ~get_previous(is_extended)
    return encode_notes(notes.start, length, notes.pitch, batch.grid.genome_length)


def split_note(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Split a note at the sixteenth nearest its middle, and move the second half's pitch."""
    notes, genes = batch.notes, batch.genes.copy()
    note, melody = np.nonzero(sample_note_mask(notes, rng) & (notes.length >= EIGHTH_CELLS))
    half_length = (notes.length[note, melody] + SIXTEENTH_CELLS) // EIGHTH_CELLS * SIXTEENTH_CELLS
    pitch = notes.pitch[note, melody] + sample_geometric_intervals(rng, len(melody))
    genes[melody, notes.start[note, melody] + half_length] = clip_pitches(pitch)
    return genes


def rotate_segment(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Shift the pitches of a segment cyclically."""
    segment, note_indices = sample_segment(batch.notes, rng), get_note_indices(batch.notes)
    size = np.maximum(segment.end - segment.start, 1)
    rotation = 1 + sample_indices(size - 1, rng)
    rotated_indices = segment.start + (note_indices - segment.start + rotation) % size
    return _reorder_pitches(batch, np.where(segment.mask, rotated_indices, note_indices))


def sort_segment(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Sort the pitches of a segment in ascending or descending order."""
    segment, note_indices = sample_segment(batch.notes, rng), get_note_indices(batch.notes)
    inside_key = batch.notes.pitch * _sample_signs(rng, batch.size)
    outside_key = np.where(note_indices < segment.end, -PITCH_COUNT, PITCH_COUNT)
    sort_key = np.where(segment.mask, inside_key, outside_key)
    return _reorder_pitches(batch, np.argsort(sort_key, axis=0, kind="stable"))


def reverse_segment(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Reverse the order of the pitches of a segment."""
    segment, note_indices = sample_segment(batch.notes, rng), get_note_indices(batch.notes)
    reversed_indices = segment.start + segment.end - 1 - note_indices
    return _reorder_pitches(batch, np.where(segment.mask, reversed_indices, note_indices))


# Keyed by the names in a preset's `mutations`. Training samples from them in this order.
PAPER_MUTATION_OPERATORS: dict[str, MutationOperator] = {
    "point": mutate_pitches,
    "transpose": transpose_segment,
    "invert": invert_segment,
    "move": move_onset,
    "merge": merge_notes,
    "split": split_note,
    "rotate": rotate_segment,
    "sort": sort_segment,
    "mirror": reverse_segment,
}
