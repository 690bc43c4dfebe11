"""MIDI clock output: pulses, Start, Continue, Stop and Song Position."""

import math

from livecomp.engine.output.midi_output import Route
from livecomp.engine.parts.part import Part, PlaybackStep
from livecomp.engine.state import EngineState
from livecomp.midi_protocol import (
    CLOCK_CONTINUE,
    CLOCK_PULSE,
    CLOCK_START,
    CLOCK_STOP,
    SONG_POSITION,
)
from livecomp.timing.clock_follower import TICKS_PER_PULSE
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH, round_up_to_multiple

CLOCK_ROUTE = Route("Clock", channel=0)
MAX_SONG_POSITION_TICKS = (2**14 - 1) * TICKS_PER_SIXTEENTH  # a 14-bit count of sixteenths
POSITION_WRAP_BARS = 4  # a larger position wraps around at a multiple of this
MAX_CATCH_UP_S = 0.25  # after a longer stall, send the position instead of the missed pulses


class ClockSender(Part):
    """Sends clock while the internal clock is playing and `send_clock` is enabled.

    Pulses ignore the output offset, whose purpose is to move notes relative to the clock.
    """

    def __init__(self, state: EngineState) -> None:
        super().__init__(state)
        self._next_pulse_tick: int | None = None
        self._has_sent_start = False
        self._is_position_outdated = False

    @property
    def next_deadline_s(self) -> float:
        if self._next_pulse_tick is None:
            return math.inf
        return self._state.transport.get_clock_time_s(self._next_pulse_tick)

    def handle_start(self, tick: int) -> None:
        """Start at the first sixteenth at or after `tick`, unless pulses are already running."""
        state = self._state
        is_enabled = state.devices.settings.send_clock and not state.transport.is_clock_external
        if is_enabled and self._next_pulse_tick is None:
            self._next_pulse_tick = max(0, round_up_to_multiple(tick, TICKS_PER_SIXTEENTH))

    def handle_stop(self) -> None:
        self._send_stop()
        self._next_pulse_tick = None

    def restart_pulses(self, tick: int) -> None:
        """Send Stop, then the position and pulses from `tick` on if `send_clock` is enabled."""
        self.handle_stop()
        self.handle_start(tick)

    def handle_meter_change(self, previous_tick: int) -> None:
        """Keep the pulses evenly spaced while `previous_tick` becomes tick 0."""
        if self._next_pulse_tick is not None:
            self._next_pulse_tick -= previous_tick

    def handle_realignment(self, tick: int, shift_ticks: int) -> None:
        """Keep the pulses going, and send the new position on the next sixteenth."""
        if self._next_pulse_tick is None or not self._has_sent_start:
            self.restart_pulses(tick)
        else:
            self._next_pulse_tick += shift_ticks
            self._is_position_outdated = True

    def send_due_messages(self, step: PlaybackStep) -> None:
        if self._next_pulse_tick is None:
            return
        tick = self._state.transport.get_tick(step.now_s)
        if step.now_s - self.next_deadline_s > MAX_CATCH_UP_S:
            self.restart_pulses(tick)
        while self._next_pulse_tick <= tick:
            if self._is_position_outdated and self._next_pulse_tick % TICKS_PER_SIXTEENTH == 0:
                self._send_stop()  # receivers accept Song Position only while stopped
            if not self._has_sent_start:
                self._send_start(self._next_pulse_tick)
            self._state.output.send_message(CLOCK_ROUTE, CLOCK_PULSE)
            self._next_pulse_tick += TICKS_PER_PULSE

    def _send_stop(self) -> None:
        if self._has_sent_start:
            self._state.output.send_message(CLOCK_ROUTE, CLOCK_STOP)
        self._has_sent_start = self._is_position_outdated = False

    def _send_start(self, tick: int) -> None:
        """Send Song Position for `tick`, then Start if the position is 0, or else Continue."""
        output = self._state.output
        wrap_unit_ticks = POSITION_WRAP_BARS * self._state.transport.meter.bar_ticks
        wrap_tick = MAX_SONG_POSITION_TICKS // wrap_unit_ticks * wrap_unit_ticks
        position = max(tick, 0) % wrap_tick // TICKS_PER_SIXTEENTH
        output.send_message(CLOCK_ROUTE, SONG_POSITION, position & 0x7F, position >> 7)
        output.send_message(CLOCK_ROUTE, CLOCK_CONTINUE if position else CLOCK_START)
        self._has_sent_start = True
