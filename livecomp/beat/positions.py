"""The positions in a bar at which an onset can fall, for a set of candidate meters.

A pulse is the unit that is tracked: a quarter note, or else the meter's beat, as in 6/8 and 7/8. A
step is a twelfth of a pulse, which resolves sixteenths, triplets and swing.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

IndexArray = NDArray[np.intp]

STEPS_PER_PULSE = 12
MAX_INTERVAL_STEPS = 8 * STEPS_PER_PULSE

# An accent class is a triple: (family of the meter, role of the pulse, subdivision of the pulse).
DUPLE, TRIPLE, COMPOUND = range(3)
FIRST_PULSE, WEAK_PULSE, MIDDLE_PULSE, LAST_PULSE = range(4)
_SUBDIVISION_OF_STEP = (0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3)
_ACCENT_CLASS_SHAPE = (3, 4, 4)
ACCENT_CLASS_COUNT = math.prod(_ACCENT_CLASS_SHAPE)

_MAX_ENCODED_PULSES = 6
POSITION_FEATURE_COUNT = STEPS_PER_PULSE + 3 * _MAX_ENCODED_PULSES + 1


def get_pulse_ticks(meter: Meter) -> int:
    """Return the length of the tracked pulse of `meter`."""
    has_whole_quarters = meter.bar_ticks % TICKS_PER_QUARTER == 0
    return TICKS_PER_QUARTER if has_whole_quarters and not meter.is_compound else meter.beat_ticks


def count_bar_steps(meter: Meter) -> int:
    """Return the number of steps in a bar of `meter`."""
    return meter.bar_ticks * STEPS_PER_PULSE // get_pulse_ticks(meter)


def _classify_accent(step: int, pulse_count: int, is_compound: bool) -> int:
    pulse, step_in_pulse = divmod(step, STEPS_PER_PULSE)
    if pulse == 0:
        role = FIRST_PULSE
    elif 2 * pulse == pulse_count:
        role = MIDDLE_PULSE
    else:
        role = LAST_PULSE if pulse == pulse_count - 1 else WEAK_PULSE
    family = COMPOUND if is_compound else TRIPLE if pulse_count % 3 == 0 else DUPLE
    subdivision = _SUBDIVISION_OF_STEP[step_in_pulse]
    return int(np.ravel_multi_index((family, role, subdivision), _ACCENT_CLASS_SHAPE))


def _build_chord_change_scores() -> NDArray[np.float64]:
    scores = np.full(_ACCENT_CLASS_SHAPE, -0.75)
    scores[:, (FIRST_PULSE, MIDDLE_PULSE, WEAK_PULSE, LAST_PULSE), 0] = (0.8, 0.4, -0.35, -0.35)
    return scores.ravel()


CHORD_CHANGE_SCORES = _build_chord_change_scores()  # weighted log likelihood, by accent class


def _encode_position(step: int, pulse_count: int, is_compound: bool) -> NDArray[np.float32]:
    pulse, step_in_pulse = divmod(step, STEPS_PER_PULSE)
    pulse_counts = np.minimum(
        (pulse, pulse_count - 1 - pulse, pulse_count - 1), _MAX_ENCODED_PULSES - 1
    )
    one_hot_counts = np.eye(_MAX_ENCODED_PULSES)[pulse_counts].ravel()
    one_hot_step = np.eye(STEPS_PER_PULSE)[step_in_pulse]
    return np.concatenate((one_hot_step, one_hot_counts, [is_compound]), dtype=np.float32)


class PositionTable:
    """Lookup arrays indexed by position, which enumerates each step of the bar of each meter."""

    def __init__(self, meters: Sequence[Meter]) -> None:
        self.meters = tuple(meters)
        step_counts = np.array([count_bar_steps(meter) for meter in meters])
        self.downbeats: IndexArray = step_counts.cumsum() - step_counts  # (meter,)
        self.meter_indices: IndexArray = np.repeat(np.arange(len(meters)), step_counts)
        self.bar_steps: IndexArray = step_counts[self.meter_indices]
        positions = np.arange(step_counts.sum())
        self.steps: IndexArray = positions - self.downbeats[self.meter_indices]
        pulse_counts = self.bar_steps // STEPS_PER_PULSE
        is_compound = np.array([meter.is_compound for meter in meters])[self.meter_indices]
        self.accent_classes: IndexArray = np.array(
            list(map(_classify_accent, self.steps, pulse_counts, is_compound))
        )
        # (position, POSITION_FEATURE_COUNT)
        self.features = np.array(list(map(_encode_position, self.steps, pulse_counts, is_compound)))
        # (position, interval - 1): the position after each interval, and its accent class
        self.successors = self.move_by(positions[:, None], np.arange(1, MAX_INTERVAL_STEPS + 1))
        self.successor_classes = self.accent_classes[self.successors]

    def move_by(self, positions: IndexArray, step_counts: IndexArray) -> IndexArray:
        """Return the positions `step_counts` after `positions`, wrapping at the bar line."""
        steps = self.steps[positions]
        return positions - steps + (steps + step_counts) % self.bar_steps[positions]


@lru_cache(maxsize=16)
def get_position_table(meters: tuple[Meter, ...]) -> PositionTable:
    """Return the shared table for `meters`."""
    return PositionTable(meters)
