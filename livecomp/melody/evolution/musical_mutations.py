"""Mutation operators that use the key, the chords, the history and the style's statistics."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from livecomp.melody.arrays import (
    Array,
    Rng,
    clip_values,
    get_next,
    get_previous,
    sample_categorical,
    sample_indices,
)
from livecomp.melody.evolution.mutation_support import (
    MutationOperator,
    get_note_indices,
    sample_note_mask,
    sample_segment,
)
from livecomp.melody.features.surprisal import LONG_NOTE_SALIENCE, SurprisalTables
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.encoding import HOLD, REST, clip_pitches, encode_notes
from livecomp.melody.genome.history import LAG_BARS
from livecomp.melody.genome.metric_grid import EIGHTH_CELLS, PHASES_PER_PULSE, QUARTER_CELLS
from livecomp.melody.genome.note_codes import classify_intervals
from livecomp.melody.genome.pitch_fitting import snap_to_scale, transpose_in_scale
from livecomp.melody.genome.pitch_roles import (
    CHORD_FLAGS_MASK,
    IN_CHORD,
    NEAREST_CHORD_TONE,
    NEAREST_SCALE_TONE,
    SCALE_TONE_ABOVE,
    SCALE_TONE_BELOW,
    get_chord_degrees,
    get_key_degrees,
)

# In the arrays that are sampled uniformly, a repeated value is that much more likely.
_EXCLUDED_SURPRISAL = 99  # nats; prevents the current value from being sampled again

_RESAMPLE_INTERVALS = np.arange(-5, 6)
_RESAMPLE_MELODIC_WEIGHT = 0.5
_RESAMPLE_HARMONIC_WEIGHT = 0.7

_WHOLE_BAR_PROBABILITY = 0.4
_SEQUENCE_SCALE_STEPS = np.array([-2, -1, -1, 1, 1, 2])

_MAX_COPIED_BARS = 2.5
_COPY_LAG_BARS = np.array([1, 2, 2, 4, 4, 8])
_COPY_SCALE_STEPS = np.array([0, 0, 0, 0, -1, 1, -2, 2])
_RHYTHM_ONLY_VARIANT = 0  # the index into _COPY_SCALE_STEPS that copies no pitch

_MIN_SHAPE_DISTANCE_NOTES = 2
_SHAPE_TRANSPOSE_PROBABILITY = 0.6

_EMPTY_MELODY_PITCH = 69
_PASSING_NOTE_DEVIATION = 1.3  # semitones

_REMOVE_NOTE_PROBABILITY = 0.3
_REMOVE_NEXT_NOTE_PROBABILITY = 0.5

_PHRASE_END_INTER_ONSET_CELLS = 2 * QUARTER_CELLS
_APPROACH_PROBABILITY = 0.6


def _sample_weighted_note(weights: Array, rng: Rng) -> Array:
    """Return a mask (note, melody) of one note with a positive weight, favoring high weights."""
    priority = rng.random(weights.shape) * weights
    return (priority == priority.max(axis=0)) & (priority > 0)


def resample_pitch(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Resample one pitch from the style's statistics, given its neighbors and its chord."""
    notes, tables = batch.notes, batch.tables
    note, melody = sample_indices(notes.note_counts, rng), np.arange(batch.size)
    last_note = np.maximum(notes.note_counts - 1, 0)
    neighborhood = clip_values(note + np.arange(-2, 3)[:, None], 0, last_note)
    is_long = notes.length[note, melody] >= QUARTER_CELLS
    is_on_beat = batch.grid.phase_by_cell[notes.start[note, melody]] == 0

    # Shape (melody, 1).
    two_before, before, current, after, two_after = notes.pitch[neighborhood, melody][:, :, None]
    table_index = batch.table_indices[note, melody][:, None]
    salience = np.where(is_long, LONG_NOTE_SALIENCE, is_on_beat)[:, None]
    chord_quality = tables.chord_quality.take(table_index)
    is_minor_key = tables.is_minor_key.take(table_index)
    previous_key_degree = get_key_degrees(tables.get_roles(table_index, before))

    # Shape (melody, candidate).
    candidates = clip_pitches(current + _RESAMPLE_INTERVALS)
    roles = tables.get_roles(table_index, candidates)
    interval_in = classify_intervals(candidates - before)
    interval_out = classify_intervals(after - candidates)
    melodic_surprisal = (
        surprisal.contour[classify_intervals(before - two_before), interval_in]
        + surprisal.contour[interval_in, interval_out]
        + surprisal.contour[interval_out, classify_intervals(two_after - after)]
        + surprisal.resolution[roles & CHORD_FLAGS_MASK, salience, interval_out]
    )
    harmonic_surprisal = (
        surprisal.chord[chord_quality, salience, get_chord_degrees(roles)]
        + surprisal.key[is_minor_key, previous_key_degree, get_key_degrees(roles)]
    )
    cost = (
        melodic_surprisal * _RESAMPLE_MELODIC_WEIGHT
        + harmonic_surprisal * _RESAMPLE_HARMONIC_WEIGHT
    )
    cost[:, len(_RESAMPLE_INTERVALS) // 2] = _EXCLUDED_SURPRISAL

    pitch = notes.pitch.copy()
    pitch[note, melody] = candidates[melody, sample_categorical(-cost, rng)]
    return batch.replace_pitches(pitch)


def transpose_segment_in_scale(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Move a segment, or a whole bar, by one or two scale steps."""
    notes = batch.notes
    segment = sample_segment(notes, rng)
    bar = notes.start // batch.grid.cells_per_bar
    is_in_segment_bar = bar == bar[segment.start, np.arange(batch.size)]
    moves_whole_bar = rng.random(batch.size) < _WHOLE_BAR_PROBABILITY
    is_moved = np.where(moves_whole_bar, is_in_segment_bar, segment.mask)
    scale_steps = _SEQUENCE_SCALE_STEPS[rng.integers(len(_SEQUENCE_SCALE_STEPS), size=batch.size)]
    return batch.replace_pitches(
        transpose_in_scale(batch.tables, batch.table_indices, notes.pitch, is_moved * scale_steps)
    )


def copy_earlier_passage(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Replace some pulses with those 1, 2, 4 or 8 bars earlier, fitted to the current chords.

    The copy keeps its pitches, is transposed in the scale, or supplies only its rhythm.
    """
    tables, original_notes, melodies = batch.tables, batch.notes, np.arange(batch.size)
    earlier_genes, is_copied_cell = _sample_earlier_passage(batch, rng)
    genes = np.where(is_copied_cell, earlier_genes, batch.genes)
    copy = GenomeBatch(genes, batch.context_indices, tables)
    notes, table_indices = copy.notes, copy.table_indices

    variant = rng.integers(len(_COPY_SCALE_STEPS), size=batch.size)
    pitch = transpose_in_scale(tables, table_indices, notes.pitch, _COPY_SCALE_STEPS[variant])
    # For each note of the copy, the last original note that starts at or before it.
    replaced_note = np.maximum((original_notes.start[:, None] <= notes.start).sum(axis=0) - 1, 0)
    keeps_own_pitches = (variant == _RHYTHM_ONLY_VARIANT) & (original_notes.note_counts > 0)
    pitch = np.where(keeps_own_pitches, original_notes.pitch[replaced_note, melodies], pitch)
    pitch = snap_to_scale(tables, table_indices, pitch, notes.length)
    return copy.replace_pitches(np.where(is_copied_cell[melodies, notes.start], pitch, notes.pitch))


def _sample_earlier_passage(batch: GenomeBatch, rng: Rng) -> tuple[Array, Array]:
    """Return the genes one random lag earlier and a mask of the cells to copy, (melody, cell)."""
    grid = batch.grid
    max_pulses = min(grid.pulse_count, _MAX_COPIED_BARS * grid.pulses_per_bar)
    pulse_count = 1 + (rng.random(batch.size) ** 2 * max_pulses).astype(int)  # favors short copies
    start_pulse = sample_indices(grid.pulse_count - pulse_count + 1, rng)
    start_cell = grid.pulse_starts[start_pulse][:, None]
    end_cell = grid.pulse_starts[start_pulse + pulse_count][:, None]
    lag_bars = _COPY_LAG_BARS[rng.integers(len(_COPY_LAG_BARS), size=batch.size)]

    history_cells = LAG_BARS[-1] * grid.cells_per_bar
    history_genes = batch.tables.history.genes[batch.context_indices, -history_cells:]
    timeline = np.hstack([history_genes, batch.genes])
    windows = sliding_window_view(timeline, grid.genome_length, axis=1)
    earlier_genes = windows[np.arange(batch.size), history_cells - lag_bars * grid.cells_per_bar]

    cells = np.arange(grid.genome_length)
    is_in_range = (cells >= start_cell) & (cells < end_cell)
    has_onset = (is_in_range & (earlier_genes >= 0)).any(axis=1, keepdims=True)
    return earlier_genes, is_in_range & has_onset


def copy_earlier_shape(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Give a segment the intervals of earlier notes, from this phrase or the previous one.

    The copy keeps the earlier pitches, or is transposed to start on the segment's first pitch.
    """
    notes, melodies = batch.notes, np.arange(batch.size)
    recent_notes = batch.tables.history.recent_notes
    recent_count = recent_notes.note_counts[batch.context_indices]
    segment = sample_segment(notes, rng)
    distance_range = np.maximum(recent_count + segment.start - 1, 0)
    extra_distance = (rng.random(batch.size) ** 2 * distance_range).astype(int)  # favors near notes
    # Shape (note, melody). A negative index counts back from the end of the recent notes.
    source_note = get_note_indices(notes) - (_MIN_SHAPE_DISTANCE_NOTES + extra_distance)
    is_replaced = segment.mask & (source_note >= -recent_count)

    # The recent notes with their padding, then the melody.
    all_pitches = np.vstack([recent_notes.pitch[:, batch.context_indices], notes.pitch])
    source_row = source_note + np.where(source_note < 0, recent_count, len(recent_notes.pitch))
    pitch = all_pitches[np.maximum(source_row, 0), melodies]
    is_transposed = rng.random(batch.size) < _SHAPE_TRANSPOSE_PROBABILITY
    pitch += (notes.pitch - pitch)[segment.start, melodies] * is_transposed
    pitch = snap_to_scale(batch.tables, batch.table_indices, pitch, notes.length)
    return batch.replace_pitches(np.where(is_replaced, pitch, notes.pitch))


def resample_pulse_rhythm(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Resample one pulse's rhythm, given the adjacent pulses. New onsets become passing notes."""
    grid, melodies = batch.grid, np.arange(batch.size)
    pulse = rng.integers(grid.pulse_count, size=batch.size)
    rhythms = grid.onsets_to_rhythms(batch.genes >= 0)
    previous_rhythm = rhythms[melodies, np.maximum(pulse - 1, 0)]
    next_rhythm = rhythms[melodies, np.minimum(pulse + 1, grid.pulse_count - 1)]
    cost = surprisal.groove[previous_rhythm] + surprisal.groove.T[next_rhythm]
    cost[melodies, rhythms[melodies, pulse]] = _EXCLUDED_SURPRISAL

    # Shape (melody, phase).
    is_onset = grid.get_onset_phases(sample_categorical(-cost, rng), pulse)
    cells = grid.cell_by_phase[pulse]
    old_genes = batch.genes[melodies[:, None], cells]
    pitch = np.where(old_genes >= 0, old_genes, _sample_passing_pitches(batch, pulse, rng))

    # Clear the pulse. If it gets no onset, keep its rests.
    genes = batch.genes.copy()
    is_in_pulse = grid.pulse_by_cell == pulse[:, None]
    genes[is_in_pulse & ((genes >= 0) | is_onset.any(axis=1, keepdims=True))] = HOLD
    melody, phase = np.nonzero(is_onset)
    genes[melody, cells[melody, phase]] = pitch[melody, phase]
    genes[:, -1] = REST
    return genes


def _sample_passing_pitches(batch: GenomeBatch, pulse: Array, rng: Rng) -> Array:
    """Return scale tones (melody, phase) near the line between the notes around `pulse`."""
    grid, notes, melodies = batch.grid, batch.notes, np.arange(batch.size)
    note_at_start = np.maximum((notes.start <= grid.pulse_starts[pulse]).sum(axis=0) - 1, 0)
    note_after_end = (notes.start < grid.pulse_starts[pulse + 1]).sum(axis=0)
    note_after_end = np.minimum(note_after_end, np.maximum(notes.note_counts - 1, 0))
    has_notes = notes.note_counts > 0
    start_pitch = np.where(has_notes, notes.pitch[note_at_start, melodies], _EMPTY_MELODY_PITCH)
    end_pitch = np.where(has_notes, notes.pitch[note_after_end, melodies], _EMPTY_MELODY_PITCH)

    rise = (end_pitch - start_pitch)[:, None] * np.arange(PHASES_PER_PULSE) / PHASES_PER_PULSE
    line = start_pitch[:, None] + rise + rng.normal(0, _PASSING_NOTE_DEVIATION, rise.shape)
    table_indices = grid.cell_by_phase[pulse] + batch.context_indices[:, None] * grid.genome_length
    pitch = np.rint(line).astype(int)
    return clip_pitches(batch.tables.get_neighbors(table_indices, pitch, NEAREST_SCALE_TONE))


def change_rest(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Replace one or two notes with a rest, or else resize the rest after a long note."""
    notes = batch.notes
    inter_onset = notes.get_inter_onset_cells(batch.grid.cell_count)
    is_selected = sample_note_mask(notes, rng)
    includes_next = rng.random(batch.size) < _REMOVE_NEXT_NOTE_PROBABILITY
    removes_notes = rng.random(batch.size) < _REMOVE_NOTE_PROBABILITY
    is_removed = (is_selected | (get_previous(is_selected) & includes_next)) & removes_notes

    long_note_weights = (inter_onset >= QUARTER_CELLS) * inter_onset
    is_resized = _sample_weighted_note(long_note_weights, rng) & ~is_removed.any(axis=0)
    eighth_count = 1 + (rng.random(batch.size) * (inter_onset // EIGHTH_CELLS + 1)).astype(int)
    new_length = eighth_count * EIGHTH_CELLS
    new_length = np.where(inter_onset - new_length < EIGHTH_CELLS, inter_onset, new_length)
    length = np.where(is_resized, new_length, notes.length) * ~is_removed
    return encode_notes(notes.start, length, notes.pitch, batch.grid.genome_length)


def approach_chord_tone(batch: GenomeBatch, surprisal: SurprisalTables, rng: Rng) -> Array:
    """Move the first note on a chord, or the last of a phrase, to a chord tone.

    Usually the note before it also moves, so that it approaches by a scale step.
    """
    notes, tables, table_indices = batch.notes, batch.tables, batch.table_indices
    inter_onset = notes.get_inter_onset_cells(batch.grid.cell_count)
    is_first_on_chord = get_previous(inter_onset >= tables.cells_to_change.take(table_indices))
    is_phrase_end = inter_onset >= _PHRASE_END_INTER_ONSET_CELLS
    is_goal = _sample_weighted_note((is_first_on_chord | is_phrase_end) & notes.is_note, rng)

    # A random semitone lets a non-chord tone resolve in either direction.
    is_tension = tables.get_roles(table_indices, notes.pitch) & IN_CHORD == 0
    perturbed_pitch = notes.pitch + is_tension * rng.integers(-1, 2, batch.size)
    chord_tone = tables.get_neighbors(table_indices, perturbed_pitch, NEAREST_CHORD_TONE)
    pitch = np.where(is_goal, chord_tone, notes.pitch)

    next_pitch = get_next(pitch)
    approach_pitch = np.where(
        pitch > next_pitch,
        tables.get_neighbors(table_indices, next_pitch, SCALE_TONE_ABOVE),
        tables.get_neighbors(table_indices, next_pitch, SCALE_TONE_BELOW),
    )
    adds_approach = rng.random(batch.size) < _APPROACH_PROBABILITY
    is_approach = get_next(is_goal) & (inter_onset <= QUARTER_CELLS) & adds_approach
    return batch.replace_pitches(np.where(is_approach, approach_pitch, pitch))


# Keyed by the names in a preset's `mutations`.
MUSICAL_MUTATION_OPERATORS: dict[str, MutationOperator] = {
    "repitch": resample_pitch,
    "sequence": transpose_segment_in_scale,
    "echo": copy_earlier_passage,
    "restate": copy_earlier_shape,
    "regroove": resample_pulse_rhythm,
    "breathe": change_rest,
    "approach": approach_chord_tone,
}
