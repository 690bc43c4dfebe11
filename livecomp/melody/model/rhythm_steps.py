"""The rhythm pass of the sequence model: one step for each pulse, choosing a rhythm index."""

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.history import HISTORY_BARS, LAG_BARS
from livecomp.melody.genome.metric_grid import (
    DOTTED_QUARTER_CELLS,
    ON_BEAT,
    PULSE_RHYTHM_ONSETS,
    PULSE_RHYTHMS,
    get_metric_grid,
)
from livecomp.melody.model.form import (
    DENSITY_ENTRY,
    DENSITY_SCALE,
    LAG_ENTRIES,
    LEVEL_COUNT,
    PERIOD_BARS,
)
from livecomp.melody.model.sequence_network import InputSlot, NetworkSpec, StepGenerator, StepInput

_SHORT_LAG_PULSES = (1, 2)
_SHORT_LAGS = slice(len(_SHORT_LAG_PULSES))
_BAR_LAGS = slice(len(_SHORT_LAG_PULSES), None)
_WARM_UP_PULSES = 16  # of history, replayed to initialize the counters
_MIN_BREAK_PULSES = 2  # this many pulses without an onset are a break in the phrase

# Inputs are capped at these values.
_MAX_SILENT_PULSES = 12
_MAX_PULSES_SINCE_BREAK = 16
_MAX_PULSES_TO_WINDOW_END = 8
_MAX_PULSES_TO_BAR_END = 3
_MAX_ONSET_COUNT = 2

_PULSE_TYPE_COUNT = 4  # last of the bar, weak, strong, downbeat
_MATCH_HISTORY_SIZE = 8  # 3 bits: whether each of the last three non-silent pulses matched
_LAG_STATE_SIZE = (_MAX_ONSET_COUNT + 1) * _MATCH_HISTORY_SIZE
# Bin edges for the notes per pulse still needed to reach the form's density in the current bar.
_REMAINING_DENSITY_EDGES = (-0.4, 0.1, 0.4, 0.6, 0.85, 1.15, 1.45, 1.8, 2.2, 2.7, 3.3, 3.9, 4.6)
_REMAINING_DENSITY_BIN_COUNT = len(_REMAINING_DENSITY_EDGES) + 1
_ONSET_COUNT_BY_RHYTHM = PULSE_RHYTHM_ONSETS.sum(axis=1)

# A slot whose size is a product packs several values, most significant first.
RHYTHM_SPEC = NetworkSpec(
    input_slots={
        "previous_rhythms": InputSlot(len(PULSE_RHYTHMS), len(_SHORT_LAG_PULSES)),
        "period_bar_and_pulse_type": InputSlot(PERIOD_BARS * _PULSE_TYPE_COUNT),
        "is_dotted_pulse": InputSlot(2),
        "silent_pulses": InputSlot(_MAX_SILENT_PULSES + 1),
        "pulses_since_break": InputSlot(_MAX_PULSES_SINCE_BREAK + 1),
        # Is the last pulse; the chord changes at this pulse; it changes at the next.
        "boundary_flags": InputSlot(2 * 2 * 2),
        # The remaining density bin; the pulses after this one in the bar.
        "bar_remainder": InputSlot(_REMAINING_DENSITY_BIN_COUNT * (_MAX_PULSES_TO_BAR_END + 1)),
        "pulses_to_window_end": InputSlot(_MAX_PULSES_TO_WINDOW_END + 1),
        # The onset count of the pulse one lag earlier; the match history at that lag.
        "short_lag_states": InputSlot(_LAG_STATE_SIZE, len(_SHORT_LAG_PULSES)),
        # The same; the form's rhythm level.
        "bar_lag_states": InputSlot(_LAG_STATE_SIZE * LEVEL_COUNT, len(LAG_BARS)),
    },
    choice_count=len(PULSE_RHYTHMS),
    repeat_count=len(_SHORT_LAG_PULSES) + len(LAG_BARS),  # the rhythm at each lag
    attributes={},
    conditioning_features=(
        "density", "silence", "rhythmic_variety", "quick_notes", "eighths", "long_notes",
        "triplets", "breaths", "longest_rest", "lead_in", "last_note", "last_bar_notes",
        "repeated_value", "rhythm_patterns_4", "recalled_rhythms", "on_beats", "weak_sixteenths",
        "syncopation", "rhythm_patterns_3", "rhythmic_spread", "notes_on_downbeats",
        "rhythm_surprise", *(f"rhythm_echo_{lag_bars}" for lag_bars in LAG_BARS),
    ),
)  # fmt: skip


def generate_rhythm_steps(
    tables: ContextTables, context_indices: Array, targets: Array, forms: Array
) -> StepGenerator:
    """Yield the input for each pulse, and receive the chosen rhythm indices (melody,).

    `forms` has shape (bar, entry, melody). `targets` reaches the network only as conditioning.
    """
    state = _RhythmState(tables, context_indices, forms)
    for pulse in range(tables.grid.pulse_count):
        rhythms = yield state.build_step_input(pulse)
        state.record_rhythms(pulse, rhythms)


class _RhythmState:
    """The rhythms chosen so far, and running counters over them. History pulses are negative."""

    def __init__(self, tables: ContextTables, context_indices: Array, forms: Array) -> None:
        grid = self._grid = tables.grid
        melody_count = len(context_indices)
        self._lag_pulses = np.array(
            [*_SHORT_LAG_PULSES, *(lag_bars * grid.pulses_per_bar for lag_bars in LAG_BARS)]
        )
        self._start_bars = tables.start_bars[context_indices]  # (melody,)
        # Shape (pulse + 1, melody).
        self._is_chord_change = tables.is_chord_change[:, grid.pulse_starts][context_indices].T
        # Shapes (bar, melody) and (bar, lag, melody).
        self._planned_note_counts = forms[:, DENSITY_ENTRY] * grid.pulses_per_bar / DENSITY_SCALE
        self._rhythm_levels = forms[:, LAG_ENTRIES].astype(np.intp) % LEVEL_COUNT

        # Shape (history pulse + window pulse, melody).
        history_grid = get_metric_grid(grid.meter, HISTORY_BARS)
        history = history_grid.onsets_to_rhythms(tables.history.genes >= 0)[context_indices].T
        self._rhythms = np.vstack([history, np.zeros((grid.pulse_count, melody_count), np.intp)])
        self._window_start = len(history)

        self._match_history = np.zeros((len(self._lag_pulses), melody_count), np.intp)
        self._silent_pulses = np.zeros(melody_count, np.intp)
        self._pulses_since_break = np.zeros(melody_count, np.intp)
        self._bar_note_count = np.zeros(melody_count, np.intp)
        warm_up_pulses = min(_WARM_UP_PULSES, len(history) - self._lag_pulses[-1])
        for pulse in range(-warm_up_pulses, 0):
            self._update_counters(pulse)

    def build_step_input(self, pulse: int) -> StepInput:
        grid = self._grid
        bar, bar_pulse = divmod(pulse, grid.pulses_per_bar)
        pulses_to_bar_end = grid.pulses_per_bar - 1 - bar_pulse
        pulses_to_window_end = grid.pulse_count - 1 - pulse
        is_upbeat = pulses_to_bar_end == 0 and bar_pulse > 0
        pulse_type = 0 if is_upbeat else grid.pulse_strengths[pulse] - ON_BEAT + 1
        period_bar = (self._start_bars + bar) % PERIOD_BARS

        remaining_notes = self._planned_note_counts[bar] - self._bar_note_count
        remaining_density = remaining_notes / (pulses_to_bar_end + 1)
        density_bin = np.searchsorted(_REMAINING_DENSITY_EDGES, remaining_density)

        earlier_rhythms = self._get_earlier_rhythms(pulse)
        earlier_onset_counts = np.minimum(_ONSET_COUNT_BY_RHYTHM[earlier_rhythms], _MAX_ONSET_COUNT)
        lag_states = earlier_onset_counts * _MATCH_HISTORY_SIZE + self._match_history
        slot_values = {
            "previous_rhythms": earlier_rhythms[_SHORT_LAGS],
            "period_bar_and_pulse_type": period_bar * _PULSE_TYPE_COUNT + pulse_type,
            "is_dotted_pulse": grid.pulse_lengths[pulse] == DOTTED_QUARTER_CELLS,
            "silent_pulses": np.minimum(self._silent_pulses, _MAX_SILENT_PULSES),
            "pulses_since_break": np.minimum(self._pulses_since_break, _MAX_PULSES_SINCE_BREAK),
            "boundary_flags": (
                (pulses_to_window_end == 0) * 4
                + self._is_chord_change[pulse] * 2
                + self._is_chord_change[pulse + 1]
            ),
            "bar_remainder": (
                density_bin * (_MAX_PULSES_TO_BAR_END + 1)
                + min(pulses_to_bar_end, _MAX_PULSES_TO_BAR_END)
            ),
            "pulses_to_window_end": min(pulses_to_window_end, _MAX_PULSES_TO_WINDOW_END),
            "short_lag_states": lag_states[_SHORT_LAGS],
            "bar_lag_states": lag_states[_BAR_LAGS] * LEVEL_COUNT + self._rhythm_levels[bar],
        }
        return RHYTHM_SPEC.build_step_input(slot_values, earlier_rhythms, {})

    def record_rhythms(self, pulse: int, rhythms: Array) -> None:
        self._rhythms[self._window_start + pulse] = rhythms
        if (pulse + 1) % self._grid.pulses_per_bar == 0:
            self._bar_note_count[:] = 0
        else:
            self._bar_note_count += _ONSET_COUNT_BY_RHYTHM[rhythms]
        self._update_counters(pulse)

    def _get_earlier_rhythms(self, pulse: int) -> Array:
        """Return the rhythm at each lag before `pulse`, shape (lag, melody)."""
        return self._rhythms[self._window_start + pulse - self._lag_pulses]

    def _update_counters(self, pulse: int) -> None:
        rhythms = self._rhythms[self._window_start + pulse]
        earlier_rhythms = self._get_earlier_rhythms(pulse)
        has_onset = rhythms > 0
        shifted_history = (self._match_history << 1) & (_MATCH_HISTORY_SIZE - 1)
        self._match_history = np.where(
            has_onset | (earlier_rhythms > 0),
            shifted_history | (earlier_rhythms == rhythms),
            self._match_history,
        )
        self._silent_pulses = (self._silent_pulses + 1) * ~has_onset
        is_continuing = self._silent_pulses < _MIN_BREAK_PULSES
        self._pulses_since_break = (self._pulses_since_break + 1) * is_continuing
