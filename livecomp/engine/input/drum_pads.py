"""The performer's drum pads: notes on channel 10 that are not pitches."""

from livecomp.engine.input.mpe_detector import MpeDetector
from livecomp.engine.output.midi_output import Route
from livecomp.engine.state import EngineState
from livecomp.midi_protocol import (
    CHANNEL_MASK,
    CHANNEL_PRESSURE,
    DRUM_CHANNEL,
    KEY_PRESSURE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
)

CAPTURED_NOTE_S = 0.05  # many pads send no note-off
HINT_NOTE_COUNT = 3  # without any note on another channel
PADS_ONLY_TEXT = (
    "Notes on channel 10 are drum pads, not chords. If the keys send on it, set the input channel "
    "to 10."
)


class DrumPads:
    """Captures the pads and forwards them on channel 10. They never reach chord recognition."""

    def __init__(self, state: EngineState, mpe_detector: MpeDetector) -> None:
        self._state = state
        self._mpe_detector = mpe_detector
        self._note_count = 0

    def is_pad_message(self, now_s: float, message: tuple[int, ...]) -> bool:
        """Return True for a note or pressure message of a pad."""
        message_type, channel = message[0] & MESSAGE_TYPE_MASK, message[0] & CHANNEL_MASK
        if channel != DRUM_CHANNEL or self._state.devices.settings.in_channel == channel + 1:
            return False
        held_pitches = self._state.input.get_channel_pitches(channel)
        if message_type in (NOTE_OFF, KEY_PRESSURE):
            return message[1] not in held_pitches
        if message_type == CHANNEL_PRESSURE and held_pitches:
            return False
        is_pitched = self._mpe_detector.is_drum_channel_pitched(now_s)
        return message_type in (NOTE_ON, CHANNEL_PRESSURE) and not is_pitched

    def route_note(self, now_s: float, message: tuple[int, ...]) -> None:
        """Handle a note message of a pad, and ignore its pressure."""
        state, message_type, pitch = self._state, message[0] & MESSAGE_TYPE_MASK, message[1]
        tick = state.transport.get_nearest_tick(now_s)
        if message_type == NOTE_OFF:
            state.output.release_note("Pads", tick, note_id=pitch)
        if message_type != NOTE_ON:
            return
        note_off = (NOTE_OFF | DRUM_CHANNEL, pitch, 0)
        state.capture.add_input(now_s, message, "Pads")
        state.capture.add_input(now_s + CAPTURED_NOTE_S, note_off, "Pads")
        if state.devices.settings.thru:
            route = Route("Pads", DRUM_CHANNEL)
            state.output.start_note(route, tick, pitch, message[2], note_id=pitch)
        self._note_count += 1
        has_keys = self._mpe_detector.has_notes_on_other_channels
        if self._note_count == HINT_NOTE_COUNT and not has_keys:
            state.events.notify_user(PADS_ONLY_TEXT)
