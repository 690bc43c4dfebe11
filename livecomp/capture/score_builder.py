"""Converts capture events to a Score. No I/O and no clock."""

from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from statistics import quantiles
from typing import TypeVar

from livecomp.engine.events import (
    PROVISIONAL_END_MARKER,
    PROVISIONAL_START_MARKER,
    CaptureEvent,
    Track,
)
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    BREATH,
    CHANNEL_MASK,
    CONTROL_CHANGE,
    DRUM_CHANNEL,
    EXPRESSION,
    EXPRESSION_TYPES,
    MESSAGE_TYPE_MASK,
    MODULATION,
    NOTE_OFF,
    NOTE_ON,
    PIANO_PEDALS,
    RESET_CONTROLLERS,
    ReleaseMessage,
    get_release_message,
)
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.tempo import DEFAULT_BPM
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

# Each track has its own channel, so that the pedal of `Keys` sustains no other part on a General
# MIDI player. Tracks that are not listed (the click and the clock) are not recorded.
CHANNEL_BY_TRACK: dict[Track, int] = {
    "Lead": 0, "Chords": 1, "Keys": 2, "Soprano": 3, "Alto": 4, "Tenor": 5, "Pads": DRUM_CHANNEL,
    "Bass": 6, "Drums": DRUM_CHANNEL,
}  # fmt: skip
BASS_PROGRAM = 33  # General MIDI fingered bass
RECORDED_CONTROLLERS = (MODULATION, BREATH, EXPRESSION, *PIANO_PEDALS)
MIN_UNRELEASED_NOTE_TICKS = TICKS_PER_SIXTEENTH  # the length of a note that has no note-off

_NoteKey = tuple[Track, int, int]  # track, channel, pitch
# What an event sets: the tempo (`float`), the meter (`Meter`), the chord marker (`str`), a
# (track, controller number), or a (track, result of `get_expression_key`).
_StateKey = type | tuple[Track, int | ReleaseMessage]
_ControlChange = tuple[int, int, int]  # tick, controller number, value
_Value = TypeVar("_Value")


def get_expression_key(message: tuple[int, ...]) -> ReleaseMessage | None:
    """Return the release on channel 0 of a pitch bend or pressure message; otherwise None."""
    message_type = message[0] & MESSAGE_TYPE_MASK
    if message_type not in EXPRESSION_TYPES:
        return None
    return get_release_message((message_type, *message[1:]))


def build_release_events(tick: int) -> list[CaptureEvent]:
    """Return events that end every note and lift every pedal at `tick`."""
    return [
        CaptureEvent(tick, track, (CONTROL_CHANGE, controller, 0))
        for track in CHANNEL_BY_TRACK
        for controller in (ALL_SOUND_OFF, RESET_CONTROLLERS)
    ]


class EventAccumulator:
    """Pairs note-ons with note-offs, and tracks the tempo, meter, marker and controllers.

    With `keep_history` it collects finished `notes` and state `changes`. Without, it holds only
    the active events, in constant memory.
    """

    def __init__(self, keep_history: bool) -> None:
        self.notes: defaultdict[Track, list[Note]] = defaultdict(list)
        self.changes: defaultdict[_StateKey, list[CaptureEvent]] = defaultdict(list)
        self.written_timings: dict[int, tuple[int, ...]] = {}  # by the tick of a `Lead` note
        self.section_labels: dict[int, str] = {}  # by tick
        self._keep_history = keep_history
        self._note_ons: dict[_NoteKey, CaptureEvent] = {}
        self._latest_changes: dict[_StateKey, CaptureEvent] = {}

    def get_active_events(self) -> list[CaptureEvent]:
        """Return the events that reproduce the current state and the sounding notes."""
        return [*self._latest_changes.values(), *self._note_ons.values()]

    def get_expression_keys(self, track: Track) -> list[ReleaseMessage]:
        """Return the key of each pitch bend or pressure that `track` has sent."""
        return [
            key[1]
            for key in self._latest_changes
            if isinstance(key, tuple) and key[0] == track and isinstance(key[1], tuple)
        ]

    def add_event(self, event: CaptureEvent) -> None:
        payload = event.payload
        if event.track == "Notation":
            self._add_notation(event)
        elif isinstance(payload, Meter | str):
            self._change_state(type(payload), event)
        elif not isinstance(payload, tuple):
            self._change_state(float, event)
        elif event.track not in CHANNEL_BY_TRACK:
            return
        elif expression_key := get_expression_key(payload):
            self._change_state((event.track, expression_key), event)
        elif len(payload) == 3:
            self._add_midi_event(event, event.track, payload)

    def end_all_notes(self, tick: int) -> None:
        for key, note_on in list(self._note_ons.items()):
            self._end_note(key, max(tick, note_on.tick + MIN_UNRELEASED_NOTE_TICKS))

    def _add_notation(self, event: CaptureEvent) -> None:
        if self._keep_history and isinstance(event.payload, str):
            self.section_labels[event.tick] = event.payload
        elif self._keep_history and isinstance(event.payload, tuple):
            self.written_timings[event.tick] = event.payload

    def _add_midi_event(self, event: CaptureEvent, track: Track, message: tuple[int, ...]) -> None:
        status, number, value = message
        message_type, channel = status & MESSAGE_TYPE_MASK, status & CHANNEL_MASK
        if message_type in (NOTE_ON, NOTE_OFF):
            self._end_note((track, channel, number), event.tick)
            if message_type == NOTE_ON and value:
                self._note_ons[track, channel, number] = event
        elif message_type != CONTROL_CHANGE:
            return
        elif number in RECORDED_CONTROLLERS:
            self._change_state((track, number), event)
        elif number in (ALL_SOUND_OFF, ALL_NOTES_OFF):
            for key in list(self._note_ons):
                note_track, note_channel, _ = key
                if note_track == track and (note_channel == channel or number == ALL_SOUND_OFF):
                    self._end_note(key, event.tick)
        elif number == RESET_CONTROLLERS:
            for pedal in PIANO_PEDALS:
                if (track, pedal) in self._latest_changes:
                    self._change_state((track, pedal), event._replace(payload=(status, pedal, 0)))
            for release in self.get_expression_keys(track):
                self._change_state((track, release), event._replace(payload=release))

    def _change_state(self, key: _StateKey, event: CaptureEvent) -> None:
        if previous := self._latest_changes.get(key):
            # A repeated meter is kept, because it also marks a bar line.
            if previous.payload == event.payload and key is not Meter:
                return
            event = event._replace(tick=max(event.tick, previous.tick))
        self._latest_changes[key] = event
        if self._keep_history:
            self.changes[key].append(event)

    def _end_note(self, key: _NoteKey, tick: int) -> None:
        note_on = self._note_ons.pop(key, None)
        if note_on and self._keep_history and isinstance(note_on.payload, tuple):
            track, _, pitch = key
            length, velocity = max(tick - note_on.tick, 1), note_on.payload[-1]
            self.notes[track].append(Note(note_on.tick, length, pitch, velocity))


def build_score(events: Iterable[CaptureEvent]) -> Score:
    """Return a Score with one part for each track that has notes, and chord symbols as markers.

    Ticks are unchanged. Notes and pedals that are never released end with the last event.
    """
    accumulator, last_tick = EventAccumulator(keep_history=True), 0
    for event in _remove_replaced_events(events):
        accumulator.add_event(event)
        last_tick = max(last_tick, event.tick)
    accumulator.end_all_notes(last_tick)

    parts = tuple(
        _build_part(accumulator, track, last_tick)
        for track in CHANNEL_BY_TRACK
        if accumulator.notes[track]
    )
    tempos = _get_changes(accumulator, float) or [(0, DEFAULT_BPM)]
    first_tempo_tick, first_bpm = tempos[0]
    tempos[0] = min(first_tempo_tick, 0), first_bpm

    meters = _get_changes(accumulator, Meter) or [(0, COMMON_TIME)]
    first_meter_tick, first_meter = meters[0]
    if first_meter_tick > 0 and first_meter_tick % first_meter.bar_ticks == 0:
        meters[0] = 0, first_meter

    markers = _get_changes(accumulator, str)
    score = Score(parts, tuple(tempos), _remove_redundant_meters(meters), tuple(markers))
    return score._replace(sections=tuple(sorted(accumulator.section_labels.items())))


def _remove_replaced_events(events: Iterable[CaptureEvent]) -> list[CaptureEvent]:
    """Return `events` without the provisional markers, and the MIDI events between each pair."""
    kept: list[CaptureEvent] = []
    start_index = None
    for event in events:
        if event.payload == PROVISIONAL_START_MARKER:
            start_index = len(kept)
        elif event.payload != PROVISIONAL_END_MARKER:
            kept.append(event)
        elif start_index is not None:
            kept[start_index:] = [each for each in kept[start_index:] if each.track is None]
            start_index = None
    return kept


def _get_changes(
    accumulator: EventAccumulator, payload_type: type[_Value]
) -> list[tuple[int, _Value]]:
    """Return the (tick, payload) changes of one type. At equal ticks the last one counts."""
    payload_by_tick = {event.tick: event.payload for event in accumulator.changes[payload_type]}
    return list(payload_by_tick.items())  # type: ignore[arg-type]  # `changes` is keyed by type


def _build_part(accumulator: EventAccumulator, track: Track, last_tick: int) -> Part:
    notes = tuple(sorted(accumulator.notes[track]))
    controls: list[_ControlChange] = [
        (event.tick, controller, event.payload[-1])
        for controller in RECORDED_CONTROLLERS
        for event in accumulator.changes[track, controller]
        if isinstance(event.payload, tuple)
    ]
    controls.sort(key=itemgetter(0))
    final_values = {controller: value for _, controller, value in controls}
    end_tick = max(last_tick, *(note.end for note in notes))
    controls += [(end_tick, pedal, 0) for pedal in PIANO_PEDALS if final_values.get(pedal)]
    channel = CHANNEL_BY_TRACK[track]
    part = Part(track, channel, notes, tuple(controls), is_drums=channel == DRUM_CHANNEL)
    if track == "Bass":
        part = part._replace(program=BASS_PROGRAM)
    if track == "Lead" and accumulator.written_timings:
        part = _add_written_notes(part, accumulator.written_timings)
    return part._replace(expression=_build_expression(accumulator, track, end_tick))


def _add_written_notes(part: Part, written_timings: dict[int, tuple[int, ...]]) -> Part:
    written_notes, off_beat_delays = [], []
    for note in part.notes:
        delay, length = written_timings.get(note.start, (0, note.length))
        written_notes.append(note._replace(start=note.start - delay, length=length))
        if (note.start - delay) % TICKS_PER_QUARTER == TICKS_PER_EIGHTH or delay:
            off_beat_delays.append(delay)
    _, _, swing_ticks = quantiles([0, 0, *off_beat_delays])  # runs of short notes are not swung
    return part._replace(written_notes=tuple(written_notes), swing_ticks=round(swing_ticks))


def _build_expression(
    accumulator: EventAccumulator, track: Track, end_tick: int
) -> tuple[tuple[int, tuple[int, ...]], ...]:
    """Return the pitch bend and pressure of `track`, which return to rest by `end_tick`."""
    expression: list[tuple[int, tuple[int, ...]]] = []
    for release in accumulator.get_expression_keys(track):
        expression += (
            (event.tick, event.payload)
            for event in accumulator.changes[track, release]
            if isinstance(event.payload, tuple)
        )
        if expression[-1][1][1:] != release[1:]:
            expression.append((end_tick, release))
    return tuple(sorted(expression, key=itemgetter(0)))


def _remove_redundant_meters(meters: list[tuple[int, Meter]]) -> tuple[tuple[int, Meter], ...]:
    """Drop each change that repeats the previous meter on one of its bar lines."""
    kept = meters[:1]
    for tick, meter in meters[1:]:
        previous_tick, previous_meter = kept[-1]
        if meter != previous_meter or (tick - previous_tick) % meter.bar_ticks:
            kept.append((tick, meter))
    return tuple(kept)
