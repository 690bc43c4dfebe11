"""Decodes transport buttons: MIDI Machine Control (MMC), and Start, Continue and Stop."""

import math
from collections.abc import Sequence

from livecomp.config.midi_mapping import (
    TRANSPORT_DEFERRED_PLAY,
    TRANSPORT_PLAY,
    TRANSPORT_STOP,
    ControlId,
)
from livecomp.engine.input.control_decoder import ControlEvent
from livecomp.midi_protocol import (
    CLOCK_CONTINUE,
    CLOCK_START,
    CLOCK_STOP,
    MAX_DATA_VALUE,
    SYSTEM_EXCLUSIVE,
)

BUTTON_BY_STATUS = {
    CLOCK_START: TRANSPORT_PLAY,
    CLOCK_CONTINUE: TRANSPORT_PLAY,
    CLOCK_STOP: TRANSPORT_STOP,
}
UNIVERSAL_REAL_TIME, MMC_COMMAND, END_OF_EXCLUSIVE = 0x7F, 0x06, 0xF7
MMC_LENGTH = 6  # F0 7F <device> 06 <command> F7
DUPLICATE_TIMEOUT_S = 0.03  # some keyboards send both MMC and Start or Stop for one press
ECHO_TIMEOUT_S = 0.25  # a program that follows our clock may send its transport back


def _decode_mmc_command(message: Sequence[int]) -> int | None:
    if len(message) != MMC_LENGTH:
        return None
    status, category, _device, sub_id, command, end = message
    expected_frame = (SYSTEM_EXCLUSIVE, UNIVERSAL_REAL_TIME, MMC_COMMAND, END_OF_EXCLUSIVE)
    if (status, category, sub_id, end) != expected_frame or command > MAX_DATA_VALUE:
        return None
    return TRANSPORT_PLAY if command == TRANSPORT_DEFERRED_PLAY else command


class TransportButtons:
    """Yields one event for each press, and none for an echo of our own transport messages."""

    def __init__(self) -> None:
        self._last_press: tuple[int, int] | None = None  # the button, and the status that sent it
        self._last_press_s = -math.inf
        self._echo_deadlines_s: dict[int, float] = {}  # by button

    def record_output(self, now_s: float, status: int) -> None:
        if button := BUTTON_BY_STATUS.get(status):
            self._echo_deadlines_s[button] = now_s + ECHO_TIMEOUT_S

    def decode_message(self, now_s: float, message: Sequence[int]) -> ControlEvent | None:
        status = message[0]
        button = BUTTON_BY_STATUS.get(status) or _decode_mmc_command(message)
        if button is None or now_s < self._echo_deadlines_s.get(button, -math.inf):
            return None
        if self._last_press and now_s - self._last_press_s < DUPLICATE_TIMEOUT_S:
            last_button, last_status = self._last_press
            if button == last_button and status != last_status:
                return None
        self._last_press, self._last_press_s = (button, status), now_s
        return ControlEvent(ControlId("transport", 1, button), MAX_DATA_VALUE)
