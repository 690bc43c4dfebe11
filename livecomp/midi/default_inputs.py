"""Chooses the inputs to listen to when none is selected, by what each of them sends.

A name is only a hint: users name their own loopback buses, and systems translate names.
"""

import time
from collections import deque
from collections.abc import Collection, Sequence

from livecomp.config.device_settings import DeviceSettings
from livecomp.midi.port_names import is_keyboard_port, is_same_bus
from livecomp.midi_protocol import (
    CHANNEL_MASK,
    DRUM_CHANNEL,
    MESSAGE_TYPE_MASK,
    MIN_SYSTEM_STATUS,
    NOTE_ON,
)

ECHO_WINDOW_S = 0.25  # a sent message that arrives again within this time is an echo
MAX_RECENT_MESSAGES = 64


class DefaultInputSelector:
    """Classifies the candidate inputs from their messages.

    An input that is named like the output may be a piano or a loopback bus. It is a bus if its
    first channel message is an echo. Where ports are exclusive, every candidate is open only until
    one of them plays a note; the silent ones are then left to other programs.
    """

    def __init__(self) -> None:
        self.unverified_inputs: set[str] = set()  # named like the output, and silent so far
        self._verified_inputs: set[str] = set()
        self._loopback_inputs: set[str] = set()
        self._new_loopback_inputs: list[str] = []
        self._played_inputs: set[str] = set()
        self._released_inputs: set[str] = set()
        self._has_new_keyboard = False
        self._recent_messages: deque[tuple[float, Sequence[int]]] = deque(
            maxlen=MAX_RECENT_MESSAGES
        )

    def select_inputs(
        self, available: Collection[str], settings: DeviceSettings, is_exclusive: bool
    ) -> list[str]:
        """Return the names in `available` whose notes should be received now."""
        names = [
            name
            for name in available
            if is_keyboard_port(name) and name not in self._loopback_inputs
        ]
        if is_exclusive:
            names = self._exclude_silent_inputs(names, settings)
        self.unverified_inputs = {
            name
            for name in names
            if settings.out_port
            and is_same_bus(name, settings.out_port)
            and name not in self._verified_inputs
        }
        return names

    def record_sent_message(self, message: Sequence[int]) -> None:
        if message[0] < MIN_SYSTEM_STATUS:
            self._recent_messages.append((time.perf_counter(), message))

    def accept_message(self, arrival_s: float, port_name: str, message: Sequence[int]) -> bool:
        """Record a message of a default input. Return False if that input is a loopback bus."""
        if port_name in self.unverified_inputs and message[0] < MIN_SYSTEM_STATUS:
            self.unverified_inputs.remove(port_name)
            if self._is_echo(arrival_s, message):
                self._loopback_inputs.add(port_name)
                self._new_loopback_inputs.append(port_name)
            else:
                self._verified_inputs.add(port_name)
        if port_name in self._loopback_inputs:
            return False
        if port_name not in self._played_inputs and _is_pitched_note_on(message):
            self._played_inputs.add(port_name)
            self._has_new_keyboard = True
        return True

    def is_rejected(self, name: str) -> bool:
        """True for a loopback bus or a released input. Neither holds any key."""
        return name in self._loopback_inputs or name in self._released_inputs

    def pop_new_loopback_inputs(self) -> list[str]:
        names, self._new_loopback_inputs = self._new_loopback_inputs, []
        return names

    def _is_echo(self, arrival_s: float, message: Sequence[int]) -> bool:
        return any(
            arrival_s - sent_s < ECHO_WINDOW_S and list(sent_message) == list(message)
            for sent_s, sent_message in self._recent_messages
        )

    def _exclude_silent_inputs(self, names: list[str], settings: DeviceSettings) -> list[str]:
        self._played_inputs.intersection_update(names)
        self._released_inputs.intersection_update(names)  # so a replugged port is a candidate
        may_supply_clock = settings.clock == "external" and settings.clock_port is None
        # The notes of the clock port may be a DAW's or a drum machine's.
        if may_supply_clock or not self._played_inputs - {settings.clock_port}:
            self._released_inputs.clear()
        elif self._has_new_keyboard:
            self._released_inputs = set(names) - self._played_inputs
        self._has_new_keyboard = False
        return [name for name in names if name not in self._released_inputs]


def _is_pitched_note_on(message: Sequence[int]) -> bool:
    status = message[0]
    return status & MESSAGE_TYPE_MASK == NOTE_ON and status & CHANNEL_MASK != DRUM_CHANNEL
