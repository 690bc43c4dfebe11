"""Tells a Program Change that selects a preset from one that selects a keyboard's own sound."""

import math

from livecomp.midi_protocol import (
    BANK_SELECT,
    BANK_SELECT_LSB,
    CHANNEL_MASK,
    CONTROL_CHANGE,
    MESSAGE_TYPE_MASK,
)

# A keyboard need not repeat the bank while its user steps through sounds. A later Program Change
# may come from another device on the same channel.
BANK_TIMEOUT_S = 5.0


class ProgramFilter:
    """A keyboard's sound button sends a non-zero Bank Select before its Program Change."""

    def __init__(self) -> None:
        self._bank_deadlines_s: dict[tuple[int, int], float] = {}  # by channel and controller

    def observe_message(self, now_s: float, message: tuple[int, ...]) -> None:
        is_controller = message[0] & MESSAGE_TYPE_MASK == CONTROL_CHANGE
        if is_controller and message[1] in (BANK_SELECT, BANK_SELECT_LSB):
            deadline_s = now_s + BANK_TIMEOUT_S if message[2] else -math.inf
            self._bank_deadlines_s[message[0] & CHANNEL_MASK, message[1]] = deadline_s

    def accept_program_change(self, now_s: float, channel: int) -> bool:
        """Register a Program Change. Return False if it is in a non-zero bank."""
        active_keys = [
            key
            for key, deadline_s in self._bank_deadlines_s.items()
            if key[0] == channel and now_s < deadline_s
        ]
        self._bank_deadlines_s.update(dict.fromkeys(active_keys, now_s + BANK_TIMEOUT_S))
        return not active_keys
