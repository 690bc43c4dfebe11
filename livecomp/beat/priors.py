"""What the tracker assumes before the evidence: meters, tempos and pickups."""

from typing import NamedTuple

import numpy as np

from livecomp.beat import timing_filter
from livecomp.beat.beam import Beam
from livecomp.beat.model import HISTORY_LENGTH, NO_ONSET
from livecomp.beat.positions import IndexArray, PositionTable, get_pulse_ticks
from livecomp.beat.timing_filter import DRIFTING
from livecomp.inference.mlp import FloatArray
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

DEFAULT_METERS = (Meter(4, 4), Meter(3, 4), Meter(6, 8))

# Costs are negative natural logarithms of probabilities, tuned on the corpus's tune split.
METER_COSTS = np.array([0.0, 0.8, 1.0])  # in the order of DEFAULT_METERS
_PICKUP_COSTS = {0: 0.0, 6: 3.5, 12: 2.8, 18: 4.2, 24: 3.6, 36: 4.5}  # by steps before the bar line
_COMPOUND_PICKUP_COSTS = {0: 0.0, 4: 3.0, 8: 4.0, 12: 3.6}
_TYPICAL_PERIOD_S = 0.68
_TYPICAL_TRIPLE_PERIOD_S = 0.56
_TYPICAL_COMPOUND_PERIOD_S = 0.88
_PERIOD_SPREAD = 0.36  # standard deviation of the log period around the expected one
_PRESET_WEIGHT = 0.3  # of the preset's tempo in the expected log period
_KNOWN_PERIOD_SPREAD = 0.25
_MAX_TEMPO_COST = 3.0
COUNT_IN_DEVIATION = 0.04
_START_FACTORS = np.geomspace(0.4, 2, 8)  # of the typical period


class TrackerPriors(NamedTuple):
    """What is known before the first onset."""

    meter: Meter | None = None  # None chooses among DEFAULT_METERS
    period_s: float = _TYPICAL_PERIOD_S  # of a pulse: the preset's, or that of a count-in
    is_period_known: bool = False  # true for a count-in
    is_swung: bool = False


def _get_typical_period_s(meter: Meter) -> float:
    if meter.is_compound:
        return _TYPICAL_COMPOUND_PERIOD_S
    quarter_s = _TYPICAL_TRIPLE_PERIOD_S if meter.beats_per_bar == 3 else _TYPICAL_PERIOD_S
    return quarter_s * get_pulse_ticks(meter) / TICKS_PER_QUARTER


def compute_tempo_costs(
    priors: TrackerPriors, table: PositionTable, positions: IndexArray, periods_s: FloatArray
) -> FloatArray:
    """Return the negative log prior of each of `periods_s`, in the meter of its position."""
    if priors.is_period_known:
        expected_s, spread = priors.period_s, _KNOWN_PERIOD_SPREAD
    else:
        typical_s = np.array([_get_typical_period_s(meter) for meter in table.meters])
        preset_factor = (priors.period_s / typical_s[0]) ** _PRESET_WEIGHT
        expected_s = preset_factor * typical_s[table.meter_indices[positions]]
        spread = _PERIOD_SPREAD
    return np.minimum((np.log(periods_s / expected_s) / spread) ** 2 / 2, _MAX_TEMPO_COST)


def create_first_beam(priors: TrackerPriors, table: PositionTable, onset_s: float) -> Beam:
    """Return the hypotheses for the first onset: each meter, tempo and pickup."""
    if priors.is_period_known:
        start_periods_s, deviation = np.array([priors.period_s]), COUNT_IN_DEVIATION
    else:
        start_periods_s, deviation = _get_typical_period_s(table.meters[0]) * _START_FACTORS, 0.12
    rows = [
        (downbeat, steps, period_s, meter_cost + pickup_cost)
        for meter, downbeat, meter_cost in zip(
            table.meters, table.downbeats, METER_COSTS, strict=False
        )
        for steps, pickup_cost in (
            _COMPOUND_PICKUP_COSTS if meter.is_compound else _PICKUP_COSTS
        ).items()
        if steps < table.bar_steps[downbeat]
        for period_s in start_periods_s
    ]
    downbeats, pickup_steps, periods_s, costs = map(np.array, zip(*rows, strict=True))
    return Beam(
        -costs - compute_tempo_costs(priors, table, downbeats, periods_s),
        table.move_by(downbeats, -pickup_steps),
        np.full(len(rows), DRIFTING),
        timing_filter.create_states(onset_s, periods_s, deviation),
        create_histories(len(rows)),
    )


def create_histories(row_count: int) -> IndexArray:
    histories = np.full((row_count, HISTORY_LENGTH), NO_ONSET)
    histories[:, 0] = 0
    return histories
