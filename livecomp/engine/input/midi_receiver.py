"""Validates each incoming MIDI message and passes it to the component that handles it."""

from collections.abc import Sequence

from livecomp.config.midi_mapping import TRANSPORT_PAUSE, TRANSPORT_PLAY, TRANSPORT_STOP
from livecomp.engine.commands.base import Command
from livecomp.engine.commands.types import SelectProgram, SetSplit, Stop, TogglePlayback
from livecomp.engine.events import OutputMessage
from livecomp.engine.input.control_decoder import ControlDecoder
from livecomp.engine.input.drum_pads import DrumPads
from livecomp.engine.input.feedback_detector import FeedbackDetector
from livecomp.engine.input.midi_mapper import MidiMapper
from livecomp.engine.input.mpe_detector import MpeDetector
from livecomp.engine.input.note_router import NoteRouter
from livecomp.engine.input.program_filter import ProgramFilter
from livecomp.engine.input.transport_buttons import TransportButtons
from livecomp.engine.sequencer import Sequencer
from livecomp.engine.state import EngineState
from livecomp.midi_protocol import (
    CHANNEL_MASK,
    CHANNEL_PRESSURE,
    CLOCK_PULSE,
    MAX_DATA_VALUE,
    MESSAGE_TYPE_MASK,
    MIN_SYSTEM_STATUS,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM_CHANGE,
    SYSTEM_EXCLUSIVE,
)

FEEDBACK_LOOP_TEXT = (
    "MIDI feedback loop: the output is coming back in, and is being ignored. "
    "Use separate ports, or turn off MIDI echo in the DAW."
)


def _normalize_channel_message(data: Sequence[int]) -> tuple[int, ...] | None:
    """Return the message, with any note release as a note-off of velocity 0; None if malformed."""
    message_type = data[0] & MESSAGE_TYPE_MASK
    expected_length = 2 if message_type in (PROGRAM_CHANGE, CHANNEL_PRESSURE) else 3
    if len(data) != expected_length or max(data[1:]) > MAX_DATA_VALUE:
        return None
    if message_type == NOTE_OFF or (message_type == NOTE_ON and data[2] == 0):
        return (NOTE_OFF | data[0] & CHANNEL_MASK, data[1], 0)
    return tuple(data)


class MidiReceiver:
    """Tries, in order: the clock, feedback detection, mappings, commands, pads and note routing."""

    def __init__(
        self,
        state: EngineState,
        sequencer: Sequencer,
        note_router: NoteRouter,
        midi_mapper: MidiMapper,
    ) -> None:
        self.channel_message_count = 0
        self.clock_pulse_count = 0
        self._feedback_detector = FeedbackDetector()
        self._control_decoder = ControlDecoder()
        self._transport_buttons = TransportButtons()
        self._program_filter = ProgramFilter()
        self._mpe_detector = MpeDetector()
        self._drum_pads = DrumPads(state, self._mpe_detector)
        self._state = state
        self._sequencer = sequencer
        self._note_router = note_router
        self._midi_mapper = midi_mapper

    def receive_message(self, now_s: float, data: Sequence[int]) -> Command | None:
        """Handle a message. If it stands for a command, return that for the caller to execute."""
        if not data or data[0] < NOTE_OFF:  # no status byte
            return None
        if data[0] >= MIN_SYSTEM_STATUS:
            if data[0] == CLOCK_PULSE:
                self.clock_pulse_count += 1
            if self._state.transport.is_clock_external and data[0] != SYSTEM_EXCLUSIVE:
                self._sequencer.handle_clock_message(now_s, data)
                return None
            return self._receive_transport_button(now_s, data)
        message = _normalize_channel_message(data)
        if message is None:
            return None
        self.channel_message_count += 1
        if self._check_echo(now_s, message):
            return None
        return self._receive_channel_message(now_s, message)

    def record_output(self, now_s: float, output: OutputMessage) -> None:
        """Register a message sent to the port, so that its echo is not taken for input."""
        if output.message[0] >= MIN_SYSTEM_STATUS:
            self._transport_buttons.record_output(now_s, output.message[0])
        else:
            is_thru = output.track in ("Keys", "Pads")
            self._feedback_detector.record_output(now_s, output.message, is_thru)

    def _receive_transport_button(self, now_s: float, data: Sequence[int]) -> Command | None:
        """Unless it is mapped, Play starts the internal clock, and Stop or Pause stops it."""
        event = self._transport_buttons.decode_message(now_s, data)
        if event is None or self._midi_mapper.learn_mapping(now_s, event):
            return None
        if self._midi_mapper.resolve_event(event):
            return self._midi_mapper.translate_event(now_s, event)
        transport, button = self._state.transport, event.control.number
        if transport.is_clock_external:
            return None
        if transport.is_playing:
            return Stop() if button in (TRANSPORT_STOP, TRANSPORT_PAUSE) else None
        return TogglePlayback() if button == TRANSPORT_PLAY else None

    def _receive_channel_message(self, now_s: float, message: tuple[int, ...]) -> Command | None:
        for event in self._control_decoder.decode_message(message):
            if self._midi_mapper.learn_mapping(now_s, event):
                self._note_router.release_input(now_s)  # the control may be held as a key or pedal
                return None
            if mapped_event := self._midi_mapper.resolve_event(event):
                return self._midi_mapper.translate_event(now_s, mapped_event)

        message_type, channel = message[0] & MESSAGE_TYPE_MASK, message[0] & CHANNEL_MASK
        settings = self._state.devices.settings
        if settings.in_channel not in (None, channel + 1):
            return None
        parameter = self._control_decoder.get_parameter(channel)
        self._mpe_detector.observe_message(now_s, message, parameter)
        self._program_filter.observe_message(now_s, message)
        if message_type == PROGRAM_CHANGE:
            is_accepted = self._program_filter.accept_program_change(now_s, channel)
            return SelectProgram(message[1]) if is_accepted and settings.program_change else None
        if self._drum_pads.is_pad_message(now_s, message):
            self._note_router.track_drum_hit(now_s, message)
            self._drum_pads.route_note(now_s, message)
            return None
        if message_type == NOTE_ON and self._note_router.is_awaiting_split:
            return SetSplit(message[1])
        self._note_router.route_message(now_s, message)
        return None

    def _check_echo(self, now_s: float, message: tuple[int, ...]) -> bool:
        detector = self._feedback_detector
        was_loop_detected = detector.is_loop_detected
        is_echo = detector.check_echo(now_s, message)
        if detector.is_loop_detected and not was_loop_detected:
            self._note_router.release_input(now_s)
            self._state.events.notify_user(FEEDBACK_LOOP_TEXT)
        return is_echo
