"""Tempo estimation from tapped beats."""

from collections import deque

from livecomp.timing.meter import Meter
from livecomp.timing.tempo import MIN_BPM
from livecomp.timing.ticks import TICKS_PER_QUARTER

MAX_TAP_COUNT = 5
MIN_INTERVAL_S = 0.1
MAX_INTERVAL_S = 60 / MIN_BPM
# An interval outside these ratios to the previous one is a new tempo, not an imprecise tap.
MIN_INTERVAL_RATIO, MAX_INTERVAL_RATIO = 0.6, 1.6


class TapTempoEstimator:
    """Averages the intervals between the last `MAX_TAP_COUNT` taps."""

    def __init__(self) -> None:
        self._tap_times_s: deque[float] = deque(maxlen=MAX_TAP_COUNT)
        self._tap_count = 0

    @property
    def tap_count(self) -> int:
        """The number of consecutive taps at the current tempo."""
        return self._tap_count

    def add_tap(self, now_s: float, meter: Meter) -> float | None:
        """Add one beat of `meter`. Return quarter notes per minute, or None for a first tap."""
        times_s = self._tap_times_s
        if times_s and not MIN_INTERVAL_S < now_s - times_s[-1] <= MAX_INTERVAL_S:
            times_s.clear()
        elif len(times_s) > 1:
            interval_ratio = (now_s - times_s[-1]) / (times_s[-1] - times_s[-2])
            if not MIN_INTERVAL_RATIO < interval_ratio < MAX_INTERVAL_RATIO:
                while len(times_s) > 1:
                    times_s.popleft()
        self._tap_count = (self._tap_count if len(times_s) > 1 else len(times_s)) + 1
        times_s.append(now_s)
        if len(times_s) < 2:
            return None
        beats_per_minute = 60 * (len(times_s) - 1) / (now_s - times_s[0])
        return round(beats_per_minute * meter.beat_ticks / TICKS_PER_QUARTER, 1)
