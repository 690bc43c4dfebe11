"""Pulses at irregular times, fitted to onsets that have already been played."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

MAX_SNAP_PULSES = 0.16  # an onset this close to a predicted pulse is on that pulse
PERIOD_ADAPTATION = 0.3  # the fraction of each timing error that corrects the period


def snap_to_onset(time_s: float, period_s: float, onsets_s: Sequence[float]) -> float:
    """Return the nearest of the sorted `onsets_s` within MAX_SNAP_PULSES, or else `time_s`."""
    index = bisect_left(onsets_s, time_s)
    neighbors_s = onsets_s[max(index - 1, 0) : index + 1]
    nearest_s = min(neighbors_s, key=lambda onset_s: abs(onset_s - time_s), default=time_s)
    return nearest_s if abs(nearest_s - time_s) <= MAX_SNAP_PULSES * period_s else time_s


def trace_earlier_pulses(time_s: float, period_s: float, onsets_s: Sequence[float]) -> list[float]:
    """Return the pulses before the one at `time_s`, ascending, back to the first of `onsets_s`."""
    pulses_s: list[float] = []
    pulse_s = snap_to_onset(time_s, period_s, onsets_s)
    while onsets_s and pulse_s > onsets_s[0] + MAX_SNAP_PULSES * period_s:
        predicted_s = pulse_s - period_s
        pulse_s = snap_to_onset(predicted_s, period_s, onsets_s)
        period_s += PERIOD_ADAPTATION * (predicted_s - pulse_s)
        pulses_s.append(pulse_s)
    return pulses_s[::-1]


def interpolate_tick(time_s: float, pulses: Sequence[tuple[int, float]]) -> int:
    """Return the tick at `time_s`, given two or more ascending (tick, time_s) `pulses`."""
    index = bisect_right(pulses, time_s, 1, len(pulses) - 1, key=lambda pulse: pulse[1])
    (start_tick, start_s), (end_tick, end_s) = pulses[index - 1 : index + 1]
    return round(start_tick + (time_s - start_s) / (end_s - start_s) * (end_tick - start_tick))
