"""The two automatic terms of the intensity: a planned arc, and the performer's energy."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH

# (fraction of the performance, intensity offset): a sparse start, a late peak and a decline.
ARC_POINTS = ((0.0, -0.25), (0.2, -0.17), (0.5, 0.05), (0.72, 0.25), (0.88, 0.25), (1.0, -0.2))
FULL_ARC_BARS = 48  # a shorter performance has a proportionally flatter arc

MAX_ENERGY_OFFSET = 0.35
ENERGY_PER_ONSET_DOUBLING = 0.15
ENERGY_PER_VELOCITY_UNIT = 0.008
# Time constants of the two exponential moving averages, in bars.
RECENT_ENERGY_BARS = 2
BASELINE_ENERGY_BARS = 48


def compute_arc_offset(bar: float, bar_count: float) -> float:
    """Return the intensity offset at `bar` of an arc that repeats every `bar_count` bars."""
    fraction = bar / bar_count % 1
    (start, start_offset), (end, end_offset) = next(
        points for points in pairwise(ARC_POINTS) if fraction <= points[1][0]
    )
    offset = start_offset + (end_offset - start_offset) * (fraction - start) / (end - start)
    return offset * min(1.0, bar_count / FULL_ARC_BARS)


class EnergyTracker:
    """`offset` is positive while the performer plays harder or busier than their own average."""

    def __init__(self) -> None:
        self.offset = 0.0
        self._baseline = 0.0
        self._bar_count = 0

    def add_bar(self, notes: Sequence[Note]) -> None:
        """Update `offset` with the notes that the performer started in one bar."""
        deviation = 0.0
        if notes:
            onset_count = len({round(note.start / TICKS_PER_SIXTEENTH) for note in notes})
            energy = ENERGY_PER_ONSET_DOUBLING * math.log2(1 + onset_count)
            energy += ENERGY_PER_VELOCITY_UNIT * fmean(note.velocity for note in notes)
            self._bar_count = min(self._bar_count + 1, BASELINE_ENERGY_BARS)
            self._baseline += (energy - self._baseline) / self._bar_count
            deviation = min(max(energy - self._baseline, -MAX_ENERGY_OFFSET), MAX_ENERGY_OFFSET)
        self.offset += (deviation - self.offset) / RECENT_ENERGY_BARS
