"""Reader for the Weimar Jazz Database: each solo has a CSV file of notes and one of beats.

Onsets are the transcribed metrical positions, including swing; lengths are as performed.
"""

import csv
import re
from bisect import bisect_right
from collections import Counter
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from statistics import median

from livecomp.theory.chord import CHORD_TYPES, Chord, ChordSpan
from livecomp.theory.pitch import Note, parse_pitch_class
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.bar_normalization import BarNormalizer, SourceBar
from livecomp.training.corpus.piece import Piece, UnusablePieceError, get_group_key

_BLUES_CHORUS_BARS = 12
_MAX_POSITION_ERROR_BEATS = 1.25  # between a note's metrical position and its time in seconds
_MAX_MISALIGNED_FRACTION = 0.05

# The groups are the root, the triad sign, the extensions and the bass.
_CHORD_PATTERN = re.compile(r"([A-G][b#]?)(sus|[-+o]?)([^/]*)(?:/([A-G][b#]?))?")
_EXTENSION_PATTERN = re.compile(r"(j7|13|11|9|7|6)([b#]?)")
_CHORD_TYPE_BY_TRIAD_SIGN = {"": "", "-": "m", "+": "aug", "o": "dim", "sus": "sus4"}
_CHORD_TYPE_BY_SUFFIX = {"m7b5": "m7b5", "o7": "dim7", "7alt": "7alt"}
_SEMITONES_BY_EXTENSION = {"j7": 11, "7": 10, "6": 9, "9": 2, "11": 5, "13": 9}
_SEMITONES_BY_ACCIDENTAL = {"b": -1, "#": 1, "": 0}

_Row = dict[str, str]


def read_weimar(path: Path) -> Piece:
    """Read `mcsv_melody/<solo>.csv`. The style is `blues` if the first chorus has twelve bars."""
    beat_rows = _read_csv(path.parent.parent / "mcsv_beat" / f"{path.stem}_beattrack.csv")
    if beat_rows[0]["signature"] == "'1/4'":
        raise UnusablePieceError("free meter")
    bars, first_chorus_bar_count = _parse_bars(beat_rows)
    normalizer = BarNormalizer(bars)
    melody = normalizer.normalize_melody(_parse_notes(_read_csv(path), beat_rows))
    spans = [
        ChordSpan(beat * TICKS_PER_QUARTER, TICKS_PER_QUARTER, parse_weimar_chord(row["chord"]))
        for beat, row in enumerate(beat_rows)
    ]
    name = path.stem.removesuffix("_FINAL")  # such as Performer_Title-2_AlternateTake
    title = name.split("_")[1] if "_" in name else name
    return Piece(
        id=f"weimar-jazz/{name}",
        style="blues" if first_chorus_bar_count == _BLUES_CHORUS_BARS else "jazz",
        meter=normalizer.meter,
        bpm=60 / median(float(row["duration"]) for row in beat_rows),
        melody=melody,
        chords=normalizer.normalize_chords(spans, melody),
        group=get_group_key(re.sub(r"-\d$", "", title)),
    )


def _read_csv(path: Path) -> list[_Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _parse_bars(beat_rows: list[_Row]) -> tuple[list[SourceBar], int]:
    """Return the bars, and how many of them are in the first chorus (0 if there is none)."""
    bars, bar_counts_by_chorus, start = [], Counter[int](), 0
    for _, group in groupby(beat_rows, key=lambda row: row["bar"]):
        rows = list(group)
        length = len(rows) * TICKS_PER_QUARTER
        bars.append(SourceBar(start, length, Meter.parse(rows[0]["signature"].strip("'"))))
        bar_counts_by_chorus[int(rows[0]["chorus_id"])] += 1
        start += length
    return bars, next((count for chorus, count in bar_counts_by_chorus.items() if chorus > 0), 0)


def _parse_notes(note_rows: list[_Row], beat_rows: list[_Row]) -> list[Note]:
    beats_by_position = {(row["bar"], row["beat"]): beat for beat, row in enumerate(beat_rows)}
    beat_times_s = [float(row["onset"]) for row in beat_rows]
    notes, misaligned_count = [], 0
    for row in note_rows:
        beat = beats_by_position.get((row["bar"], row["beat"]))
        if beat is None:
            continue
        start_beats = beat + (int(row["tatum"]) - 1) / int(row["division"])
        timed_beats = bisect_right(beat_times_s, float(row["onset"])) - 0.5  # its beat's midpoint
        misaligned_count += abs(timed_beats - start_beats) > _MAX_POSITION_ERROR_BEATS
        length_beats = float(row["duration"]) / float(row["beat_duration"])
        start = round(start_beats * TICKS_PER_QUARTER)
        notes.append(Note(start, round(length_beats * TICKS_PER_QUARTER), int(float(row["pitch"]))))
    if misaligned_count > _MAX_MISALIGNED_FRACTION * len(notes):
        raise UnusablePieceError("the bar numbers disagree with the beat track")
    return notes


@lru_cache(maxsize=1024)
def parse_weimar_chord(symbol: str) -> Chord | None:
    """Extensions are concatenated, each followed by its accidental: `79b` means 7(b9)."""
    match = _CHORD_PATTERN.match(symbol)
    if not match:
        return None
    root, triad_sign, extensions, bass = match.groups()
    if chord_type := _CHORD_TYPE_BY_SUFFIX.get(triad_sign + extensions):
        intervals = list(CHORD_TYPES[chord_type])
    else:
        intervals = list(CHORD_TYPES[_CHORD_TYPE_BY_TRIAD_SIGN[triad_sign]])
        intervals += [
            _SEMITONES_BY_EXTENSION[extension] + _SEMITONES_BY_ACCIDENTAL[accidental]
            for extension, accidental in _EXTENSION_PATTERN.findall(extensions)
        ]
    return Chord.from_root(parse_pitch_class(root), intervals, parse_pitch_class(bass or root))
