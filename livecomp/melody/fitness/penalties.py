"""Counts of defects that are too rare to change a melody's features, but are each audible.

Each function returns shape (melody,). `function.py` sets the cost of each defect.
"""

from collections.abc import Sequence

import numpy as np

from livecomp.melody.arrays import Array, get_next, get_previous
from livecomp.melody.features.terms import MAX_STEP_SEMITONES
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.metric_grid import EIGHTH_CELLS, QUARTER_CELLS
from livecomp.melody.genome.pitch_roles import IN_CHORD, IN_NEXT_CHORD, IN_SCALE, get_chord_degrees
from livecomp.theory.pitch import Note

WOBBLE_NOTE_COUNT = 6
WOBBLE_RANGE_SEMITONES = 2

_MAX_WOBBLE_CELLS = 4 * EIGHTH_CELLS  # from its first onset to its last
_MAX_RUN_NOTES_PER_S = 12.5
_RUN_INTERVAL_COUNT = 7  # a shorter run may be played at any speed
_MONOTONY_HISTORY_NOTES = 9  # the longest run that is tested has ten notes
_VARIED_PITCHES = (0, 1, 2) * 3  # precedes a short history, so that no run starts before it

# By degree above the root: the semitones to the other third or seventh, or 0.
_CLASH_OFFSETS = np.array([0, 0, 0, 1, -1, 0, 0, 0, 0, 0, 1, -1], np.int16)
_BLUE_THIRD_DEGREE = 3


def count_wrong_notes(batch: GenomeBatch, is_opening: bool) -> Array:
    """Count the out-of-scale notes of a beat or more that do not anticipate the next chord.

    With `is_opening`, the first note counts whenever it is not a chord tone.
    """
    notes, tables = batch.notes, batch.tables
    roles = tables.get_roles(batch.table_indices, notes.pitch)
    is_long = notes.get_inter_onset_cells(batch.grid.cell_count) >= QUARTER_CELLS
    is_near_change = tables.cells_to_change.take(batch.table_indices) <= QUARTER_CELLS
    is_anticipation = (roles & IN_NEXT_CHORD > 0) & is_near_change
    is_wrong = (roles & IN_SCALE == 0) & is_long & ~is_anticipation
    if is_opening:
        is_wrong[0] = roles[0] & IN_CHORD == 0
    return (is_wrong & notes.is_note).sum(axis=0)


def count_unresolved_clashes(batch: GenomeBatch) -> Array:
    """Count the notes that start a chord on the wrong third or seventh and do not leave by step."""
    notes, tables, table_indices = batch.notes, batch.tables, batch.table_indices
    roles = tables.get_roles(table_indices, notes.pitch)
    degree = get_chord_degrees(roles)
    other_roles = tables.get_roles(table_indices, notes.pitch + _CLASH_OFFSETS.take(degree))
    is_blue_note = (degree == _BLUE_THIRD_DEGREE) & (roles & IN_SCALE > 0)
    is_clash = (other_roles & ~roles & IN_CHORD > 0) & ~is_blue_note
    inter_onset = notes.get_inter_onset_cells(batch.grid.cell_count)
    is_first_on_chord = get_previous(
        inter_onset >= tables.cells_to_change.take(table_indices), True
    )
    next_interval = np.abs(get_next(notes.pitch) - notes.pitch)
    is_resolved = (next_interval > 0) & (next_interval <= MAX_STEP_SEMITONES)
    return (is_clash & is_first_on_chord & ~is_resolved & notes.is_note).sum(axis=0)


def count_wobbles(batch: GenomeBatch) -> Array:
    """Count the notes that end WOBBLE_NOTE_COUNT notes within a tone, faster than eighths."""
    notes, distance = batch.notes, WOBBLE_NOTE_COUNT - 1
    run_count = len(notes.pitch) - distance
    if run_count <= 0:
        return np.zeros(batch.size, int)
    runs = np.array([notes.pitch[first : first + run_count] for first in range(WOBBLE_NOTE_COUNT)])
    is_narrow = np.ptp(runs, axis=0) <= WOBBLE_RANGE_SEMITONES
    is_fast = notes.start[distance:] - notes.start[:-distance] <= _MAX_WOBBLE_CELLS
    return (is_narrow & is_fast & notes.is_note[distance:]).sum(axis=0)


def count_monotonous_notes(batch: GenomeBatch, history: Sequence[Note]) -> Array:
    """Count the notes that end a run of six notes on one pitch, or of ten notes on two."""
    notes, history_length = batch.notes, _MONOTONY_HISTORY_NOTES
    history_pitches = [*_VARIED_PITCHES, *(note.pitch for note in history[-history_length:])]
    pitch = np.empty((history_length + len(notes.pitch), batch.size), np.int16)
    pitch[:history_length] = np.array(history_pitches[-history_length:])[:, None]
    pitch[history_length:] = notes.pitch

    # Row i of `sets_of_N` is the set of pitches in rows i to i + N - 1, as a bit mask.
    sets_of_1 = np.uint32(1) << (pitch & 31).astype(np.uint32)
    sets_of_2 = sets_of_1[1:] | sets_of_1[:-1]
    sets_of_6 = sets_of_2[4:] | sets_of_2[2:-2] | sets_of_2[:-4]
    sets_of_10 = sets_of_6[4:] | sets_of_6[:-4]
    ends_run_on_one_pitch = sets_of_6[4:] == sets_of_1[history_length:]
    ends_run_on_two_pitches = np.bitwise_count(sets_of_10) <= 2
    return ((ends_run_on_one_pitch | ends_run_on_two_pitches) & notes.is_note).sum(axis=0)


def count_too_fast_notes(batch: GenomeBatch, bpm: float) -> Array:
    """Count the notes that end a run faster than a performer could play at `bpm`."""
    notes = batch.notes
    min_run_cells = _RUN_INTERVAL_COUNT / _MAX_RUN_NOTES_PER_S * bpm / 60 * QUARTER_CELLS
    run_cells = notes.start[_RUN_INTERVAL_COUNT:] - notes.start[:-_RUN_INTERVAL_COUNT]
    return ((run_cells < min_run_cells) & notes.is_note[_RUN_INTERVAL_COUNT:]).sum(axis=0)
