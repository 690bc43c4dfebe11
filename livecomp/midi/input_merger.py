"""Merges the messages of several input ports: no duplicates, and clock from one port only."""

import math
from collections.abc import Sequence

from livecomp.midi_protocol import (
    CLOCK_CONTINUE,
    CLOCK_PULSE,
    CLOCK_START,
    CLOCK_STOP,
    SONG_POSITION,
)
from livecomp.timing.clock_follower import CLOCK_TIMEOUT_S

DUPLICATE_WINDOW_S = 0.003  # equal messages from two ports within this time are one message
CLOCK_STATUSES = frozenset({CLOCK_PULSE, CLOCK_START, CLOCK_CONTINUE, CLOCK_STOP, SONG_POSITION})


class InputMerger:
    """Decides which messages to keep while more than one input is open."""

    def __init__(self) -> None:
        self._clock_port_name = ""
        self._last_clock_s = -math.inf
        self._last_arrivals: dict[tuple[int, ...], tuple[str, float]] = {}  # port name, time

    def accept_message(self, arrival_s: float, port_name: str, message: Sequence[int]) -> bool:
        """Record `message`. Return False for a duplicate, or a pulse from a second clock source."""
        status = message[0]
        if status != CLOCK_PULSE:
            # A keyboard may be connected both directly and through the virtual port.
            last_port_name, last_s = self._last_arrivals.get(tuple(message), (port_name, 0.0))
            if last_port_name != port_name and abs(arrival_s - last_s) < DUPLICATE_WINDOW_S:
                return False
            self._last_arrivals[tuple(message)] = port_name, arrival_s
        if status in CLOCK_STATUSES and status != CLOCK_STOP:
            # Many keyboards send pulses all the time, so a pulse selects its port only after the
            # current source has timed out. Start, Continue and Song Position select it at once.
            has_other_source = (
                port_name != self._clock_port_name
                and arrival_s < self._last_clock_s + CLOCK_TIMEOUT_S
            )
            if status == CLOCK_PULSE and has_other_source:
                return False
            self._clock_port_name, self._last_clock_s = port_name, arrival_s
        return True

    def clear_history(self) -> None:
        """Discard the arrivals kept for duplicate detection, to bound memory."""
        self._last_arrivals.clear()
