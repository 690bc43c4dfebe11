"""Routes the performer's notes and pedals to the recognizer, the voices, thru and the capture."""

from livecomp.engine.following.performer_follower import PerformerFollower
from livecomp.engine.output.midi_output import Route
from livecomp.engine.sequencer import Sequencer
from livecomp.engine.state import EngineState
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CHANNEL_COUNT,
    CHANNEL_MASK,
    CONTROL_CHANGE,
    DRUM_CHANNEL,
    KEY_PRESSURE,
    MAX_DATA_VALUE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
    RESET_CONTROLLERS,
    SUSTAIN,
    ReceiverState,
    get_release_message,
)
from livecomp.theory.chord import Chord
from livecomp.timing.ticks import TICKS_PER_QUARTER

MIN_COMPING_HELD_KEYS = 2  # over a chart, a key pressed while fewer are held is a solo note
START_HINT_TEXT = "A chart or loop is loaded: press play to start it, or the looper to drop it."


class NoteRouter:
    """Applies the keyboard split, and starts playback on the first chord or bass note."""

    def __init__(
        self, state: EngineState, sequencer: Sequencer, follower: PerformerFollower
    ) -> None:
        self.is_awaiting_split = False  # the next note-on sets the split
        self._state = state
        self._sequencer = sequencer
        self._follower = follower
        self._has_shown_start_hint = False
        self._input_controls = ReceiverState()  # what the capture must reset if the input is lost
        self._last_recognized_chord: Chord | None = None
        self._has_new_onset = False  # a chord key was pressed since the last recognition
        self._first_onset_s = 0.0  # when the first of those keys was pressed
        self._is_auto_start_armed = True  # all keys have been released since playback stopped

    def set_awaiting_split(self, is_awaiting_split: bool) -> None:
        self.is_awaiting_split = is_awaiting_split

    def disarm_auto_start(self) -> None:
        """Keep the keys that are held now from restarting playback."""
        self._is_auto_start_armed = not self._state.recognizer.keyboard_state.held_pitches
        self._has_new_onset = False

    def route_message(self, now_s: float, message: tuple[int, ...]) -> None:
        """Handle a channel message. A note-on must have a velocity above 0."""
        state = self._state
        message_type, channel = message[0] & MESSAGE_TYPE_MASK, message[0] & CHANNEL_MASK
        was_listening = state.transport.is_listening
        self._inform_follower(now_s, message)
        if message_type == NOTE_ON and not (was_listening or state.transport.is_playing):
            self._start_piece(now_s)
        if message_type == NOTE_ON:
            self._press_key(now_s, channel, pitch=message[1], velocity=message[2])
        elif message_type == NOTE_OFF:
            state.recognizer.note_off(now_s, self._get_beat(now_s), channel, message[1])
            self._release_key(state.transport.get_nearest_tick(now_s), channel, message[1])
        elif message_type == CONTROL_CHANGE:
            status, controller, value = message
            if controller == SUSTAIN and state.devices.settings.pedal_inverted:
                value = MAX_DATA_VALUE - value
                message = (status, controller, value)
            beat = self._get_beat(now_s)
            state.recognizer.control_change(now_s, beat, channel, controller, value)
            if controller >= ALL_SOUND_OFF:
                self._apply_channel_mode(now_s, channel, controller)
            else:
                self._forward_message(message)
        elif message_type != KEY_PRESSURE:
            self._forward_message(message)
        if message_type not in (NOTE_ON, NOTE_OFF):
            self._input_controls.track_message(message)
        state.capture.add_input(now_s, message)
        self._track_lift(now_s)

    def track_drum_hit(self, now_s: float, message: tuple[int, ...]) -> None:
        """Give the beat follower a drum pad's note-on, as a key that is released at once."""
        if (
            message[0] & MESSAGE_TYPE_MASK == NOTE_ON
            and message[1] not in self._state.input.held_pitches
        ):
            self._follower.handle_message(now_s, message, can_start=False)
            self._follower.handle_message(now_s, (NOTE_OFF, message[1], 0), can_start=False)

    def _start_piece(self, now_s: float) -> None:
        """At the first key after a stop, begin to estimate a new key signature."""
        recognizer = self._state.recognizer
        if self._state.transport.can_start_itself and not recognizer.keyboard_state.held_pitches:
            recognizer.start_piece(now_s)

    def _inform_follower(self, now_s: float, message: tuple[int, ...]) -> None:
        """Pass a key or pedal to the beat follower first, because it may move the ticks."""
        devices, message_type = self._state.devices, message[0] & MESSAGE_TYPE_MASK
        if message_type in (NOTE_ON, NOTE_OFF):
            can_start = self._state.transport.is_playing or (
                self._is_auto_start_armed and not devices.is_in_solo_range(message[1])
            )
            self._follower.handle_message(now_s, message, can_start)
        elif (message_type, message[1]) == (CONTROL_CHANGE, SUSTAIN):
            value = MAX_DATA_VALUE - message[2] if devices.settings.pedal_inverted else message[2]
            self._follower.handle_message(now_s, (*message[:2], value), can_start=False)

    def _record_release(self, now_s: float, message: tuple[int, ...]) -> None:
        """Record a release that did not arrive as input."""
        self._follower.handle_message(now_s, message, can_start=False)
        self._state.capture.add_input(now_s, message)

    def release_input(self, now_s: float) -> None:
        """Release every input key and control, whose releases will not arrive as such."""
        state = self._state
        tick = state.transport.get_tick(now_s)
        for channel in range(CHANNEL_COUNT):
            for pitch in state.input.get_channel_pitches(channel):
                state.input.release_key(tick, channel, pitch)
                self._record_release(now_s, (NOTE_OFF | channel, pitch, 0))
        for release in sorted(self._input_controls.get_release_messages()):
            self._record_release(now_s, release)
        self._input_controls.reset_to_defaults()
        state.recognizer.release_all()
        state.output.release_tracks(("Keys", "Pads"), tick)
        self._track_lift(now_s)

    def recognize_chord(self, now_s: float) -> None:
        """Run the recognizer. If chords are live, apply a new chord, and start playback on it."""
        state, recognizer, chords = self._state, self._state.recognizer, self._state.chords
        recognizer.update_chord(now_s, self._get_beat(now_s))
        chord = recognizer.chord
        if chord is None or recognizer.is_no_chord:
            return
        if state.presets.mode == "bass":
            return
        if chords.has_progression:
            self._show_start_hint()
            return
        has_new_onset, self._has_new_onset = self._has_new_onset, False
        is_already_live = chord == chords.live_chord and chords.source == "hands"
        is_already_live &= not chords.is_chord_carried_over
        if chord != self._last_recognized_chord or (has_new_onset and not is_already_live):
            start_tick = round(recognizer.chord_start_beat * TICKS_PER_QUARTER)
            start_s = recognizer.chord_start_s
            start_tick = self._follower.record_chord(now_s, chord, start_s, start_tick)
            key = recognizer.estimated_key
            self._sequencer.set_live_chord(now_s, chord, start_tick, key, "hands")
        self._last_recognized_chord = chord
        if has_new_onset and self._is_auto_start_armed:
            self._sequencer.join_external_clock(now_s, self._first_onset_s)
        if state.transport.is_listening:
            self._sequencer.parts.held_tone.follow_chord(now_s)
        elif has_new_onset and self._is_auto_start_armed and state.transport.can_start_itself:
            self._sequencer.start_playback(now_s)

    def _show_start_hint(self) -> None:
        """Say once for each stop why a chord does not start a chart or a loop."""
        transport = self._state.transport
        is_waiting_for_play = transport.can_start_itself and not transport.is_listening
        if is_waiting_for_play and self._has_new_onset and not self._has_shown_start_hint:
            self._state.events.notify_user(START_HINT_TEXT)
        self._has_shown_start_hint = is_waiting_for_play and self._has_new_onset

    def _press_key(self, now_s: float, channel: int, pitch: int, velocity: int) -> None:
        state = self._state
        is_above_split = state.devices.is_in_solo_range(pitch)
        if state.presets.mode == "bass" and not is_above_split:
            if state.transport.can_start_itself and not self._follower.is_enabled:
                self._sequencer.start_playback(now_s)
            if self._is_auto_start_armed:
                self._sequencer.join_external_clock(now_s, now_s)
            self._sequencer.voices.harmonize_note(now_s, pitch, velocity)
        tick = state.transport.get_nearest_tick(now_s)  # after the start, which resets the ticks
        is_comping = len(state.recognizer.keyboard_state.held_pitches) >= MIN_COMPING_HELD_KEYS
        is_solo = is_above_split or (state.chords.has_progression and not is_comping)
        state.input.press_key(tick, channel, pitch, velocity, is_solo)
        if not is_above_split:
            if not (self._has_new_onset and state.recognizer.keyboard_state.held_pitches):
                self._first_onset_s = now_s
            self._has_new_onset = True
            state.recognizer.note_on(now_s, self._get_beat(now_s), channel, pitch, velocity)
        state.output.start_note(self._thru_route, tick, pitch, velocity, note_id=(channel, pitch))

    def _release_key(self, tick: int, channel: int, pitch: int) -> None:
        self._state.input.release_key(tick, channel, pitch)
        self._state.output.release_note("Keys", tick, note_id=(channel, pitch))
        if channel == DRUM_CHANNEL:  # the same note may have begun as a pad
            self._state.output.release_note("Pads", tick, note_id=pitch)

    def _apply_channel_mode(self, now_s: float, channel: int, controller: int) -> None:
        """Release the input notes or pedal. Forwarding the message would also end the melody."""
        state = self._state
        if controller == ALL_SOUND_OFF or controller >= ALL_NOTES_OFF:
            for pitch in state.input.get_channel_pitches(channel):
                self._release_key(state.transport.get_nearest_tick(now_s), channel, pitch)
                self._record_release(now_s, (NOTE_OFF | channel, pitch, 0))
        elif controller == RESET_CONTROLLERS:
            state.output.reset_controls(("Keys",))

    def _forward_message(self, message: tuple[int, ...]) -> None:
        """Forward a message that can be undone, if thru is on.

        The built-in synth always gets the sustain pedal.
        """
        route, message_type = self._thru_route, message[0] & MESSAGE_TYPE_MASK
        is_sustain = (message_type, message[1]) == (CONTROL_CHANGE, SUSTAIN)
        if is_sustain or (route.to_port and get_release_message(message)):
            self._state.output.send_message(route, message_type | route.channel, *message[1:])

    def _track_lift(self, now_s: float) -> None:
        keyboard_state = self._state.recognizer.keyboard_state
        if not keyboard_state.held_pitches:
            self._is_auto_start_armed = True
        if self._state.input.update_lift(now_s, bool(keyboard_state.sounding_pitches)):
            self._sequencer.voices.schedule_release(now_s)

    @property
    def _thru_route(self) -> Route:
        devices = self._state.devices
        return Route("Keys", devices.thru_channel, to_port=devices.settings.thru)

    def _get_beat(self, now_s: float) -> float | None:
        """Return the position in quarter notes, or None if not playing."""
        transport = self._state.transport
        if not transport.is_playing:
            return None
        return transport.seconds_to_tick(now_s) / TICKS_PER_QUARTER
