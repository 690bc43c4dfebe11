"""What the tracker reports after each onset."""

from typing import NamedTuple

from livecomp.timing.meter import Meter


class BeatEstimate(NamedTuple):
    """Where the performer is in the bar at `time_s`, and how fast they are playing."""

    meter: Meter
    time_s: float
    bar_pulses: float  # pulses since the bar line
    period_s: float  # of a pulse
    base_period_s: float = 0.0  # its average over some bars
    beat_confidence: float = 1.0  # the probability of this tempo and phase
    bar_confidence: float = 1.0  # given those, the probability of this meter and bar line
    is_machine_steady: bool = False

    def get_pulses_at(self, time_s: float) -> float:
        """Return the pulses from that bar line to `time_s`, at a constant tempo."""
        return self.bar_pulses + (time_s - self.time_s) / self.period_s


class ExpectedOnset(NamedTuple):
    """A coming pulse on which the next onset probably falls, if none falls before it."""

    time_s: float
    probability: float
    deviation_s: float  # the standard deviation of its time
    max_advance_s: float  # an onset earlier than this is more probably on another step
