"""MIDI 1.0 constants, and the record of what a stream of messages has changed in its receiver.

The status byte of a channel message is `message_type | channel`, with channels from 0 to 15.
"""

from collections.abc import Iterable, Sequence

MESSAGE_TYPE_MASK = 0xF0
CHANNEL_MASK = 0x0F
CHANNEL_COUNT = 16
DRUM_CHANNEL = 9  # General MIDI's channel 10
PITCHED_CHANNELS = tuple(channel for channel in range(CHANNEL_COUNT) if channel != DRUM_CHANNEL)
MAX_DATA_VALUE = 127  # of a pitch, a velocity or a controller value

# Channel message types.
NOTE_OFF = 0x80
NOTE_ON = 0x90
KEY_PRESSURE = 0xA0
CONTROL_CHANGE = 0xB0
PROGRAM_CHANGE = 0xC0
CHANNEL_PRESSURE = 0xD0
PITCH_BEND = 0xE0
EXPRESSION_TYPES = (KEY_PRESSURE, CHANNEL_PRESSURE, PITCH_BEND)

# Status bytes of system messages, which have no channel.
MIN_SYSTEM_STATUS = 0xF0  # the lowest of them
SYSTEM_EXCLUSIVE = 0xF0
SONG_POSITION = 0xF2
CLOCK_PULSE = 0xF8
CLOCK_START = 0xFA
CLOCK_CONTINUE = 0xFB
CLOCK_STOP = 0xFC

# Controller numbers.
BANK_SELECT = 0
MODULATION = 1
BREATH = 2
DATA_ENTRY = 6
VOLUME = 7
BALANCE = 8
PAN = 10
EXPRESSION = 11
BANK_SELECT_LSB = 32
DATA_ENTRY_LSB = 38
SUSTAIN = 64
SOSTENUTO = 66
SOFT_PEDAL = 67
HOLD_2 = 69
BRIGHTNESS = 74
PORTAMENTO_CONTROL = 84
HIGH_RESOLUTION_VELOCITY = 88
REVERB_SEND = 91
DATA_INCREMENT, DATA_DECREMENT = 96, 97
NRPN_LSB, NRPN_MSB = 98, 99
RPN_LSB, RPN_MSB = 100, 101
ALL_SOUND_OFF = 120
RESET_CONTROLLERS = 121
ALL_NOTES_OFF = 123

CENTER_VALUE = 64
PEDAL_DOWN_THRESHOLD = 64  # the lowest controller value that means "down"
HOLD_PEDALS = (SUSTAIN, SOSTENUTO, HOLD_2)  # these keep a note sounding after its note-off
PIANO_PEDALS = (SUSTAIN, SOSTENUTO, SOFT_PEDAL)

SOUND_CONTROLLERS = range(70, 80)
# No message undoes these: they edit the receiver's set-up, or apply to the next note only.
IRREVERSIBLE_CONTROLLERS = frozenset(
    (BANK_SELECT, BANK_SELECT_LSB, DATA_ENTRY, DATA_ENTRY_LSB, *range(DATA_INCREMENT, RPN_MSB + 1))
) | {PORTAMENTO_CONTROL, HIGH_RESOLUTION_VELOCITY}
# The initial values of General MIDI 2. Any other controller starts at 0.
_DEFAULT_CONTROLLER_VALUES = {
    VOLUME: 100,
    EXPRESSION: MAX_DATA_VALUE,
    REVERB_SEND: 40,
    **dict.fromkeys((BALANCE, PAN, *SOUND_CONTROLLERS), CENTER_VALUE),
}

ReleaseMessage = tuple[int, ...]  # ends a note, or returns a control to its default value


def get_release_message(message: Sequence[int]) -> ReleaseMessage | None:
    """Return the message that resets the note or control that `message` addresses, if any."""
    status = message[0]
    message_type = status & MESSAGE_TYPE_MASK
    if message_type in (NOTE_ON, NOTE_OFF):
        return NOTE_OFF | status & CHANNEL_MASK, message[1], 0
    if message_type == CONTROL_CHANGE:
        controller = message[1]
        if controller >= ALL_SOUND_OFF or controller in IRREVERSIBLE_CONTROLLERS:
            return None
        return status, controller, _DEFAULT_CONTROLLER_VALUES.get(controller, 0)
    if message_type == PITCH_BEND:
        return status, 0, CENTER_VALUE
    if message_type == KEY_PRESSURE:
        return status, message[1], 0
    return (status, 0) if message_type == CHANNEL_PRESSURE else None


class ReceiverState:
    """Every note, pedal, bend, pressure and controller that is not at its default in a receiver.

    One note-off ends a note however many note-ons preceded it. A pedal is down at any value above
    0, because some instruments sustain at half pedal. Channel mode messages such as All Notes Off
    are ignored, because some instruments ignore them.
    """

    def __init__(self) -> None:
        self._releases: set[ReleaseMessage] = set()

    @property
    def notes(self) -> set[tuple[int, int]]:
        """The (channel, pitch) of each sounding note."""
        return {
            (release[0] & CHANNEL_MASK, release[1])
            for release in self._releases
            if release[0] & MESSAGE_TYPE_MASK == NOTE_OFF
        }

    def track_message(self, message: Sequence[int]) -> None:
        release = get_release_message(message)
        if release is None:
            return
        if message[0] & MESSAGE_TYPE_MASK == NOTE_OFF or tuple(message[1:]) == release[1:]:
            self._releases.discard(release)
        else:
            self._releases.add(release)

    def get_release_messages(self) -> set[ReleaseMessage]:
        """Return the messages that would restore the receiver. Sorted, the note-offs are first."""
        return set(self._releases)

    def restore_from_releases(self, releases: Iterable[ReleaseMessage]) -> None:
        """Mark as changed what another record's `get_release_messages` would restore."""
        self._releases.update(releases)

    def reset_to_defaults(self) -> None:
        self._releases.clear()
