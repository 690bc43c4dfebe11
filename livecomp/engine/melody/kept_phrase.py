"""A phrase that the user has kept, with everything needed to play it in another run."""

from itertools import groupby
from typing import NamedTuple

from livecomp.engine.melody.segment import MelodySegment
from livecomp.theory.chord import format_chord
from livecomp.timing.meter import Meter


class KeptPhrase(NamedTuple):
    """`segment` is at sounding pitch. `name` is empty until the phrase is stored."""

    name: str
    segment: MelodySegment
    meter: Meter
    bpm: float
    swing: float  # the position of the knob

    @property
    def bar_count(self) -> int:
        return self.segment.length_ticks // self.meter.bar_ticks

    @property
    def description(self) -> str:
        """The length, meter and chords, on one line."""
        symbols = (format_chord(span.chord, span.key) for span in self.segment.harmony)
        changes = " ".join(symbol for symbol, _ in groupby(symbols))
        return f"{self.bar_count} × {self.meter}  {changes}"
