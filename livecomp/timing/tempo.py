"""Converting between ticks and seconds.

A position is always computed from an origin, never accumulated, so rounding errors do not grow.
"""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from livecomp.timing.ticks import TICKS_PER_QUARTER

MIN_BPM, MAX_BPM = 20.0, 400.0
DEFAULT_BPM = 120.0  # of a MIDI file that sets no tempo


class Tempo(NamedTuple):
    """A constant tempo in quarter notes per minute, with `origin_tick` at time `origin_s`."""

    bpm: float
    origin_tick: float = 0.0
    origin_s: float = 0.0

    @property
    def ticks_per_s(self) -> float:
        return self.bpm * TICKS_PER_QUARTER / 60

    def tick_to_seconds(self, tick: float) -> float:
        return self.origin_s + (tick - self.origin_tick) / self.ticks_per_s

    def seconds_to_tick(self, seconds: float) -> float:
        return self.origin_tick + (seconds - self.origin_s) * self.ticks_per_s

    def with_bpm(self, bpm: float, tick: float) -> "Tempo":
        """Return the tempo that continues from `tick` at `bpm`, with no jump in position."""
        return Tempo(bpm, tick, self.tick_to_seconds(tick))


class TempoMap:
    """The tempos of a piece, from (tick, bpm) changes in tick order. It starts at DEFAULT_BPM."""

    def __init__(self, changes: Iterable[tuple[int, float]]) -> None:
        self.tempos = [Tempo(DEFAULT_BPM)]
        for tick, bpm in changes:
            self.tempos.append(self.tempos[-1].with_bpm(bpm, tick))

    def tick_to_seconds(self, tick: float) -> float:
        next_index = bisect_right(self.tempos, tick, lo=1, key=lambda tempo: tempo.origin_tick)
        return self.tempos[next_index - 1].tick_to_seconds(tick)

    def seconds_to_tick(self, seconds: float) -> float:
        next_index = bisect_right(self.tempos, seconds, lo=1, key=lambda tempo: tempo.origin_s)
        return self.tempos[next_index - 1].seconds_to_tick(seconds)
