"""Timed MIDI input with reference chords, and its replay into a chord recognizer."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from random import Random
from typing import NamedTuple, Protocol

from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

_MIN_NOTE_DURATION_S = 1e-3
_CHANNEL = 0


class EventType(IntEnum):
    """Simultaneous events are delivered in this order."""

    NOTE_OFF = 0
    CONTROL_CHANGE = 1
    NOTE_ON = 2


class InputEvent(NamedTuple):
    """One MIDI input message."""

    time_s: float
    event_type: EventType
    number: int  # pitch or controller number
    value: int  # velocity or controller value


class ChordLabel(NamedTuple):
    """The reference chord of a time range."""

    start_s: float
    end_s: float
    chord: Chord | None


class LabeledRecording(NamedTuple):
    """Input events and reference chords, with the beat position reported to the recognizer.

    `beats_per_s` and `first_beat` may deliberately disagree with the events.
    """

    events: list[InputEvent]
    labels: list[ChordLabel]
    meter: Meter
    beats_per_s: float
    first_beat: float = 0.0

    def get_beat(self, time_s: float) -> float:
        return self.first_beat + time_s * self.beats_per_s


class TimingJitter(NamedTuple):
    """Parameters of simulated human timing."""

    drift_s: float = 0.0  # standard deviation of a whole chord's onset
    scatter_s: float = 0.0  # standard deviation of each note's onset and release
    roll_s: float = 0.0  # mean delay between the notes of a chord, from the lowest up
    overlap_s: float = 0.0  # delay of every note-off


NO_JITTER = TimingJitter()


class NoteEventSink(Protocol):
    """The receiver of a replay: a chord recognizer or its feature extractor."""

    @property
    def next_deadline_s(self) -> float | None: ...

    def note_on(
        self, now_s: float, beat: float, channel: int, pitch: int, velocity: int, /
    ) -> None: ...

    def note_off(self, now_s: float, beat: float, channel: int, pitch: int, /) -> None: ...

    def control_change(
        self, now_s: float, beat: float, channel: int, number: int, value: int, /
    ) -> None: ...


def render_recording(
    part: Part,
    chords: Sequence[ChordSpan],
    meter: Meter,
    bpm: float,
    jitter: TimingJitter = NO_JITTER,
    random: Random | None = None,
) -> LabeledRecording:
    """Convert `part` to timed events. `jitter` applies to the notes, and not to the labels."""
    tick_s = 60 / bpm / TICKS_PER_QUARTER
    events = [
        InputEvent(tick * tick_s, EventType.CONTROL_CHANGE, number, value)
        for tick, number, value in part.controls
    ]
    events += _render_notes(part.notes, tick_s, jitter, random or Random(0))
    events.sort(key=lambda event: (event.time_s, event.event_type))
    labels = [ChordLabel(span.start * tick_s, span.end * tick_s, span.chord) for span in chords]
    return LabeledRecording(events, labels, meter, bpm / 60)


def _render_notes(
    notes: Sequence[Note], tick_s: float, jitter: TimingJitter, random: Random
) -> Iterator[InputEvent]:
    """Render from the last onset to the first, so that a note ends before its pitch recurs."""
    notes_by_start: dict[int, list[Note]] = {}
    for note in notes:
        notes_by_start.setdefault(note.start, []).append(note)
    next_on_s_by_pitch: dict[int, float] = {}
    for start in sorted(notes_by_start, reverse=True):
        time_s = start * tick_s + random.gauss(0, jitter.drift_s)
        for note in sorted(notes_by_start[start], key=lambda note: note.pitch):
            on_s = max(time_s + random.gauss(0, jitter.scatter_s), 0)
            off_s = note.end * tick_s + jitter.overlap_s + random.gauss(0, jitter.scatter_s)
            off_s = min(off_s, next_on_s_by_pitch.get(note.pitch, off_s))
            off_s = max(off_s, on_s + _MIN_NOTE_DURATION_S)
            next_on_s_by_pitch[note.pitch] = on_s
            yield InputEvent(on_s, EventType.NOTE_ON, note.pitch, note.velocity)
            yield InputEvent(off_s, EventType.NOTE_OFF, note.pitch, 0)
            time_s += jitter.roll_s * random.uniform(0.75, 1.25)


def replay_recording(recording: LabeledRecording, sink: NoteEventSink) -> Iterator[float]:
    """Send the events to `sink`, and yield each of its deadlines, in seconds, when it is reached.

    The caller must update `sink` at each yield, or the same deadline is yielded forever.
    """
    for time_s, event_type, number, value in recording.events:
        while sink.next_deadline_s is not None and sink.next_deadline_s < time_s:
            yield sink.next_deadline_s
        beat = recording.get_beat(time_s)
        if event_type is EventType.NOTE_ON:
            sink.note_on(time_s, beat, _CHANNEL, number, value)
        elif event_type is EventType.NOTE_OFF:
            sink.note_off(time_s, beat, _CHANNEL, number)
        else:
            sink.control_change(time_s, beat, _CHANNEL, number, value)
    while sink.next_deadline_s is not None:
        yield sink.next_deadline_s
