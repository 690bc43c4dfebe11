"""The stored form of a rating, and conversion to and from `Rating`.

An `_ArrayRecord` is stored as a JSON array, so the order of its fields is the file format. The
records are separate from the in-memory types so that those can change without affecting files.
"""

from typing import Annotated

from msgspec import Meta, Struct

from livecomp.melody.request import ChordWindow, Rating
from livecomp.theory.chord import AnalyzedChordSpan, Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter

MAX_WINDOW_BARS = 64


class _ArrayRecord(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """A record that is stored as the array of its field values."""


class MeterRecord(_ArrayRecord, frozen=True):
    """A stored `Meter`."""

    numerator: int = 4
    denominator: int = 4


class KeyRecord(_ArrayRecord, frozen=True):
    """A stored `Key`."""

    tonic: int = 0
    is_minor: bool = False


class ChordRecord(_ArrayRecord, frozen=True):
    """A stored `Chord`."""

    root: int
    intervals: tuple[int, ...]
    bass: int


class SpanRecord(_ArrayRecord, frozen=True):
    """A stored chord span with its key and scale."""

    start: int
    length: int
    chord: ChordRecord | None
    key: KeyRecord
    scale_mask: int


class WindowRecord(_ArrayRecord, frozen=True):
    """The stored chords over which a melody was rated."""

    meter: MeterRecord
    bar_count: int
    spans: tuple[SpanRecord, ...]
    next_chord: ChordRecord | None = None


class NoteRecord(_ArrayRecord, frozen=True):
    """A stored `Note`."""

    start: int
    length: int
    pitch: int
    velocity: int = 80


class RatingRecord(Struct, frozen=True):
    """A stored `Rating`. It is a JSON object, so its field names are the file format."""

    window: WindowRecord
    notes: tuple[NoteRecord, ...]
    score: Annotated[float, Meta(ge=1, le=10)]


def validate_rating_record(record: RatingRecord) -> None:
    """Raise ValueError if `record` has values from which features cannot be computed."""
    window = record.window
    meter = Meter(window.meter.numerator, window.meter.denominator)
    if not meter.is_playable or not 1 <= window.bar_count <= MAX_WINDOW_BARS:
        raise ValueError(f"`rating.window` must be 1 to {MAX_WINDOW_BARS} bars of a playable meter")
    spans = window.spans
    if not spans or any(span.length < 1 or not 0 <= span.scale_mask < 2**12 for span in spans):
        raise ValueError("`rating.window` must have spans with positive lengths and 12-bit scales")
    pitch_classes = [span.key.tonic for span in spans]
    for chord in (window.next_chord, *(span.chord for span in spans)):
        if chord:
            pitch_classes += (chord.root, chord.bass, *chord.intervals)
    if not all(0 <= pitch_class < 12 for pitch_class in pitch_classes):
        raise ValueError("the chords and keys of `rating.window` must use pitch classes 0 to 11")
    max_ticks = 2 * window.bar_count * meter.bar_ticks
    for note in record.notes:
        is_near_window = abs(note.start) <= max_ticks and 0 < note.length <= max_ticks
        if not (0 <= note.pitch <= 127 and is_near_window):
            raise ValueError("`rating.notes` must have pitches from 0 to 127 and lie in the window")


def record_from_rating(rating: Rating) -> RatingRecord:
    window = rating.window
    spans = tuple(
        SpanRecord(
            span.start,
            span.length,
            _record_from_chord(span.chord),
            KeyRecord(span.key.tonic, span.key.is_minor),
            span.scale_mask,
        )
        for span in window.harmony
    )
    meter = MeterRecord(window.meter.numerator, window.meter.denominator)
    return RatingRecord(
        WindowRecord(meter, window.bar_count, spans, _record_from_chord(window.next_chord)),
        tuple(
            NoteRecord(note.start, note.length, note.pitch, note.velocity) for note in rating.notes
        ),
        rating.score,
    )


def rating_from_record(record: RatingRecord) -> Rating:
    window = record.window
    spans = tuple(
        AnalyzedChordSpan(
            span.start,
            span.length,
            _chord_from_record(span.chord),
            Key(span.key.tonic, span.key.is_minor),
            span.scale_mask,
        )
        for span in window.spans
    )
    meter = Meter(window.meter.numerator, window.meter.denominator)
    return Rating(
        ChordWindow(meter, window.bar_count, spans, _chord_from_record(window.next_chord)),
        tuple(Note(note.start, note.length, note.pitch, note.velocity) for note in record.notes),
        record.score,
    )


def _record_from_chord(chord: Chord | None) -> ChordRecord | None:
    return None if chord is None else ChordRecord(chord.root, chord.intervals, chord.bass)


def _chord_from_record(record: ChordRecord | None) -> Chord | None:
    return None if record is None else Chord(record.root, record.intervals, record.bass)
