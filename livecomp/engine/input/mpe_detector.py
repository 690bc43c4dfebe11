"""Detects whether channel 10 is a member channel of an MPE keyboard, and so carries pitches."""

import math
from collections import deque
from itertools import pairwise, starmap
from operator import ne

from livecomp.engine.input.control_decoder import Parameter
from livecomp.midi_protocol import (
    BRIGHTNESS,
    CHANNEL_COUNT,
    CHANNEL_MASK,
    CONTROL_CHANGE,
    DATA_ENTRY,
    DRUM_CHANNEL,
    MESSAGE_TYPE_MASK,
    NOTE_ON,
    PITCH_BEND,
)

MPE_CONFIGURATION = Parameter(is_registered=True, msb=0, lsb=6)  # its value counts member channels
MANAGER_CHANNELS = (0, CHANNEL_COUNT - 1)  # of the lower and the upper zone
NOTE_SETUP_TIMEOUT_S = 0.03  # MPE sends a note's initial bend and timbre just before its note-on
NOTE_HISTORY_LENGTH = 12
MIN_ROTATION_CHANNEL_COUNT = 5  # more than the zones of a split or layered keyboard


class MpeDetector:
    """Uses the MPE Configuration Message, which many keyboards omit, or else their behavior."""

    def __init__(self) -> None:
        self._zones_with_drum_channel: set[int] = set()  # by manager channel
        self._note_setup_s = -math.inf
        self._note_channels: deque[int] = deque(maxlen=NOTE_HISTORY_LENGTH)  # without channel 10
        self._last_pitch: int | None = None

    @property
    def has_notes_on_other_channels(self) -> bool:
        return bool(self._note_channels)

    def observe_message(
        self, now_s: float, message: tuple[int, ...], parameter: Parameter | None
    ) -> None:
        """Register a channel message. `parameter` is the one selected on its channel."""
        message_type, channel = message[0] & MESSAGE_TYPE_MASK, message[0] & CHANNEL_MASK
        controller = message[1] if message_type == CONTROL_CHANGE else None
        if channel == DRUM_CHANNEL:
            if message_type == PITCH_BEND or controller == BRIGHTNESS:
                self._note_setup_s = now_s
        elif message_type == NOTE_ON:
            if message[1] != self._last_pitch:  # a layered keyboard repeats it on another channel
                self._note_channels.append(channel)
            self._last_pitch = message[1]
        elif (controller, parameter) == (DATA_ENTRY, MPE_CONFIGURATION):
            self._zones_with_drum_channel.discard(channel)
            if channel in MANAGER_CHANNELS and message[2] >= abs(DRUM_CHANNEL - channel):
                self._zones_with_drum_channel.add(channel)

    def is_drum_channel_pitched(self, now_s: float) -> bool:
        has_note_setup = now_s - self._note_setup_s <= NOTE_SETUP_TIMEOUT_S
        return bool(self._zones_with_drum_channel) or has_note_setup or self._is_rotating

    @property
    def _is_rotating(self) -> bool:
        """True if recent notes had a channel each, in a zone that reaches channel 10."""
        channels = set(self._note_channels)
        has_adjacent_channel = not channels.isdisjoint((DRUM_CHANNEL - 1, DRUM_CHANNEL + 1))
        if len(channels) >= MIN_ROTATION_CHANNEL_COUNT:
            return has_adjacent_channel or min(channels) < DRUM_CHANNEL < max(channels)
        return has_adjacent_channel and all(starmap(ne, pairwise(self._note_channels)))
