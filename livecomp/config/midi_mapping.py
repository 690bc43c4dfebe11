"""One `[[mapping]]` table of `mappings.toml`."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, field

from livecomp.config.field_types import ChannelNumber

MAX_NRPN = 16383

MessageType = Literal["control", "note", "nrpn", "transport"]
# "relative" sends 1 for a step up and 127 or 65 for a step down; "relative_64" sends 65 and 63.
# "lsb" is an NRPN whose value is in its low byte. "latching" sends one message for each press.
ControlMode = Literal["relative", "relative_64", "lsb", "latching"]

# The command numbers of MIDI Machine Control.
TRANSPORT_STOP, TRANSPORT_PLAY, TRANSPORT_DEFERRED_PLAY, TRANSPORT_PAUSE = 1, 2, 3, 9
_TRANSPORT_LABELS = {
    TRANSPORT_STOP: "Stop",
    TRANSPORT_PLAY: "Play",
    4: "Fast forward",
    5: "Rewind",
    6: "Record",
    7: "Record exit",
    TRANSPORT_PAUSE: "Pause",
}
_MESSAGE_TYPE_LABELS = {"control": "CC", "note": "Note", "nrpn": "NRPN"}
_MODE_LABELS = {"relative": "relative", "relative_64": "relative", "latching": "latching"}


class ControlId(NamedTuple):
    """Identifies a control. `channel` counts from 1, and is 1 for a transport button."""

    message_type: MessageType
    channel: int
    number: int


class MidiMapping(Struct, frozen=True, forbid_unknown_fields=True):
    """Binds a MIDI controller, note, NRPN or transport button to an action."""

    message_type: MessageType = field(name="kind")
    channel: ChannelNumber
    number: Annotated[int, Meta(ge=0, le=MAX_NRPN)]  # of the controller, pitch, NRPN or command
    action: str
    value: int | None = None  # the argument of an action that takes one
    mode: ControlMode | None = None  # None is an absolute knob or a momentary switch

    @property
    def control(self) -> ControlId:
        return ControlId(self.message_type, self.channel, self.number)

    @property
    def control_label(self) -> str:
        """A description of the control for the user, such as "CC 21 (relative), channel 1"."""
        if self.message_type == "transport":
            return f"Transport button {_TRANSPORT_LABELS.get(self.number, self.number)}"
        mode = f" ({_MODE_LABELS[self.mode]})" if self.mode in _MODE_LABELS else ""
        name = _MESSAGE_TYPE_LABELS[self.message_type]
        return f"{name} {self.number}{mode}, channel {self.channel}"
