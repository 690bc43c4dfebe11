"""The owner of sounding notes and changed controls. All pass through here, so none gets stuck."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from livecomp.engine.events import OutputMessage, Track
from livecomp.engine.output.capture_timeline import CaptureTimeline
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CENTER_VALUE,
    CONTROL_CHANGE,
    HOLD_PEDALS,
    MAX_DATA_VALUE,
    NOTE_OFF,
    NOTE_ON,
    PITCH_BEND,
    ReceiverState,
)
from livecomp.theory.chord import Chord, format_chord
from livecomp.theory.key import Key

MAX_TRANSPOSITION = 24  # semitones in either direction
HIGHEST_FULL_OCTAVE_PITCH = 108  # the C of the last complete octave of MIDI pitches
UNCAPTURED_TRACKS: tuple[Track, ...] = ("Keys", "Pads", "Click")  # input is captured before thru
UNTRANSPOSED_TRACKS: tuple[Track, ...] = (
    "Pads",
    "Click",
    "Drums",
)


class Route(NamedTuple):
    """The destination of a track's messages. `channel` counts from 0."""

    track: Track
    channel: int
    to_port: bool = True


class _SoundingNote(NamedTuple):
    route: Route
    pitch: int  # as sent, so that the note-off matches after a change of transposition
    end_tick: float


class MidiOutput:
    """Queues outgoing messages, transposes notes, and copies them to the capture.

    A sounding note is identified by its track and a `note_id` of the caller's choice. A monophonic
    track leaves `note_id` as None.
    """

    def __init__(self, capture: CaptureTimeline) -> None:
        self.transposition = 0  # in semitones
        self._capture = capture
        self._queue: list[OutputMessage] = []
        self._sounding_notes: dict[tuple[Track, Hashable], _SoundingNote] = {}
        # By channel and pitch, which several tracks may share on the port.
        self._port_note_counts: Counter[tuple[int, int]] = Counter()
        self._controls: defaultdict[Route, ReceiverState] = defaultdict(ReceiverState)
        self._used_port_channels: set[int] = set()

    @property
    def next_note_off_tick(self) -> float:
        return min((note.end_tick for note in self._sounding_notes.values()), default=math.inf)

    @property
    def has_queued_messages(self) -> bool:
        return bool(self._queue)

    def is_sounding(self, monophonic_track: Track) -> bool:
        return (monophonic_track, None) in self._sounding_notes

    def drain_messages(self) -> list[OutputMessage]:
        messages, self._queue = self._queue, []
        return messages

    def set_transposition(self, semitones: int) -> None:
        """Transpose later notes by `semitones`, clamped to `MAX_TRANSPOSITION`."""
        self.transposition = min(max(semitones, -MAX_TRANSPOSITION), MAX_TRANSPOSITION)

    def mark_chord(
        self, tick: int, chord: Chord | None, key: Key, symbol: str | None = None
    ) -> None:
        """Add a marker for `chord`, transposed as the notes are, to the capture."""
        if symbol is None or self.transposition:
            symbol = format_chord(chord and chord.transpose_by(self.transposition), key)
        self._capture.add_chord_marker(tick, symbol)

    def send_message(self, route: Route, *message: int) -> None:
        """Queue a message that is neither a note-on nor a note-off."""
        self._controls[route].track_message(message)
        self._queue.append(OutputMessage(route.track, message, route.to_port))

    def start_note(
        self,
        route: Route,
        tick: int,
        pitch: int,
        velocity: int,
        end_tick: float = math.inf,
        note_id: Hashable = None,
    ) -> None:
        """Start a note, first releasing the track's sounding note with the same `note_id`."""
        self.release_note(route.track, tick, note_id)
        if route.track not in UNTRANSPOSED_TRACKS:
            pitch += self.transposition
        if not 0 <= pitch <= MAX_DATA_VALUE:
            pitch = pitch % 12 + (0 if pitch < 0 else HIGHEST_FULL_OCTAVE_PITCH)
        if route.to_port:
            self._used_port_channels.add(route.channel)
            self._port_note_counts[route.channel, pitch] += 1
            if self._port_note_counts[route.channel, pitch] > 1:  # retrigger another holder's note
                self._queue.append(OutputMessage(route.track, (NOTE_OFF | route.channel, pitch, 0)))
        self._sounding_notes[route.track, note_id] = _SoundingNote(route, pitch, end_tick)
        velocity = min(max(velocity, 1), MAX_DATA_VALUE)
        self._queue_note_message(route, tick, (NOTE_ON | route.channel, pitch, velocity))

    def release_note(self, track: Track, tick: int, note_id: Hashable = None) -> None:
        note = self._sounding_notes.pop((track, note_id), None)
        if note is None:
            return
        route = note.route
        if route.to_port:
            self._port_note_counts[route.channel, note.pitch] -= 1
            if self._port_note_counts[route.channel, note.pitch]:
                route = route._replace(to_port=False)  # another track still holds this pitch
        self._queue_note_message(route, tick, (NOTE_OFF | route.channel, note.pitch, 0))

    def release_expired_notes(self, tick: int) -> None:
        """Release the notes whose end tick is at or before `tick`."""
        for (track, note_id), note in list(self._sounding_notes.items()):
            if note.end_tick <= tick:
                self.release_note(track, int(note.end_tick), note_id)

    def release_tracks(self, tracks: Sequence[Track], tick: int) -> None:
        """Release all notes of `tracks`, and reset their controls."""
        for track, note_id in list(self._sounding_notes):
            if track in tracks:
                self.release_note(track, tick, note_id)
        self.reset_controls(tracks)

    def reset_controls(self, tracks: Sequence[Track]) -> None:
        """Return the pedals, bend, pressure and controllers of `tracks` to their defaults."""
        for route, controls in self._controls.items():
            if route.track in tracks:
                for message in sorted(controls.get_release_messages()):
                    self.send_message(route, *message)

    def send_panic_messages(self, *channels: int) -> None:
        """Silence `channels` and every channel used, in case a synth missed a release."""
        for channel in sorted(self._used_port_channels.union(channels)):
            self._queue.append(OutputMessage("Lead", (PITCH_BEND | channel, 0, CENTER_VALUE)))
            for controller in (*reversed(HOLD_PEDALS), ALL_NOTES_OFF, ALL_SOUND_OFF):
                self._queue.append(OutputMessage("Lead", (CONTROL_CHANGE | channel, controller, 0)))

    def _queue_note_message(self, route: Route, tick: int, message: tuple[int, ...]) -> None:
        self._queue.append(OutputMessage(route.track, message, route.to_port))
        if route.track not in UNCAPTURED_TRACKS:
            self._capture.add_event(tick, route.track, message)
