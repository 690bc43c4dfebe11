"""The pitch pass of the sequence model: one step for each note, choosing one of INTERVALS."""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, clip_values, get_next, get_previous
from livecomp.melody.features.definitions import RANGE_INDEX, REGISTER_INDEX
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.encoding import HOLD, NoteArrays, clip_pitches
from livecomp.melody.genome.history import LAG_BARS
from livecomp.melody.genome.metric_grid import (
    DURATION_CLASS_COUNT,
    STRENGTH_COUNT,
    classify_durations,
)
from livecomp.melody.genome.pitch_roles import (
    ALL_FLAGS_MASK,
    CHORD_FLAGS_MASK,
    CHORD_QUALITY_COUNT,
    IN_CHORD,
    PITCH_COUNT,
    get_chord_degrees,
    get_key_degrees,
)
from livecomp.melody.model.form import LAG_ENTRIES, LEVEL_COUNT, PERIOD_BARS
from livecomp.melody.model.sequence_network import InputSlot, NetworkSpec, StepGenerator, StepInput

MAX_INTERVAL = 16  # semitones
INTERVALS = np.arange(-MAX_INTERVAL, MAX_INTERVAL + 1)
_UNISON_CHOICE = MAX_INTERVAL
_NO_CHOICE = len(INTERVALS)
_NO_PITCH = HOLD

_MAX_START_DISTANCE = 14  # semitones from the target register; see `get_start_pitch`
_MEMORY_LENGTH = 3  # how many earlier intervals are inputs, and earlier pitches are repeats

# The height of a pitch is its distance from the target register, relative to the target range.
_HEIGHT_COUNT = 21
_HEIGHTS_PER_RANGE = 10
_RANGE_MARGIN = 4  # semitones

_CHANGE_DISTANCE_EDGES = (4, 7, 13, 25, 49)  # cells
_MAX_REMAINING_NOTES = 3
_MAX_UNUSED_RANGE = 8  # whole tones
_MAX_RANGE_EXCESS = 3  # bins of a whole tone; 0 is well inside the target range
_PAIR_HASH_COUNT = 128
_PAIR_HASH_MULTIPLIER = 11

# Bits of the match history at one lag.
_SIMILAR_INTERVAL = 1  # the last note matched the interval, within a semitone
_SAME_PITCH = 2  # the last note matched the pitch
_EARLIER_MATCH = 4  # the note before it matched either
_MATCH_HISTORY_SIZE = 8

# A slot whose size is a product packs several values, most significant first.
PITCH_SPEC = NetworkSpec(
    input_slots={
        # Known from the rhythm and the chords.
        "duration_class": InputSlot(DURATION_CLASS_COUNT),
        "previous_duration_class": InputSlot(DURATION_CLASS_COUNT),
        "next_duration_class": InputSlot(DURATION_CLASS_COUNT),
        "metric_strength": InputSlot(STRENGTH_COUNT),
        "chord_quality": InputSlot(CHORD_QUALITY_COUNT),
        "mode_and_root_degree": InputSlot(2 * 12),
        "is_first_on_chord": InputSlot(2),
        # The distance to the next chord change; whether the note lasts beyond it.
        "next_change": InputSlot((len(_CHANGE_DISTANCE_EDGES) + 1) * 2),
        "period_half_bar": InputSlot(PERIOD_BARS * 2),
        "remaining_notes": InputSlot(_MAX_REMAINING_NOTES + 1),
        # Dependent on the pitches chosen so far. "Last" describes the previous note's pitch.
        "previous_intervals": InputSlot(len(INTERVALS), _MEMORY_LENGTH),
        "last_chord_degree": InputSlot(12),
        "mode_and_last_key_degree": InputSlot(2 * 12),
        "last_flags_on_own_chord": InputSlot(CHORD_FLAGS_MASK + 1),
        "last_flags_on_current_chord": InputSlot(CHORD_FLAGS_MASK + 1),
        "last_height": InputSlot(_HEIGHT_COUNT),
        "unused_range": InputSlot(_MAX_UNUSED_RANGE + 1),
        # How many of the two motif continuations exist; which ones the last note followed.
        "motif_state": InputSlot(3 * 4),
        # There is an onset one lag earlier; it has the same chord; the match history.
        "lag_states": InputSlot(2 * 2 * _MATCH_HISTORY_SIZE, len(LAG_BARS)),
        # The form's pitch and rhythm levels; there is an onset one lag earlier.
        "form_levels": InputSlot(LEVEL_COUNT**2 * 2, len(LAG_BARS)),
    },
    choice_count=len(INTERVALS),
    # The pitch and the interval at each lag, the earlier pitches, and two motif continuations.
    repeat_count=2 * len(LAG_BARS) + _MEMORY_LENGTH + 2,
    attributes={
        "role_flags": ALL_FLAGS_MASK + 1,
        "chord_degree": 12,
        "key_degree": 12,
        "height": _HEIGHT_COUNT,
        "range_excess_and_is_used": (_MAX_RANGE_EXCESS + 1) * 2,
    },
    conditioning_features=(
        "range", "pitch_spread", "pitch_classes", "mean_interval", "harmonicity", "chord_time",
        "outside_scale", "long_tensions", "resolved", "tensions_on_beats", "rising", "onward",
        "turns", "semitones", "steps", "leaps", "wide_leaps", "slope", "climax_place",
        "repeated_pitch", "returns", "pitch_patterns_3", "pitch_patterns_4", "recalled_intervals",
        "density",
        *(f"shape_echo_{lag_bars}" for lag_bars in LAG_BARS),
        *(f"pitch_echo_{lag_bars}" for lag_bars in LAG_BARS),
    ),
)  # fmt: skip


def get_start_pitch(tables: ContextTables, context_indices: Array, targets: Array) -> Array:
    """Return the pitch (melody,) that the first interval is measured from.

    It is the last pitch of the history, or the target register if that is far from it.
    """
    register = np.rint(targets[REGISTER_INDEX]).astype(np.intp)
    last_pitch = tables.history.last_pitch[context_indices]
    has_recent_notes = tables.history.has_recent_notes[context_indices]
    is_near = abs(last_pitch - register) < _MAX_START_DISTANCE
    return clip_pitches(np.where(has_recent_notes & is_near, last_pitch, register))


def generate_pitch_steps(
    tables: ContextTables, context_indices: Array, targets: Array, forms: Array, notes: NoteArrays
) -> StepGenerator:
    """Yield the input for each note of the rhythm `notes`, and receive the pitches (melody,).

    `targets` has shape (feature, melody) and `forms` has shape (bar, entry, melody).
    """
    state = _PitchState(tables, context_indices, targets, forms, notes)
    for note_index in range(int(notes.note_counts.max())):
        predictions = state.predict_repeats(note_index)
        attributes = state.describe_choices(note_index)
        pitch = yield state.build_step_input(note_index, predictions, attributes)
        state.record_pitch(clip_pitches(pitch), predictions, attributes)


class _RepeatPredictions(NamedTuple):
    """What the next note would be if it repeated earlier music. Shape (melody,) unless stated."""

    timeline_indices: Array  # the flat index of the note's onset into the timelines
    lag_pitch: Array  # (lag, melody): the gene one lag earlier
    lag_interval: Array  # (lag, melody)
    pair_hash: Array  # of the last two pitches
    pitch_after_pair: Array  # the pitch that last followed that pair, or _NO_PITCH
    choice_after_interval: Array  # the choice that last followed the last interval, or _NO_CHOICE


class _PitchState:
    """The pitches chosen so far, and running tables over them. Shape (melody,) unless stated."""

    def __init__(
        self,
        tables: ContextTables,
        context_indices: Array,
        targets: Array,
        forms: Array,
        notes: NoteArrays,
    ) -> None:
        grid, history = tables.grid, tables.history
        melody_count = len(context_indices)
        self._tables = tables
        self._melodies = np.arange(melody_count)

        # Shape (note, melody).
        self._table_indices = notes.start + context_indices * grid.genome_length
        self._fixed_slots = _compute_fixed_slots(tables, context_indices, notes)
        self._mode_offset = tables.is_minor_key.take(self._table_indices).astype(np.intp) * 12
        # Shapes (lag, table index) and (note, melody, lag).
        self._has_same_chord = tables.has_same_chord_at_lag.reshape(len(LAG_BARS), -1)
        bars = np.minimum(notes.start // grid.cells_per_bar, grid.bar_count - 1)
        lag_entries = forms[bars, LAG_ENTRIES, self._melodies].astype(np.intp)
        self._form_levels = lag_entries % LEVEL_COUNT**2

        self._target_range = np.rint(targets[RANGE_INDEX]).astype(np.intp)
        self._height_by_pitch = _compute_heights(targets)  # (melody, pitch)

        # Timelines, shape (melody, cell): the longest lag of history, then the window.
        history_cells = LAG_BARS[-1] * grid.cells_per_bar
        timeline_length = history_cells + grid.genome_length
        self._gene_timeline = np.full((melody_count, timeline_length), HOLD, np.int8)
        self._gene_timeline[:, :history_cells] = history.genes[context_indices, -history_cells:]
        self._interval_timeline = np.zeros((melody_count, timeline_length), np.int8)
        history_intervals = history.intervals[context_indices, -history_cells:]
        self._interval_timeline[:, :history_cells] = history_intervals
        self._timeline_indices = self._melodies * timeline_length + history_cells + notes.start
        self._lag_cells = np.array(LAG_BARS)[:, None] * grid.cells_per_bar
        self._match_history = np.zeros((len(LAG_BARS), melody_count), np.intp)

        # Motif continuations, shapes (melody, pair hash) and (melody, choice).
        self._pitch_after_pair = np.full((melody_count, _PAIR_HASH_COUNT), _NO_PITCH, np.intp)
        self._choice_after_interval = np.full((melody_count, len(INTERVALS)), _NO_CHOICE, np.intp)
        self._followed_continuations = np.zeros(melody_count, np.intp)

        self._last_pitch = get_start_pitch(tables, context_indices, targets)
        self._last_flags = np.full(melody_count, IN_CHORD, np.intp)
        # Shape (_MEMORY_LENGTH, melody), latest first. `_earlier_pitches` precede `_last_pitch`.
        self._earlier_pitches = np.full((_MEMORY_LENGTH, melody_count), _NO_PITCH, np.intp)
        self._previous_choices = np.full((_MEMORY_LENGTH, melody_count), _UNISON_CHOICE, np.intp)
        last_interval = history.last_interval[context_indices]
        self._previous_choices[0] += clip_values(last_interval, -MAX_INTERVAL, MAX_INTERVAL)

        self._is_pitch_used = np.zeros((melody_count, PITCH_COUNT), bool)
        self._max_pitch = np.zeros(melody_count, np.intp)
        self._min_pitch = np.full(melody_count, PITCH_COUNT - 1)

    def predict_repeats(self, note_index: int) -> _RepeatPredictions:
        timeline_indices = self._timeline_indices[note_index]
        lag_indices = timeline_indices - self._lag_cells
        pair_code = self._earlier_pitches[0] * _PAIR_HASH_MULTIPLIER + self._last_pitch
        pair_hash = pair_code & (_PAIR_HASH_COUNT - 1)
        last_choice = self._previous_choices[0]
        return _RepeatPredictions(
            timeline_indices=timeline_indices,
            lag_pitch=self._gene_timeline.take(lag_indices),
            lag_interval=self._interval_timeline.take(lag_indices),
            pair_hash=pair_hash,
            pitch_after_pair=self._pitch_after_pair[self._melodies, pair_hash],
            choice_after_interval=self._choice_after_interval[self._melodies, last_choice],
        )

    def describe_choices(self, note_index: int) -> dict[str, Array]:
        """Return each attribute of PITCH_SPEC, shape (melody, choice)."""
        pitch = self._last_pitch[:, None] + INTERVALS
        roles = self._tables.get_roles(self._table_indices[note_index, :, None], pitch)
        flat_indices = pitch + self._melodies[:, None] * PITCH_COUNT
        new_max = np.maximum(self._max_pitch[:, None], pitch)
        new_min = np.minimum(self._min_pitch[:, None], pitch)
        excess_semitones = new_max - new_min - self._target_range[:, None]
        range_excess = clip_values((excess_semitones + 3) // 2, 0, _MAX_RANGE_EXCESS)
        return {
            "role_flags": roles & ALL_FLAGS_MASK,
            "chord_degree": get_chord_degrees(roles),
            "key_degree": get_key_degrees(roles),
            "height": self._height_by_pitch.take(flat_indices),
            "range_excess_and_is_used": range_excess * 2 + self._is_pitch_used.take(flat_indices),
        }

    def build_step_input(
        self, note_index: int, predictions: _RepeatPredictions, attributes: dict[str, Array]
    ) -> StepInput:
        has_lag_onset = predictions.lag_pitch >= 0
        has_same_chord = self._has_same_chord[:, self._table_indices[note_index]]
        lag_flags = has_lag_onset * 2 + has_same_chord
        used_range = np.maximum(self._max_pitch - self._min_pitch, 0)
        unused_whole_tones = (self._target_range - used_range + 1) // 2
        has_next_choice = (predictions.choice_after_interval < _NO_CHOICE).astype(np.intp)
        continuation_count = (predictions.pitch_after_pair >= 0) + has_next_choice
        # The unison choice describes the last pitch against the current chord.
        last_key_degree = attributes["key_degree"][:, _UNISON_CHOICE]
        last_flags = attributes["role_flags"][:, _UNISON_CHOICE] & CHORD_FLAGS_MASK
        slot_values = {name: values[note_index] for name, values in self._fixed_slots.items()} | {
            "previous_intervals": self._previous_choices,
            "last_chord_degree": attributes["chord_degree"][:, _UNISON_CHOICE],
            "mode_and_last_key_degree": self._mode_offset[note_index] + last_key_degree,
            "last_flags_on_own_chord": self._last_flags,
            "last_flags_on_current_chord": last_flags,
            "last_height": attributes["height"][:, _UNISON_CHOICE],
            "unused_range": clip_values(unused_whole_tones, 0, _MAX_UNUSED_RANGE),
            "motif_state": continuation_count * 4 + self._followed_continuations,
            "lag_states": lag_flags * _MATCH_HISTORY_SIZE + self._match_history,
            "form_levels": self._form_levels[note_index].T * 2 + has_lag_onset,
        }
        repeat_choices = self._find_repeat_choices(predictions, has_lag_onset)
        return PITCH_SPEC.build_step_input(slot_values, repeat_choices, attributes)

    def _find_repeat_choices(self, predictions: _RepeatPredictions, has_lag_onset: Array) -> Array:
        """Return the choice that makes each repeat, or _NO_CHOICE; shape (repeat, melody)."""
        repeated_pitches = np.vstack(
            [
                predictions.lag_pitch,
                np.where(has_lag_onset, self._last_pitch + predictions.lag_interval, _NO_PITCH),
                self._earlier_pitches,
                predictions.pitch_after_pair,
            ]
        )
        pitch_choices = repeated_pitches - self._last_pitch + _UNISON_CHOICE
        choices = np.vstack([pitch_choices, predictions.choice_after_interval])
        choices[(choices < 0) | (choices > _NO_CHOICE)] = _NO_CHOICE
        return choices

    def record_pitch(
        self, pitch: Array, predictions: _RepeatPredictions, attributes: dict[str, Array]
    ) -> None:
        melodies = self._melodies
        interval = pitch - self._last_pitch
        choice = clip_values(interval + _UNISON_CHOICE, 0, len(INTERVALS) - 1)

        had_match = self._match_history & (_SAME_PITCH | _SIMILAR_INTERVAL) > 0
        new_match_history = (
            had_match * _EARLIER_MATCH
            + (pitch == predictions.lag_pitch) * _SAME_PITCH
            + (np.abs(interval - predictions.lag_interval) <= 1)  # _SIMILAR_INTERVAL
        )
        self._match_history = np.where(
            predictions.lag_pitch >= 0, new_match_history, self._match_history & _EARLIER_MATCH
        )
        self._gene_timeline.reshape(-1)[predictions.timeline_indices] = pitch
        self._interval_timeline.reshape(-1)[predictions.timeline_indices] = interval

        followed_pair = pitch == predictions.pitch_after_pair
        followed_interval = choice == predictions.choice_after_interval
        self._followed_continuations = followed_pair * 2 + followed_interval
        self._pitch_after_pair[melodies, predictions.pair_hash] = pitch
        self._choice_after_interval[melodies, self._previous_choices[0]] = choice

        self._is_pitch_used[melodies, pitch] = True
        self._max_pitch = np.maximum(self._max_pitch, pitch)
        self._min_pitch = np.minimum(self._min_pitch, pitch)
        self._earlier_pitches = np.vstack([self._last_pitch, self._earlier_pitches[:-1]])
        self._previous_choices = np.vstack([choice, self._previous_choices[:-1]])
        self._last_flags = attributes["role_flags"][melodies, choice] & CHORD_FLAGS_MASK
        self._last_pitch = pitch


def _compute_fixed_slots(
    tables: ContextTables, context_indices: Array, notes: NoteArrays
) -> dict[str, Array]:
    """Return the slots of PITCH_SPEC that do not depend on any pitch, shape (note, melody)."""
    grid, start = tables.grid, notes.start.astype(np.intp)
    table_indices = start + context_indices * grid.genome_length
    inter_onset = notes.get_inter_onset_cells(grid.cell_count)
    duration_class = classify_durations(inter_onset)
    previous_inter_onset = get_previous(inter_onset)
    previous_inter_onset[0] = tables.history.cells_since_last_onset[context_indices] + start[0]
    mode_offset = tables.is_minor_key.take(table_indices) * 12
    cells_to_change = tables.cells_to_change.take(table_indices)
    change_distance = np.searchsorted(_CHANGE_DISTANCE_EDGES, cells_to_change)
    period_bar = (tables.start_bars[context_indices] + start // grid.cells_per_bar) % PERIOD_BARS
    is_in_second_half = start % grid.cells_per_bar * 2 >= grid.cells_per_bar
    remaining_notes = notes.note_counts - 1 - np.arange(len(start))[:, None]
    return {
        "duration_class": duration_class,
        "previous_duration_class": classify_durations(previous_inter_onset),
        "next_duration_class": get_next(duration_class),
        "metric_strength": grid.strength_by_cell[start],
        "chord_quality": tables.chord_quality.take(table_indices),
        "mode_and_root_degree": mode_offset + tables.root_degree.take(table_indices),
        "is_first_on_chord": get_previous(inter_onset >= cells_to_change, True),
        "next_change": change_distance * 2 + (inter_onset > cells_to_change),
        "period_half_bar": period_bar * 2 + is_in_second_half,
        "remaining_notes": clip_values(remaining_notes, 0, _MAX_REMAINING_NOTES),
    }


def _compute_heights(targets: Array) -> Array:
    """Return the height of every pitch for each target, shape (melody, pitch)."""
    semitones_above_register = np.arange(PITCH_COUNT) - targets[REGISTER_INDEX][:, None]
    heights_per_semitone = _HEIGHTS_PER_RANGE / (targets[RANGE_INDEX][:, None] + _RANGE_MARGIN)
    heights = np.rint(semitones_above_register * heights_per_semitone) + _HEIGHT_COUNT // 2
    return clip_values(heights, 0, _HEIGHT_COUNT - 1).astype(np.uint8)
