"""An output clock that reaches a target phase by changing its speed, never by jumping."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from livecomp.beat.estimate import BeatEstimate, ExpectedOnset
from livecomp.beat.positions import get_pulse_ticks
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import Tempo
from livecomp.timing.ticks import TICKS_PER_QUARTER

_MAX_SPEEDUP = 1.0  # fractions of the target speed, while correcting the phase
_MAX_SLOWDOWN = 0.7
_MIN_BEND_S = 0.05

# Where an onset is expected on a pulse but its time is uncertain, the clock slows just before the
# pulse, and hurries to it when the key goes down. Both arrive together, as with an accompanist.
_MIN_AWAITED_DEVIATION_S = 0.03  # a more predictable onset gets a steady clock instead
_WAIT_DEVIATIONS = 1.6  # the longest wait for a certain onset, in standard deviations
_MAX_WAIT_S = 0.15
_APPROACH_PULSES = 0.22  # the part of the pulse that is stretched; no sixteenth falls inside it
_ARRIVAL_SPEED = 4.0  # times the steady tempo


def convert_period_to_bpm(period_s: float, meter: Meter) -> float:
    """Return the quarter notes per minute at which a pulse of `meter` lasts `period_s`."""
    return 60 / period_s * get_pulse_ticks(meter) / TICKS_PER_QUARTER


def convert_bpm_to_period_s(bpm: float, meter: Meter) -> float:
    """Return the duration of a pulse of `meter` at `bpm` quarter notes per minute."""
    return convert_period_to_bpm(bpm, meter)  # the function is its own inverse


class _Waypoint(NamedTuple):
    time_s: float
    tick: float


class _AwaitedPulse(NamedTuple):
    earliest_s: float  # a key pressed from now on is taken to be on this pulse
    tick: int


class BendingClock:
    """Song ticks in `meter`, with bar lines at multiples of its bar.

    `tempo` holds until `bend_end_s`. After the last bend the clock runs at `steady_bpm`.
    """

    def __init__(self, meter: Meter, period_s: float, tick: float, now_s: float) -> None:
        self.meter = meter
        self.steady_bpm = convert_period_to_bpm(period_s, meter)
        self.tempo = Tempo(self.steady_bpm, tick, now_s)
        self._waypoints: deque[_Waypoint] = deque()
        self._awaited_pulses: list[_AwaitedPulse] = []

    @property
    def period_s(self) -> float:
        return convert_bpm_to_period_s(self.steady_bpm, self.meter)

    @property
    def bend_end_s(self) -> float:
        return self._waypoints[0].time_s if self._waypoints else math.inf

    def get_tick(self, now_s: float) -> float:
        return self.tempo.seconds_to_tick(now_s)

    def finish_bend(self, now_s: float) -> None:
        """Pass the bends that have ended by `now_s`."""
        while now_s >= self.bend_end_s:
            self._depart_from(self._waypoints.popleft())

    def bend_toward(
        self, now_s: float, target: BeatEstimate, expected_onsets: Sequence[ExpectedOnset] = ()
    ) -> None:
        """Meet the nearest pulse grid of `target`: by its next pulse, if the speed limits allow."""
        self.finish_bend(now_s)
        tick, pulse_ticks, period_s = (
            self.get_tick(now_s),
            get_pulse_ticks(self.meter),
            target.period_s,
        )
        lag_pulses = (target.get_pulses_at(now_s) - tick / pulse_ticks + 0.5) % 1 - 0.5
        lag_s = lag_pulses * period_s
        self.steady_bpm = convert_period_to_bpm(period_s, self.meter)
        grid = Tempo(self.steady_bpm, tick + lag_pulses * pulse_ticks, now_s)

        next_pulse_s = grid.tick_to_seconds((tick // pulse_ticks + 1) * pulse_ticks)
        min_bend_s = lag_s / _MAX_SPEEDUP if lag_s > 0 else -lag_s / _MAX_SLOWDOWN
        earliest_s = now_s + max(min_bend_s, _MIN_BEND_S)
        waypoints = [
            _Waypoint(time_s := max(next_pulse_s, earliest_s), grid.seconds_to_tick(time_s))
        ]
        self._awaited_pulses = []
        for onset in expected_onsets:
            pulse_tick = round(grid.seconds_to_tick(onset.time_s) / pulse_ticks) * pulse_ticks
            if onset.deviation_s < _MIN_AWAITED_DEVIATION_S or pulse_tick <= tick:
                continue
            pulse_s = grid.tick_to_seconds(pulse_tick)
            wait_s = min(_WAIT_DEVIATIONS * onset.deviation_s * onset.probability**2, _MAX_WAIT_S)
            approach_s = pulse_s - _APPROACH_PULSES * period_s
            if pulse_s + wait_s < earliest_s:
                continue
            waypoints = [waypoint for waypoint in waypoints if waypoint.time_s < approach_s]
            if approach_s > earliest_s:
                waypoints.append(_Waypoint(approach_s, grid.seconds_to_tick(approach_s)))
            waypoints.append(_Waypoint(pulse_s + wait_s, pulse_tick))
            rejoin_s = pulse_s + wait_s + period_s / 2
            waypoints.append(_Waypoint(rejoin_s, grid.seconds_to_tick(rejoin_s)))
            self._awaited_pulses.append(_AwaitedPulse(pulse_s - onset.max_advance_s, pulse_tick))
        self._waypoints = deque(waypoints)
        self._depart_from(_Waypoint(now_s, tick))

    def arrive_with_key(self, now_s: float) -> None:
        """Hurry to the next pulse, if the key pressed at `now_s` is the onset awaited there."""
        self.finish_bend(now_s)
        tick = self.get_tick(now_s)
        pulse = next((pulse for pulse in self._awaited_pulses if pulse.tick > tick), None)
        self._awaited_pulses = []
        if pulse and now_s >= pulse.earliest_s:
            arrival = Tempo(self.steady_bpm * _ARRIVAL_SPEED, tick, now_s)
            self._waypoints = deque([_Waypoint(arrival.tick_to_seconds(pulse.tick), pulse.tick)])
            self.tempo = arrival

    def _depart_from(self, origin: _Waypoint) -> None:
        """Set the tempo that leads from `origin` to the next waypoint, or else the steady tempo."""
        bpm = self.steady_bpm
        if self._waypoints:
            time_s, tick = self._waypoints[0]
            bpm = (tick - origin.tick) / (time_s - origin.time_s) * 60 / TICKS_PER_QUARTER
        self.tempo = Tempo(bpm, origin.tick, origin.time_s)
