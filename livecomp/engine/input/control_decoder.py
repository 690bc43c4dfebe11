"""Decodes channel messages into events of the controls that sent them, including NRPN controls."""

from typing import Literal, NamedTuple

from livecomp.config.midi_mapping import ControlId
from livecomp.midi_protocol import (
    ALL_SOUND_OFF,
    BANK_SELECT,
    BANK_SELECT_LSB,
    CHANNEL_MASK,
    CONTROL_CHANGE,
    DATA_DECREMENT,
    DATA_ENTRY,
    DATA_ENTRY_LSB,
    DATA_INCREMENT,
    HIGH_RESOLUTION_VELOCITY,
    MAX_DATA_VALUE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
    NRPN_LSB,
    NRPN_MSB,
    RPN_LSB,
    RPN_MSB,
)

# "lsb" is the low byte of a 14-bit value. "increment" and "decrement" carry no level.
ValueType = Literal["level", "lsb", "increment", "decrement"]

# Keyboards send these, and the channel mode messages, without any control being moved.
AUTOMATIC_CONTROLLERS = (BANK_SELECT, BANK_SELECT_LSB, HIGH_RESOLUTION_VELOCITY)
PARAMETER_SELECTORS = (NRPN_LSB, NRPN_MSB, RPN_LSB, RPN_MSB)
NULL_PARAMETER = (MAX_DATA_VALUE, MAX_DATA_VALUE)
_VALUE_TYPE_BY_CONTROLLER: dict[int, ValueType] = {
    DATA_ENTRY: "level",
    DATA_ENTRY_LSB: "lsb",
    DATA_INCREMENT: "increment",
    DATA_DECREMENT: "decrement",
}


class ControlEvent(NamedTuple):
    """A movement of `control`. `level` is a controller value or a velocity (0 for a note-off)."""

    control: ControlId
    level: int
    value_type: ValueType = "level"
    is_learnable: bool = True


class Parameter(NamedTuple):
    """The RPN or NRPN that Data Entry messages on a channel apply to."""

    is_registered: bool
    msb: int = 0
    lsb: int = 0


class ControlDecoder:
    """Tracks the selected parameter of each channel."""

    def __init__(self) -> None:
        self._parameters: dict[int, Parameter] = {}  # by channel
        self._previous_message: tuple[int, ...] = ()  # the previous Control Change

    def get_parameter(self, channel: int) -> Parameter | None:
        parameter = self._parameters.get(channel)
        return None if parameter is None or parameter[1:] == NULL_PARAMETER else parameter

    def decode_message(self, message: tuple[int, ...]) -> list[ControlEvent]:
        """Return the events that `message` can stand for, the most specific first."""
        message_type, channel = message[0] & MESSAGE_TYPE_MASK, message[0] & CHANNEL_MASK
        if message_type in (NOTE_ON, NOTE_OFF):
            control = ControlId("note", channel + 1, message[1])
            return [ControlEvent(control, message[2], is_learnable=message_type == NOTE_ON)]
        if message_type != CONTROL_CHANGE:
            return []

        _, controller, level = message
        previous_message, self._previous_message = self._previous_message, message
        is_learnable = controller < ALL_SOUND_OFF and controller not in AUTOMATIC_CONTROLLERS
        events = []
        if controller in PARAMETER_SELECTORS:
            self._select_parameter(channel, controller, level)
            # A plain knob on a selector's number sends a series of values, and no Data Entry.
            is_learnable = previous_message[:2] == message[:2] and previous_message != message
        elif controller in _VALUE_TYPE_BY_CONTROLLER and (parameter := self.get_parameter(channel)):
            is_learnable = False
            if not parameter.is_registered:
                control = ControlId("nrpn", channel + 1, parameter.msb << 7 | parameter.lsb)
                events.append(ControlEvent(control, level, _VALUE_TYPE_BY_CONTROLLER[controller]))
        control = ControlId("control", channel + 1, controller)
        return [*events, ControlEvent(control, level, is_learnable=is_learnable)]

    def _select_parameter(self, channel: int, controller: int, value: int) -> None:
        is_registered = controller in (RPN_LSB, RPN_MSB)
        parameter = self._parameters.get(channel)
        if parameter is None or parameter.is_registered != is_registered:
            parameter = Parameter(is_registered)
        is_msb = controller in (NRPN_MSB, RPN_MSB)
        self._parameters[channel] = (
            parameter._replace(msb=value) if is_msb else parameter._replace(lsb=value)
        )
