"""`recognize_chords` and `track_beats`, whose records are the lines that `--json` prints."""

import os
from typing import NotRequired, TypedDict

from livecomp.api.arguments import (
    MessageHandler,
    PathArgument,
    check_tempo,
    expand_path,
    log_warning,
    parse_key,
    parse_meter,
)
from livecomp.offline.chords import RecognizedChord, list_file_chords
from livecomp.offline.following import list_file_beats
from livecomp.timing.ticks import TICKS_PER_QUARTER


class ChordRecord(TypedDict):
    """A chord change. `beat` is in quarter notes from 0; `time_s` is present with `follow`."""

    beat: float
    symbol: str
    root: int | None
    pitch_classes: list[int]
    time_s: NotRequired[float]


class BeatRecord(TypedDict):
    """A beat. `bar` and `beat` count from 1, and `bpm` is in quarter notes."""

    time_s: float
    bar: int
    beat: int
    bpm: float


def recognize_chords(
    source: PathArgument,
    *,
    song: str | None = None,
    key: str | None = None,
    follow: bool = False,
    on_warning: MessageHandler = log_warning,
) -> list[ChordRecord]:
    """Return the chord changes of a chart or a MIDI file. Raises UserError."""
    changes = list_file_chords(os.fspath(source), parse_key(key), on_warning, song, follow)
    return [_build_chord_record(change) for change in changes]


def track_beats(
    source: PathArgument,
    *,
    tempo: float | None = None,
    meter: str | None = None,
    on_warning: MessageHandler = log_warning,
) -> list[BeatRecord]:
    """Return the beats of a MIDI file that was played without a click. Raises UserError."""
    check_tempo(tempo)
    beats = list_file_beats(expand_path(source), tempo, parse_meter(meter), on_warning)
    return [
        BeatRecord(time_s=round(time_s, 4), bar=bar, beat=beat, bpm=round(bpm, 1))
        for time_s, bar, beat, bpm in beats
    ]


def _build_chord_record(change: RecognizedChord) -> ChordRecord:
    record = ChordRecord(
        beat=round(change.recognition_tick / TICKS_PER_QUARTER, 4),
        symbol=change.symbol,
        root=change.chord.root if change.chord else None,
        pitch_classes=list(change.chord.pitch_classes) if change.chord else [],
    )
    if change.time_s is not None:
        record["time_s"] = round(change.time_s, 4)
    return record
