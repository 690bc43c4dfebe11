"""Time signatures, which group ticks into beats and bars."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from operator import itemgetter
from typing import NamedTuple

from livecomp.errors import UserError
from livecomp.timing.ticks import TICKS_PER_QUARTER

MAX_NUMERATOR = 32
DENOMINATORS = (1, 2, 4, 8, 16, 32)
_NOTE_NAMES = {1: "whole", 2: "half", 4: "quarter", 8: "eighth", 16: "16th", 32: "32nd"}
MAX_BAR_TICKS = 16 * TICKS_PER_QUARTER


class Meter(NamedTuple):
    """A time signature."""

    numerator: int = 4
    denominator: int = 4

    @classmethod
    def parse(cls, text: str) -> "Meter":
        """Parse a time signature such as `6/8`. Raise UserError unless it `is_playable`."""
        match = re.fullmatch(r"\s*([0-9]{1,3})\s*/\s*([0-9]{1,3})\s*", text)
        if match and (meter := cls(int(match[1]), int(match[2]))).is_playable:
            return meter
        raise UserError(
            f"{text!r} is not a meter that can be played. "
            "Write one like 4/4, 3/4, 6/8 or 7/8, at most 16 quarter notes long."
        )

    @property
    def is_playable(self) -> bool:
        """Whether the meter is within the supported limits."""
        return (
            1 <= self.numerator <= MAX_NUMERATOR
            and self.denominator in DENOMINATORS
            and self.bar_ticks <= MAX_BAR_TICKS
        )

    @property
    def is_compound(self) -> bool:
        """Whether the beat is a dotted note, as in 6/8, 9/8 and 12/8."""
        return self.denominator >= 8 and self.numerator % 3 == 0

    @property
    def bar_ticks(self) -> int:
        return self.numerator * 4 * TICKS_PER_QUARTER // self.denominator

    @property
    def beat_ticks(self) -> int:
        """The length of a beat: a dotted quarter in 6/8, an eighth in 7/8."""
        return 4 * TICKS_PER_QUARTER // self.denominator * (3 if self.is_compound else 1)

    @property
    def beats_per_bar(self) -> int:
        return self.bar_ticks // self.beat_ticks

    @property
    def beat_quarters(self) -> float:
        """The length of a beat in quarter notes, by which a tempo in beats is multiplied."""
        return self.beat_ticks / TICKS_PER_QUARTER

    @property
    def beat_name(self) -> str:
        """The note value of a beat, such as "dotted quarter"."""
        if self.is_compound:
            return f"dotted {_NOTE_NAMES[self.denominator // 2]}"
        return _NOTE_NAMES[self.denominator]

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}"


COMMON_TIME = Meter(4, 4)


class MeterMap:
    """The bar lines of a piece, from one or more (tick, meter) changes in tick order.

    Each change starts a new bar. The first meter also applies before its own tick.
    """

    def __init__(self, changes: Sequence[tuple[int, Meter]]) -> None:
        self._changes = changes

    def get_bar(self, tick: int) -> tuple[int, Meter]:
        """Return the start tick and the meter of the bar that contains `tick`."""
        index = max(bisect_right(self._changes, tick, key=itemgetter(0)) - 1, 0)
        change_tick, meter = self._changes[index]
        return tick - (tick - change_tick) % meter.bar_ticks, meter

    def round_up_to_bar_line(self, tick: int) -> int:
        """Return the first bar line at or after `tick`."""
        bar_start, meter = self.get_bar(tick)
        if bar_start == tick:
            return tick
        later_changes = (change_tick for change_tick, _ in self._changes if change_tick > tick)
        return min([bar_start + meter.bar_ticks, *later_changes])

    def iter_bar_lines(self) -> Iterator[int]:
        """Yield the tick of every bar line after the first change. The iterator is infinite."""
        for (start, meter), (end, _) in pairwise(self._changes):
            yield from range(start + meter.bar_ticks, end, meter.bar_ticks)
            yield end
        start, meter = self._changes[-1]
        yield from count(start + meter.bar_ticks, meter.bar_ticks)
