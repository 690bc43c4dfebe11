"""The time axis of a genome: cells, pulses and bars.

A cell is a twelfth of a quarter note, so that both sixteenths and triplets fit. Every meter is
divided into pulses: quarter notes, or dotted quarters in 6/8 and at the end of 7/8. A phase is a
twelfth of a pulse. Models describe rhythm by phase, so they apply to meters they were not trained
on.
"""

from functools import lru_cache

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

PHASES_PER_PULSE = 12
SEXTUPLET_CELLS = 2
SIXTEENTH_CELLS = 3
EIGHTH_CELLS = 6
QUARTER_CELLS = 12
DOTTED_QUARTER_CELLS = 18
TICKS_PER_CELL = TICKS_PER_QUARTER // QUARTER_CELLS

# The metric strength of a cell, weakest first.
STRENGTH_COUNT = 7
OFF_GRID, TRIPLET, WEAK_SIXTEENTH, OFF_BEAT, ON_BEAT, STRONG_BEAT, DOWNBEAT = range(STRENGTH_COUNT)
_STRENGTH_BY_PHASE = np.array([
    ON_BEAT, OFF_GRID, TRIPLET, WEAK_SIXTEENTH, TRIPLET, OFF_GRID,
    OFF_BEAT, OFF_GRID, TRIPLET, WEAK_SIXTEENTH, TRIPLET, OFF_GRID,
])  # fmt: skip
_DOTTED_CELL_BY_PHASE = (0, 3, 3, 6, 6, 9, 12, 12, 12, 15, 15, 15)
_PHASE_BY_DOTTED_CELL = np.repeat([0, 2, 4, 6, 8, 10], SIXTEENTH_CELLS)

# A pulse rhythm is a mask with one bit for each phase that has an onset. The allowed ones are all
# combinations of sixteenths and all combinations of sextuplets. A "rhythm index" selects one.
_SIXTEENTH_PHASES = 0b001001001001
_SEXTUPLET_PHASES = 0b010101010101
_ALL_MASKS = np.arange(1 << PHASES_PER_PULSE, dtype=np.int16)
PULSE_RHYTHMS = _ALL_MASKS[
    (_ALL_MASKS & ~_SIXTEENTH_PHASES == 0) | (_ALL_MASKS & ~_SEXTUPLET_PHASES == 0)
]
# Shape (rhythm, phase).
PULSE_RHYTHM_ONSETS = (PULSE_RHYTHMS[:, None] >> np.arange(PHASES_PER_PULSE) & 1).astype(bool)
_NEAREST_RHYTHM_BY_MASK = np.bitwise_count(_ALL_MASKS[:, None] ^ PULSE_RHYTHMS).argmin(axis=1)

# In a dotted pulse, a rhythm of sixteenths is replaced by the most similar rhythm of eighths.
_DOTTED_PHASE_SUBSTITUTIONS = {
    (3, 6): (4, 8), (6, 9): (4, 8), (3, 9): (4, 8), (9,): (8,), (0, 9): (0, 8),
    (3, 6, 9): (4, 6, 8), (0, 6, 9): (0, 4, 8), (0, 3, 9): (0, 4, 8), (0, 3, 6, 9): (0, 4, 6, 8),
}  # fmt: skip


def _build_dotted_rhythm_onsets() -> Array:
    onsets = PULSE_RHYTHM_ONSETS.copy()
    for simple_phases, dotted_phases in _DOTTED_PHASE_SUBSTITUTIONS.items():
        mask = sum(1 << phase for phase in simple_phases)
        onsets[mask == PULSE_RHYTHMS] = np.isin(range(PHASES_PER_PULSE), dotted_phases)
    return onsets


_DOTTED_RHYTHM_ONSETS = _build_dotted_rhythm_onsets()

# The length in cells at which each duration class after the first begins.
_DURATION_CLASS_EDGES = (3, 4, 6, 7, 9, 11, 13, 18, 21, 24, 30, 36, 48, 72)
DURATION_CLASS_COUNT = len(_DURATION_CLASS_EDGES) + 1
_DURATION_CLASS_BY_CELLS = np.searchsorted(
    _DURATION_CLASS_EDGES, np.arange(_DURATION_CLASS_EDGES[-1] + 1), side="right"
).astype(np.int16)


def classify_durations(cells: Array) -> Array:
    """Return the class of each length: sextuplet, sixteenth, triplet, ... six beats or more."""
    return _DURATION_CLASS_BY_CELLS.take(cells, mode="clip")


class MetricGrid:
    """The positions of the bars, pulses and strong cells in `bar_count` bars of `meter`.

    A genome ends with one sentinel cell, so `genome_length` is `cell_count + 1`. Tables indexed by
    cell include the sentinel and treat it as the next downbeat. `get_metric_grid` caches instances.
    """

    def __init__(self, meter: Meter, bar_count: int) -> None:
        self.meter = meter
        self.bar_count = bar_count
        self.cells_per_bar = meter.bar_ticks // TICKS_PER_CELL
        self.cell_count = bar_count * self.cells_per_bar
        self.genome_length = self.cell_count + 1

        bar_pulse_lengths = _divide_bar_into_pulses(meter)
        self.pulses_per_bar = len(bar_pulse_lengths)
        self.pulse_count = bar_count * self.pulses_per_bar
        self.is_compound = bar_pulse_lengths[0] == DOTTED_QUARTER_CELLS
        bar_strengths = [
            _get_pulse_strength(pulse, self.pulses_per_bar) for pulse in range(self.pulses_per_bar)
        ]

        # Shape (pulse,), in cells. `pulse_starts` has one more entry, for the sentinel cell.
        self.pulse_lengths = np.tile(bar_pulse_lengths, bar_count)
        self.pulse_starts = np.concatenate([[0], np.cumsum(self.pulse_lengths)])
        self.pulse_strengths = np.tile(bar_strengths, bar_count)

        # Shape (cell,).
        cells = np.arange(self.genome_length)
        lengths_with_sentinel = np.append(self.pulse_lengths, 1)
        self.pulse_by_cell = np.repeat(np.arange(self.pulse_count + 1), lengths_with_sentinel)
        pulse_length = lengths_with_sentinel[self.pulse_by_cell]
        offset = cells - self.pulse_starts[self.pulse_by_cell]
        is_dotted = pulse_length == DOTTED_QUARTER_CELLS
        self.phase_by_cell = np.where(
            is_dotted, _PHASE_BY_DOTTED_CELL[offset], offset % PHASES_PER_PULSE
        )
        self.strength_by_cell = self._compute_cell_strengths(offset, is_dotted)
        self.cells_to_next_pulse = (pulse_length - offset).astype(np.int16)
        self.downbeats_before_cell = (-(-cells // self.cells_per_bar)).astype(np.int16)

        # Shape (pulse, phase). A phase beyond the end of a short pulse maps to the sentinel cell.
        lengths = self.pulse_lengths[:, None]
        phase_offset = np.where(
            lengths == DOTTED_QUARTER_CELLS, _DOTTED_CELL_BY_PHASE, np.arange(PHASES_PER_PULSE)
        )
        self.cell_by_phase = np.where(
            phase_offset < lengths, self.pulse_starts[:-1, None] + phase_offset, self.cell_count
        )

    def _compute_cell_strengths(self, pulse_offset: Array, is_dotted: Array) -> Array:
        dotted_strength = np.select(
            [pulse_offset % EIGHTH_CELLS == 0, pulse_offset % SIXTEENTH_CELLS == 0],
            [OFF_BEAT, WEAK_SIXTEENTH],
            OFF_GRID,
        )
        strength = np.where(is_dotted, dotted_strength, _STRENGTH_BY_PHASE[self.phase_by_cell])
        strength[self.pulse_starts] = [*self.pulse_strengths, DOWNBEAT]
        return strength.astype(np.int16)

    def cell_to_tick(self, cell: int) -> int:
        bar, offset_cells = divmod(cell, self.cells_per_bar)
        return bar * self.meter.bar_ticks + offset_cells * TICKS_PER_CELL

    def tick_to_cell(self, tick: int) -> int:
        """Return the first cell at or after `tick`, limited to the range 0 to `cell_count`."""
        bar, offset_ticks = divmod(tick, self.meter.bar_ticks)
        offset_cells = min(-(-offset_ticks // TICKS_PER_CELL), self.cells_per_bar)
        return min(max(bar * self.cells_per_bar + offset_cells, 0), self.cell_count)

    def onsets_to_rhythms(self, is_onset: Array) -> Array:
        """Return the nearest rhythm indices (melody, pulse) for `is_onset` (melody, cell)."""
        bits = is_onset[:, : self.cell_count] * (1 << self.phase_by_cell[:-1]).astype(np.int16)
        return _NEAREST_RHYTHM_BY_MASK[np.bitwise_or.reduceat(bits, self.pulse_starts[:-1], axis=1)]

    def rhythms_to_onsets(self, rhythms: Array) -> Array:
        """Return the onset mask (melody, cell) for the rhythm indices (melody, pulse)."""
        row, pulse, phase = np.nonzero(self.get_onset_phases(rhythms, np.arange(self.pulse_count)))
        is_onset = np.zeros((len(rhythms), self.genome_length), bool)
        is_onset[row, self.cell_by_phase[pulse, phase]] = True
        is_onset[:, -1] = False
        return is_onset

    def get_onset_phases(self, rhythms: Array, pulses: Array) -> Array:
        """Return the onset mask (..., phase) of each of `rhythms` when played at `pulses`."""
        is_dotted = (self.pulse_lengths[pulses] == DOTTED_QUARTER_CELLS)[:, None]
        return np.where(is_dotted, _DOTTED_RHYTHM_ONSETS[rhythms], PULSE_RHYTHM_ONSETS[rhythms])


@lru_cache(maxsize=32)
def get_metric_grid(meter: Meter, bar_count: int) -> MetricGrid:
    """Return a shared grid, which the caller must not modify."""
    return MetricGrid(meter, bar_count)


def _divide_bar_into_pulses(meter: Meter) -> list[int]:
    """Return the length in cells of each pulse of one bar."""
    bar_cells = meter.bar_ticks // TICKS_PER_CELL
    if meter.is_compound and bar_cells % DOTTED_QUARTER_CELLS == 0:
        return [DOTTED_QUARTER_CELLS] * (bar_cells // DOTTED_QUARTER_CELLS)
    quarter_count, remainder = divmod(bar_cells, QUARTER_CELLS)
    if quarter_count and remainder == EIGHTH_CELLS:
        return [QUARTER_CELLS] * (quarter_count - 1) + [DOTTED_QUARTER_CELLS]
    return [QUARTER_CELLS] * quarter_count + ([remainder] if remainder else [])


def _get_pulse_strength(pulse: int, pulses_per_bar: int) -> int:
    if pulse == 0:
        return DOWNBEAT
    group_size = 3 if pulses_per_bar % 3 == 0 or pulses_per_bar == 5 else 2
    starts_group = pulse % group_size == 0 and pulse < pulses_per_bar - 1
    return STRONG_BEAT if starts_group else ON_BEAT
