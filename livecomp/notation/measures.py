"""The measures of a score, and the beat groups that decide ties and beams."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER


class Measure(NamedTuple):
    """One complete bar. `start` is in notated ticks."""

    start: int
    meter: Meter

    @property
    def end(self) -> int:
        return self.start + self.meter.bar_ticks


class MeasureMap:
    """Maps a score's ticks to notated ticks, in which a bar cut short by a meter is complete."""

    def __init__(self, meters: Sequence[tuple[int, Meter]]) -> None:
        self._meters = [meter for _, meter in meters]
        self._change_ticks = [0, *(tick for tick, _ in meters[1:])]
        self._notated_ticks = [0]
        for (start, end), meter in zip(pairwise(self._change_ticks), self._meters, strict=False):
            length = end - start
            self._notated_ticks.append(self._notated_ticks[-1] + length + -length % meter.bar_ticks)

    def convert_tick(self, tick: int) -> int:
        index = bisect_right(self._change_ticks, tick, lo=1) - 1
        return max(tick, 0) - self._change_ticks[index] + self._notated_ticks[index]

    def build_measures(self, notated_end_tick: int) -> list[Measure]:
        """Return at least one measure, and all that start before `notated_end_tick`."""
        measures, start = [], 0
        while start < max(notated_end_tick, 1):
            meter = self._meters[bisect_right(self._notated_ticks, start) - 1]
            measures.append(Measure(start, meter))
            start += meter.bar_ticks
        return measures


def get_unit_ticks(meter: Meter) -> int:
    """Return the length of the denominator's note value, but at most a quarter note."""
    return min(4 * TICKS_PER_QUARTER // meter.denominator, TICKS_PER_QUARTER)


@cache
def get_group_offsets(meter: Meter) -> tuple[int, ...]:
    """Return the start of each beat group, then the bar's end: 7/8 is grouped as 2 + 2 + 3."""
    unit_ticks = get_unit_ticks(meter)
    unit_count = meter.bar_ticks // unit_ticks
    if unit_ticks == TICKS_PER_QUARTER or unit_count == 1:
        sizes = [1] * unit_count
    elif meter.is_compound:
        sizes = [3] * (unit_count // 3)
    else:
        sizes = [2] * (unit_count // 2 - 1) + [2 + unit_count % 2]
    return (0, *accumulate(size * unit_ticks for size in sizes))
