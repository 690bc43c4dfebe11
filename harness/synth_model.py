"""A model of a General MIDI synth, written from the specification. It uses no code of livecomp.

It is the least forgiving receiver: it ignores the channel mode messages, and a pedal holds notes at
any value above 0.
"""

from collections.abc import Sequence

POWER_ON_CONTROLLERS = {7: 100, 8: 64, 10: 64, 11: 127, 91: 40} | dict.fromkeys(range(70, 80), 64)
FIRST_MODE_CONTROLLER = 120
CENTERED_BEND = 8192


class SynthModel:
    """The value of every key and control, by (channel, name, number)."""

    def __init__(self) -> None:
        self._values: dict[tuple[int, str, int], int] = {}

    def receive_message(self, message: Sequence[int]) -> None:
        if any(not 0 <= byte < 128 for byte in message[1:]):
            raise ValueError(f"data byte out of range in {message}")
        message_type, channel = divmod(message[0], 16)
        match message_type, *message[1:]:
            case 0x8, pitch, _:
                self._values[channel, "note", pitch] = 0
            case 0x9, pitch, velocity:
                self._values[channel, "note", pitch] = velocity
            case 0xA, pitch, pressure:
                self._values[channel, "key pressure", pitch] = pressure
            case 0xB, number, value if number < FIRST_MODE_CONTROLLER:
                offset = value - POWER_ON_CONTROLLERS.get(number, 0)
                self._values[channel, "controller", number] = offset
            case 0xD, pressure:
                self._values[channel, "channel pressure", 0] = pressure
            case 0xE, low, high:
                self._values[channel, "bend", 0] = 128 * high + low - CENTERED_BEND

    def find_changed_state(self) -> set[tuple[int, str, int]]:
        """Return every note that is on, and every control that differs from its power-on value."""
        return {key for key, value in self._values.items() if value}
