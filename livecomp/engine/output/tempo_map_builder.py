"""Builds the tempo map of a followed performance, in which events keep their times in seconds."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from livecomp.engine.events import CaptureEvent, CapturePayload, Track
from livecomp.timing.pulse_grid import interpolate_tick
from livecomp.timing.tempo import MAX_BPM
from livecomp.timing.ticks import TICKS_PER_QUARTER

MIN_STORABLE_BPM = 4.0  # a MIDI file holds a tempo in 24 bits of microseconds
BPM_DECIMALS = 4


class Anchor(NamedTuple):
    """A capture tick whose time is known."""

    tick: int
    time_s: float


class _HeldEvent(NamedTuple):
    time_s: float
    tick: int | None  # None derives it from `time_s`
    track: Track | None
    payload: CapturePayload


class TempoMapBuilder:
    """Holds events until the next anchor determines the tempo between it and `anchor`."""

    def __init__(self) -> None:
        self.anchor = Anchor(0, 0.0)
        self._events: deque[_HeldEvent] = deque()

    def start_at(self, anchor: Anchor) -> None:
        self.anchor = anchor

    def hold_event(
        self, time_s: float, tick: int | None, track: Track | None, payload: CapturePayload
    ) -> None:
        self._events.append(_HeldEvent(time_s, tick, track, payload))

    def has_events_before(self, time_s: float) -> bool:
        return bool(self._events) and self._events[0].time_s < time_s

    def add_anchor(self, anchor: Anchor) -> list[CaptureEvent]:
        """Return the tempo and the events up to `anchor`; none if it would exceed MAX_BPM."""
        previous = self.anchor
        quarters = (anchor.tick - previous.tick) / TICKS_PER_QUARTER
        minutes = (anchor.time_s - previous.time_s) / 60
        if not 0 < quarters <= MAX_BPM * minutes:
            return []
        self.anchor = anchor
        bpm = round(max(quarters / minutes, MIN_STORABLE_BPM), BPM_DECIMALS)
        events = self.drain_events(
            anchor.time_s, lambda time_s: interpolate_tick(time_s, (previous, anchor))
        )
        return [CaptureEvent(previous.tick, None, bpm), *events]

    def drain_events(self, end_s: float, get_tick: Callable[[float], int]) -> list[CaptureEvent]:
        """Return the events up to `end_s`. `get_tick` converts the time of one with no tick."""
        events = []
        while self._events and self._events[0].time_s <= end_s:
            time_s, tick, track, payload = self._events.popleft()
            events.append(
                CaptureEvent(max(0, get_tick(time_s) if tick is None else tick), track, payload)
            )
        return events
